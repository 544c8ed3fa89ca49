"""Many words as lines of UTF-8. As Python strings, folding and sorting them would take a fifth of a build."""

from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

import numpy as np

from invindex.analysis import folding
from invindex.analysis.analyzer import Analyzer
from invindex.barrels.postings import PADDING
from invindex.kernels.intrinsics import address_of, i64, lowest_bit
from invindex.kernels.kernel import Array, Bytes, IntGrid, Ints, Kernel, Text, inline

NEWLINE = 10  # less than any byte of a word
NOT_ASCII = bytes(range(0x80, 0x100))
SEPARATOR = "\x1f"  # between a key and its word, where they differ; the next least


class Words(NamedTuple):
    """Some of the lines of `data`. Each `size` counts the newline."""

    data: bytes
    starts: Array
    sizes: Array

    @classmethod
    def of(cls, data: bytes) -> "Words":
        ends = np.flatnonzero(np.frombuffer(data, np.uint8) == NEWLINE) + 1
        sizes = np.diff(ends, prepend=0)
        return cls(data, ends - sizes, sizes)

    def only(self, which: Array | slice) -> "Words":
        return Words(self.data, self.starts[which], self.sizes[which])

    def lines(self) -> bytes:
        lines = np.empty(self.sizes.sum(), np.uint8)
        _copy(np.frombuffer(self.data, np.uint8), self.starts, self.sizes, lines)
        return lines.tobytes()

    def strings(self) -> list[str]:
        return self.lines().decode().split("\n")[:-1]

    def written(self) -> list[str]:
        """The words without their keys."""
        return [line.rpartition(SEPARATOR)[2] if SEPARATOR in line else line for line in self.strings()]

    def having(self, wanted: bytes) -> Array:
        """Whether each has any of these bytes. They must be all the lines of their data, in order."""
        marks = self.data.translate(bytes(byte in wanted for byte in range(256)))
        found: Array = np.logical_or.reduceat(np.frombuffer(marks, np.bool_), self.starts)
        return found

    def sorted(self) -> tuple["Words", Array]:
        """The distinct words in order, and the place of each of these among them."""
        order, places = np.tile(np.arange(len(self.starts)), (2, 1)), np.empty(len(self.starts), np.int64)
        count = _sort(np.frombuffer(self.data + bytes(PADDING), np.uint8), self.starts, self.sizes, order, places)
        return self.only(order[0, :count]), places


def _lines(analyzer: Analyzer, spellings: list[str]) -> bytes:
    words = list(map(analyzer.word, spellings))
    keys = analyzer.key("\n".join(words)).split("\n")  # in one call, which is quicker
    pairs = zip(keys, words, strict=False)
    return "".join([f"{word}\n" if key == word else f"{key}{SEPARATOR}{word}\n" for key, word in pairs]).encode()


def entries(analyzer: Analyzer, spellings: bytes) -> tuple[Words, Array]:
    """Each one's line in a lexicon, and its `case`. Those in ASCII need no Python, but for unusual capitals."""
    given, unusual = Words.of(spellings), NOT_ASCII + "".join(analyzer.capitals).encode()
    upper, lower, foreign = map(given.having, (ascii_uppercase.encode(), ascii_lowercase.encode(), unusual))
    cases = np.where(upper, np.where(lower, folding.CAPITALISED, folding.UPPER_CASE), folding.LOWER_CASE)
    others = given.only(foreign).strings()
    cases[foreign] = list(map(folding.case, others))
    folded = Words.of(spellings.lower() + _lines(analyzer, others))
    return folded.only(np.where(foreign, len(foreign) + np.cumsum(foreign) - 1, np.arange(len(foreign)))), cases


@Kernel
def _copy(data: Text, starts: Ints, sizes: Ints, lines: Bytes) -> None:
    at = 0
    for n in range(len(starts)):
        for i in range(sizes[n]):
            lines[at + i] = data[starts[n] + i]
        at += sizes[n]


@inline
def _compare(data: Text, starts: Ints, sizes: Ints, a: int, b: int) -> int:
    """Negative, zero or positive, as word `a` comes before, with or after word `b`. It reads eight bytes at a time."""
    for at in range(0, sizes[a], 8):
        ours, theirs = i64(address_of(data, starts[a] + at)), i64(address_of(data, starts[b] + at))
        if ours != theirs:
            byte = lowest_bit(ours ^ theirs) >> 3
            return (ours >> 8 * byte & 255) - (theirs >> 8 * byte & 255) if at + byte < sizes[a] else 0
    return 0


@Kernel
def _sort(data: Text, starts: Ints, sizes: Ints, order: IntGrid, places: Ints) -> int:
    """Merge sort, between the two rows of `order`. Leaves the distinct words in the first, and gives their number."""
    source, target, size, width = order[0], order[1], len(starts), 1
    while width < size:
        for low in range(0, size, 2 * width):
            middle, high = min(low + width, size), min(low + 2 * width, size)
            left, right = low, middle
            for n in range(low, high):
                if right == high or (left < middle and _compare(data, starts, sizes, source[left], source[right]) <= 0):
                    target[n], left = source[left], left + 1
                else:
                    target[n], right = source[right], right + 1
        source, target, width = target, source, 2 * width
    count = 0
    for word in source:
        if not count or _compare(data, starts, sizes, order[0, count - 1], word):
            order[0, count], count = word, count + 1
        places[word] = count - 1
    return count
