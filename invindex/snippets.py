"""Quote the best passage of the best section. Only the text around it is read, however long the page."""

from collections.abc import Mapping
from html import escape
from urllib.parse import quote

import numpy as np

from invindex import analysis
from invindex.barrel import Barrel
from invindex.postings import HEAD
from invindex.results import SectionLink
from invindex.scanner import tokenize
from invindex.signals import STRIDE

WORDS = 32  # in a snippet
LEAD = 6  # words before the first match
CHARACTERS = 320
READ = 4000  # bytes; enough for the way from a milestone to the end of a passage


class Page:
    """One document's stored text, by runs."""

    def __init__(self, barrel: Barrel, number: int) -> None:
        self._barrel, self._number, self._runs = barrel, number, barrel.table("runs", number)

    def section(self, run: int, url: str) -> SectionLink | None:
        """The link to the section whose text is this run."""
        if run < HEAD or not (anchor := self._read(run - 2)):
            return None
        title = self._read(run - 1, READ)
        if not title:  # it resumes an earlier section
            sizes = np.diff(self._runs["byte"][HEAD:run])[::3]
            earlier = (HEAD + 3 * np.flatnonzero(sizes == len(anchor))).tolist()
            title = next((self._read(n + 1, READ) for n in earlier if self._read(n) == anchor), b"")
        link = url.partition("#")[0] + "#" + quote(anchor, safe="/?:@!$&'()*+,;=~")
        return SectionLink(" ".join(title.decode(errors="ignore").split()), link)

    def snippet(self, run: int, position: int, weights: Mapping[int, float], marked: set[int]) -> str:
        """The passage at `position` in this run; or, if that has no query word, whatever says most about the page."""
        text = self._passage(run, position, weights, marked)
        if "<mark>" in text:
            return text
        description = self._passage(HEAD - 2, 0, weights, marked)
        if description and ("<mark>" in description or run < HEAD + 3 or not text):
            return description
        following = (self._passage(n, 0, weights, marked) for n in range(run + 3, min(run + 30, len(self._runs)), 3))
        return text or next(filter(None, following), "") or (self._passage(run - 1, 0, weights, marked) * (run > HEAD))

    def _extent(self, run: int) -> tuple[int, int]:
        last = run + 1 == len(self._runs)
        end = self._barrel.rows[self._number]["text"] if last else self._runs[run + 1]["byte"]
        return int(self._runs[run]["byte"]), int(end)

    def _read(self, run: int, most: int = 1 << 32) -> bytes:
        start, end = self._extent(run)
        return self._barrel.read(self._number, start, min(end, start + most))

    def _passage(self, run: int, position: int, weights: Mapping[int, float], marked: set[int]) -> str:
        opening, first, width, _ = self._runs[run].item()
        if not width:
            return ""
        start, at, end = opening, first, self._extent(run)[1]
        if position - LEAD > first:
            milestones = self._barrel.table("milestones", self._number)
            nearest = milestones[max(int(milestones["position"].searchsorted(position - LEAD, "right")) - 1, 0)].item()
            at, start = nearest if first < nearest[0] <= position else (at, start)
        data = self._barrel.read(self._number, start, min(end, start + READ)).decode(errors="ignore").encode()
        found = tokenize(data, at)
        tokens = found[(found["position"] >= position - LEAD) & (found["position"] < max(position, first) + 2 * WORDS)]
        rows = (tokens if len(tokens) else found).tolist()
        if not rows:
            return ""
        matches = [(p, term, a, b) for a, b, p, _ in rows if (term := _term(data[a:b])) in weights]
        begin = _best_start([(p, term) for p, term, _, _ in matches], max(position, first), weights)
        begin = first if begin - first <= 2 * LEAD else begin - LEAD
        shown = [row for row in rows if begin <= row[2] < begin + WORDS] or rows
        left, right = min(row[0] for row in shown), max(row[1] for row in shown)
        left = 0 if start == opening and begin == first and left < 40 else left
        right = len(data) if start + len(data) == end and len(data) - right < 4 else right
        marks = sorted((a, b) for _, term, a, b in matches if term in marked and left <= a and b <= right)
        if marks:
            left = max(left, marks[0][0] - CHARACTERS // 2)
        text = _highlight(data, left, min(right, left + 3 * CHARACTERS), marks)
        return "… " * bool(start + left > opening) + text + " …" * bool(start + right < end)


def _term(spelling: bytes) -> int:
    return analysis.term(spelling.decode())[1]


def _best_start(matches: list[tuple[int, int]], position: int, weights: Mapping[int, float]) -> int:
    """The match from which a snippet takes in the most of the query."""

    def worth(start: int) -> float:
        return sum(weights[term] for term in {term for p, term in matches if start <= p < start + WORDS - LEAD})

    starts = sorted({p for p, _ in matches if p < position + 2 * STRIDE})
    return max(starts, key=worth, default=position)


def _highlight(data: bytes, at: int, end: int, marks: list[tuple[int, int]]) -> str:
    joined: list[list[int]] = []
    for start, stop in marks:
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(joined[-1][1], stop)
        elif stop <= end:
            joined.append([start, stop])
    pieces: list[str] = []
    for start, stop in joined:
        pieces += _escaped(data[at:start]), "<mark>", _escaped(data[start:stop]), "</mark>"
        at = stop
    return " ".join("".join([*pieces, _escaped(data[at:end])]).split())


def _escaped(text: bytes) -> str:
    return escape(text.decode(errors="ignore"))
