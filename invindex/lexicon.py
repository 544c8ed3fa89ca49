"""A barrel's words as they were written, unstemmed and sorted, for prefixes, suggestions and typos."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
import zstandard

from invindex.kernel import Array


def write_lexicon(words: dict[str, int]) -> dict[str, Array]:
    """`words` gives the number of each word's term."""
    ordered = sorted(words)
    lines = zstandard.compress("\n".join([*ordered, ""]).encode(), 1)
    numbers = np.fromiter(map(words.__getitem__, ordered), np.uint32)
    return {"words": np.frombuffer(lines, np.uint8), "word_terms": numbers}


def read_words(words: Array) -> list[str]:
    return zstandard.decompress(words.data).decode().split("\n")[:-1]


class Lexicon:
    """Words are known by their numbers, in sorted order."""

    def __init__(self, words: Array) -> None:
        self._lines = zstandard.decompress(words.data)
        self._bytes = np.frombuffer(self._lines, np.uint8)
        self._starts = np.concatenate([[0], np.flatnonzero(self._bytes == 10) + 1]).astype(np.int32)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> bytes:
        return self._lines[self._starts[number] : self._starts[number + 1] - 1]

    def starting(self, prefix: str) -> Array:
        first = bisect_left(self, prefix.encode())
        return np.arange(first, bisect_left(self, prefix.encode() + b"\xff", first))

    def resembling(self, word: str, edits: int) -> Array:
        """A quick superset of the words within this many edits, judged by their lengths and their letters."""
        spelled = np.frombuffer(word.encode() + b"\n", np.uint8)
        letters, (sizes, sets) = np.bitwise_or.reduce(_letter_bits(spelled)), self._shapes
        edits *= 1 if word.isascii() else 2
        near = np.flatnonzero((sizes >= len(spelled) - edits) & (sizes <= len(spelled) + edits))
        others = sets[near]
        kept: Array = near[
            np.maximum(np.bitwise_count(others & ~letters), np.bitwise_count(letters & ~others)) <= edits
        ]
        return kept

    @cached_property
    def _shapes(self) -> tuple[Array, Array]:
        sets = np.bitwise_or.reduceat(_letter_bits(self._bytes), self._starts[:-1])
        return np.diff(self._starts).astype(np.int16), sets


def _letter_bits(spelled: Array) -> Array:
    bits = np.array([1 << (byte & 31 if byte >= ord("a") else 27 + byte % 5) for byte in range(256)], np.uint32)
    return bits[spelled]
