"""A barrel's words as they were written, unstemmed and sorted, for prefixes, suggestions and typos."""

from bisect import bisect_left
from functools import cached_property

import numpy as np
import zstandard

from invindex.barrels.words import NEWLINE, Words
from invindex.kernels.kernel import Array

_LETTER_BITS = np.array([1 << (byte & 31 if byte >= ord("a") else 27 + byte % 5) for byte in range(256)], np.uint32)


def write_lexicon(words: Words, terms: Array) -> dict[str, Array]:
    """`words` are in order, and `terms` has the number of each one's term."""
    lines = zstandard.compress(words.lines(), 1)
    return {"words": np.frombuffer(lines, np.uint8), "word_terms": terms.astype(np.uint32)}


def read_lines(words: Array) -> bytes:
    return zstandard.decompress(words.data)


class Lexicon:
    """Words are known by their numbers, in sorted order."""

    def __init__(self, words: Array) -> None:
        self._lines = read_lines(words)
        self._bytes = np.frombuffer(self._lines, np.uint8)
        self._starts = np.concatenate([[0], np.flatnonzero(self._bytes == NEWLINE) + 1]).astype(np.int32)

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, number: int) -> bytes:
        return self._lines[self._starts[number] : self._starts[number + 1] - 1]

    def words(self, numbers: Array) -> list[str]:
        starts = self._starts[numbers].astype(np.int64)
        return Words(self._lines, starts, self._starts[numbers + 1] - starts).strings()

    def starting(self, prefix: str) -> Array:
        first = bisect_left(self, prefix.encode())
        return np.arange(first, bisect_left(self, prefix.encode() + b"\xff", first))

    def resembling(self, word: str, edits: int) -> list[str]:
        """A quick superset of the words within this many edits, judged by their lengths and their letters."""
        spelled = np.frombuffer(word.encode() + b"\n", np.uint8)
        letters, (sizes, sets) = np.bitwise_or.reduce(_LETTER_BITS[spelled]), self._shapes
        edits *= 1 if word.isascii() else 2
        near = np.flatnonzero((sizes >= len(spelled) - edits) & (sizes <= len(spelled) + edits))
        others = sets[near]
        apart = np.maximum(np.bitwise_count(others & ~letters), np.bitwise_count(letters & ~others))
        return self.words(near[apart <= edits])

    @cached_property
    def _shapes(self) -> tuple[Array, Array]:
        sets = np.bitwise_or.reduceat(_LETTER_BITS[self._bytes], self._starts[:-1])
        return np.diff(self._starts).astype(np.int16), sets
