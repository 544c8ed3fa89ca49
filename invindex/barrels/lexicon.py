"""A barrel's words as they were written, unstemmed and sorted, for prefixes, suggestions, typos and compounds.

A line holds a word's key, which has no accents, and then the word itself if that differs.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated

import numpy as np
import zstandard
from rapidfuzz.distance import OSA

from invindex.barrels.words import NEWLINE, SEPARATOR, Words
from invindex.kernels.kernel import Array, Kernel, Text

FEW = 20  # words that are quicker to read one by one
_SEPARATOR = ord(SEPARATOR)
_LETTER_BITS = np.array([1 << (byte & 31 if byte >= ord("a") else 27 + byte % 5) for byte in range(256)], np.uint32)


def write_lexicon(words: Words, terms: Array) -> dict[str, Array]:
    """`words` are in order, and `terms` has the number of each one's term."""
    lines = zstandard.compress(words.lines(), 1)
    return {"words": np.frombuffer(lines, np.uint8), "word_terms": terms.astype(np.uint32)}


def read_lines(words: Array) -> bytes:
    return zstandard.decompress(words.data)


class Lexicon:
    """Words are known by their numbers, in the order of their keys."""

    def __init__(self, words: Array) -> None:
        self._lines = read_lines(words)
        self._bytes = np.frombuffer(self._lines, np.uint8)
        self._starts = _line_starts(self._bytes)

    def words(self, numbers: Array) -> list[str]:
        if len(numbers) < FEW:
            return [self._line(number).rpartition(SEPARATOR)[2] for number in numbers.tolist()]
        starts = self._starts[numbers].astype(np.int64)
        return Words(self._lines, starts, self._starts[numbers + 1] - starts).written()

    def starting(self, prefix: str) -> Array:
        first = self._place(begun := prefix.encode())
        return np.arange(first, self._place(begun + b"\xff") if self._begins(first, begun) else first)

    def nearly_starting(self, prefix: str) -> Array:
        """The words that begin within one edit of it. One edit spares its first two letters or the rest, or swaps."""
        rests = self._find(prefix[2:])
        owners = self._starts.searchsorted(rests, "right") - 1
        ending_so = owners[rests - self._starts[owners] <= len(prefix[:3].encode())]
        swapped = prefix[:1] + prefix[2:0:-1] + prefix[3:]
        numbers = np.unique(np.concatenate([self.starting(prefix[:2]), ending_so, self.starting(swapped)]))
        keys = (self._line(number).partition(SEPARATOR)[0] for number in numbers.tolist())
        near = [any(OSA.distance(prefix, key[: len(prefix) + more]) <= 1 for more in (-1, 0, 1)) for key in keys]
        kept: Array = numbers[np.array(near, bool)]
        return kept

    def spellings(self, key: str) -> Iterator[tuple[int, str]]:
        """The words that have this key, with their numbers."""
        number, heads = self._place(key.encode()), (f"{key}\n".encode(), f"{key}{SEPARATOR}".encode())
        while self._begins(number, heads):
            yield number, self._line(number).rpartition(SEPARATOR)[2]
            number += 1

    def containing(self, text: str) -> Array:
        """A word may come more than once."""
        return self._starts.searchsorted(self._find(text), "right") - 1

    def resembling(self, key: str, edits: int) -> Array:
        """A quick superset of the words within this many edits, judged by their lengths and their letters."""
        spelled = np.frombuffer(key.encode(), np.uint8)
        letters, (sizes, sets) = np.bitwise_or.reduce(_LETTER_BITS[spelled]), self._shapes
        edits *= 1 if key.isascii() else 2
        near = np.flatnonzero((sizes >= len(spelled) - edits) & (sizes <= len(spelled) + edits))
        others = sets[near]
        apart = np.maximum(np.bitwise_count(others & ~letters), np.bitwise_count(letters & ~others))
        kept: Array = near[apart <= edits]
        return kept

    def _line(self, number: int) -> str:
        return self._lines[self._starts.item(number) : self._starts.item(number + 1) - 1].decode()

    def _begins(self, number: int, heads: bytes | tuple[bytes, ...]) -> bool:
        return self._lines.startswith(heads, self._starts.item(number))

    def _find(self, text: str) -> Array:
        places, wanted = [-1], text.encode()
        while (place := self._lines.find(wanted, places[-1] + 1)) >= 0:
            places.append(place)
        return np.array(places[1:], np.int32)

    def _place(self, key: bytes) -> int:
        return _bisect(self._bytes, self._starts, np.frombuffer(key, np.uint8))

    @cached_property
    def _shapes(self) -> tuple[Array, Array]:
        sizes, sets = np.zeros(len(self._starts) - 1, np.int16), np.zeros(len(self._starts) - 1, np.uint32)
        _measure_keys(self._bytes, self._starts, sizes, sets)
        return sizes, sets


def _line_starts(lines: Array) -> Array:
    return np.concatenate([[0], np.flatnonzero(lines == NEWLINE) + 1]).astype(np.int32)


@Kernel
def _measure_keys(
    lines: Text,
    starts: Annotated[Array, np.int32],
    sizes: Annotated[Array, np.int16],
    sets: Annotated[Array, np.uint32],
) -> None:
    """The length of each line's key, and a bit for each of its letters."""
    for number in range(len(sizes)):
        for byte in lines[starts[number] : starts[number + 1] - 1]:
            if byte == _SEPARATOR:
                break
            sizes[number] += 1
            sets[number] |= _LETTER_BITS[byte]


@Kernel
def _bisect(lines: Text, starts: Annotated[Array, np.int32], key: Text) -> int:
    """The first line that does not come before `key`."""
    low, high = 0, len(starts) - 1
    while low < high:
        middle, same = (low + high) >> 1, 0
        line = lines[starts[middle] : starts[middle + 1]]
        while same < min(len(key), len(line) - 1) and line[same] == key[same]:
            same += 1
        if same < len(key) and line[same] < key[same]:
            low = middle + 1
        else:
            high = middle
    return low
