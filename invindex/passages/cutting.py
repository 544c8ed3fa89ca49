"""Cut a section's text into passages. Its lines are blocks: paragraphs, list items, cells and code."""

import re
from collections.abc import Iterator

SIZE = 700  # characters that a passage aims at
LONGEST = 4000  # text that goes on for longer without the end of a sentence is cut between words

_CLOSERS = "\"'”’»)\\]」"
_PROSE = re.compile(rf"[.!?…:。！？؟।][{_CLOSERS}\d\[]*\s*$")  # how a paragraph ends, perhaps with a footnote's mark
# A full stop after a short capitalised word or an inner one, as in "Dr." and "e.g.", ends nothing.
_SENTENCE_END = re.compile(
    rf"(?:(?<!\b[A-Z])(?<!\b[A-Z][a-z])(?<!\.\w)\.|[!?؟।])[{_CLOSERS}]* +(?![a-z ])|[。！？][{_CLOSERS}]*"
)


def cut(text: str, budget: int) -> Iterator[tuple[int, int]]:
    """Where each passage starts and ends. One is longer than `budget` only if it cannot be divided."""
    size, start, end = min(SIZE, budget), 0, 0
    for first, last in _units(text, size, budget):
        # A line that ends in a colon stays with what it introduces.
        if end > start and last - start > (min(2 * size, budget) if text[end - 1] == ":" else size):
            yield start, end
            start = first
        start, end = (start if end else first), last
    if end:
        yield start, end


def _units(text: str, size: int, budget: int) -> Iterator[tuple[int, int]]:
    """Whole lines, or the sentences of one that is too long. What does not end as prose does may be code."""
    for line in re.finditer(r"\S.*", text):
        start, end = line.span()
        if end - start <= (size if _PROSE.search(line[0][-12:]) else min(budget, LONGEST)):
            yield start, end
            continue
        for stop in [*(found.end() for found in _SENTENCE_END.finditer(text, start, end)), end]:
            yield from _bounded(text, start, stop, size)
            start = stop


def _bounded(text: str, start: int, end: int, size: int) -> Iterator[tuple[int, int]]:
    if end - start > LONGEST:
        while end - start > size:
            stop = text.rfind(" ", start + size // 2, start + size) + 1 or start + size
            yield start, stop
            start = stop
    if end > start:
        yield start, end - (text[end - 1] == " ")
