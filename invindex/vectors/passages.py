"""Cut a stored document into the passages that get a vector each.

The first stands for the page as a whole. The others cover the rest of its text, each under its section's heading.
They end where sections and paragraphs do, so that an edit changes only the passages near it.
"""

import heapq
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from invindex.analysis.scanner import tokenize
from invindex.barrels.barrel import Barrel
from invindex.barrels.postings import HEAD
from invindex.kernels.kernel import Array

# Sizes are in bytes, which foretell a model's tokens in any script better than words do.
SIZE = 300  # of a passage's own text: some 50 words
SHORT = 80  # less text than this joins its neighbour
NAME = 80  # of a heading, an anchor text, or the title in any other passage
MOST = 128  # passages of a page
FIRST = 450  # of the first passage, beside its title: anchor texts, and then as much of the page's opening as fits
ANCHORS = 200  # the most of that for anchor texts, and for the title
TITLE, DESCRIPTION, TEXT = range(1, HEAD)  # their runs
BREAKS = (b"\n", b". ", "。".encode(), b" ")  # where to cut, best first


class Passage(NamedTuple):
    text: str  # what the model reads
    run: int = TEXT  # the text of its section
    position: int = 0  # of its first word
    start: int = 0  # its bytes in the document; the first passage has none
    end: int = 0

    @property
    def hash(self) -> int:
        return xxh3_64_intdigest(self.text.encode())


def cut(barrel: Barrel, number: int, anchors: Sequence[str]) -> list[Passage]:
    """A document's passages: the first, then the others in the order of its text."""
    runs, size = barrel.quotable(number)
    data, starts = barrel.read(number, size), [*runs["byte"].tolist(), size]
    texts = [data[start:end] for start, end in pairwise(starts)]
    linked = ", ".join(anchors)
    room = FIRST - len(linked.encode())
    opening = b" ".join(text[:FIRST] for text in [texts[DESCRIPTION], *texts[TEXT : TEXT + 3 * FIRST : 3]] if text)
    first = Passage(_sentences(_words(texts[TITLE], ANCHORS), _words(opening, room), linked))
    said = starts[TEXT] + min(room - len(texts[DESCRIPTION]), len(texts[TEXT]))  # the first passage has this much
    others = [p for p in _cover(texts, starts, _words(texts[TITLE], NAME)) if p.run > TEXT or p.end > said]
    if len(others) >= MOST:  # the starts of sections, then a sample that an edit elsewhere does not disturb
        others = heapq.nsmallest(
            MOST - 1, others, key=lambda passage: (passage.start > starts[passage.run], passage.hash)
        )
        others.sort(key=lambda passage: passage.start)

    @lru_cache(1)
    def tokens(run: int) -> Array:
        return tokenize(texts[run])

    def position(passage: Passage) -> int:
        _, opening, width, _ = runs.item(passage.run)
        if skipped := passage.start - starts[passage.run]:
            found = tokens(passage.run)
            opening += found["position"][found["start"] >= skipped].min(initial=max(width - 1, 0))
        return int(opening)

    return [first, *(passage._replace(position=position(passage)) for passage in others)]


def chosen_anchors(anchors: Sequence[tuple[str, int]], title: str) -> list[str]:
    """The commonest that add to the title. They are sorted, so that new counts alone seldom change the passage."""
    texts = dict.fromkeys(_words(text.lower().encode(), NAME) for text, _ in anchors)
    useful = [text for text in texts if text not in title.lower() and any(map(str.isalpha, text))]
    ends = accumulate(len(text.encode()) + 2 for text in useful)
    return sorted(text for text, end in zip(useful, ends, strict=True) if end <= ANCHORS)


def _cover(texts: list[bytes], starts: list[int], title: str) -> Iterator[Passage]:
    """A short section, such as one of several terms that share a definition, runs on into the next."""
    waiting: list[Passage] = []
    for run in range(TEXT, len(texts), 3):
        heading = _words(texts[run - 1], NAME) if run > TEXT else ""
        for start, end in _pieces(texts[run]):
            if text := _sentences("" if heading in title else heading, _words(texts[run][start:end])):
                waiting.append(Passage(text, run, 0, starts[run] + start, starts[run] + end))
            if sum(piece.end - piece.start for piece in waiting) >= SHORT or len(waiting) > 3:
                yield _joined(title, waiting)
                waiting = []
    if waiting:
        yield _joined(title, waiting)


def _joined(title: str, pieces: list[Passage]) -> Passage:
    longest = max(pieces, key=lambda piece: piece.end - piece.start)
    return longest._replace(text=_sentences(title, *(piece.text for piece in pieces)))


def _pieces(text: bytes) -> Iterator[tuple[int, int]]:
    start = 0
    while len(text) - start > SIZE + SHORT:
        yield start, (start := _break(text, start + SIZE // 2, start + SIZE))
    yield start, len(text)


def _break(text: bytes, least: int, most: int) -> int:
    for mark in BREAKS:
        if (at := text.rfind(mark, least, most)) >= 0:
            return at + len(mark)
    while text[most] & 0xC0 == 0x80:  # inside a character
        most -= 1
    return most


def _words(text: bytes, most: int | None = None) -> str:
    """On one line, and without a word that `most` cuts in two."""
    if most and len(text) > most:
        text = text[: max(text.rfind(b" ", most // 2, most + 1), 0) or most]
    return " ".join(text.decode(errors="ignore").split())


def _sentences(*parts: str) -> str:
    return ". ".join(filter(None, parts))
