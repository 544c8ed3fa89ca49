"""Quote the best passage of the best section. Only the text around it is read, however long the page."""

import re
from collections.abc import Container
from html import escape
from urllib.parse import quote

import numpy as np

from invindex.analysis.scanner import TOKEN, Tokens, room, scan, tokenize
from invindex.analysis.urls import route
from invindex.barrels import vocabulary
from invindex.barrels.barrel import Barrel
from invindex.barrels.postings import HEAD
from invindex.kernels.kernel import Kernel, Text
from invindex.rescoring.signals import QUOTED
from invindex.results import SectionLink

DESCRIPTION = HEAD - 2  # its run
SHORT_READ = 600  # bytes that a passage of ordinary text needs; the way to it takes eight a word
LONGEST_NAME = 1000  # bytes of a fragment or a heading
LONGEST = 700  # bytes quoted, however few words they hold
STEP = 256  # bytes scanned at a time
_CONTROLS_TO_SPACES = b" " * 32 + bytes(range(32, 256))
_OPENING = re.compile(r".{1,40}(?!\S)")  # whole words, of one block


class SnippetSource:
    """One document's stored text, by runs."""

    def __init__(self, barrel: Barrel, number: int) -> None:
        self._barrel, self._number, (self._runs, self._size) = barrel, number, barrel.quotable(number)
        self._starts, self._origin = self._runs["byte"], barrel.text_starts[number]
        self.term = vocabulary.terms([barrel])

    def may_quote(self, run: int) -> bool:
        return run < len(self._runs)

    def section(self, run: int, url: str) -> SectionLink | None:
        """The link to the section whose text is this run."""
        if run < HEAD or not (anchor := self._read(run - 2)):
            return None
        link = url.partition("#")[0] + "#" + quote(anchor, safe="/?:@!$&'()*+,;=~")
        return SectionLink(self.title_of(run), url if _leaves(url, anchor) else link)

    def title_of(self, run: int) -> str:
        """That of the section whose text is this run."""
        if run < HEAD:
            return ""
        if not (title := self._read(run - 1)) and (anchor := self._read(run - 2)):  # it resumes an earlier section
            sizes = np.diff(self._starts[HEAD:run])[::3]
            earlier = (HEAD + 3 * np.flatnonzero(sizes == len(anchor))).tolist()
            title = next((self._read(n + 1) for n in earlier if self._read(n) == anchor), b"")
        return " ".join(title.decode(errors="ignore").split())

    def text(self, run: int) -> str:
        return self._bytes(self._starts.item(run), self._end(run)).decode()

    def text_fragment(self, run: int, url: str) -> str:
        """For a section that no anchor of its own leads to, what has a browser scroll to its heading."""
        if run < HEAD + 2 or self._starts.item(run) == self._starts.item(run - 1):
            return ""
        if run == HEAD + 2 and self._starts.item(HEAD - 1) == self._starts.item(HEAD):  # it is the top of the page
            return ""
        if (
            (anchor := self._read(run - 2))
            and not _leaves(url, anchor)
            and (run == HEAD + 2 or self._read(run - 5) != anchor)
        ):
            return ""
        heading = self._read(run - 1).decode(errors="ignore")
        # The words after it tell the heading from the same words elsewhere.
        start, after = _opening(heading), _opening(self._read(run).decode(errors="ignore"))
        parts = [start, after] if start == heading and after else [start or heading]
        return ":~:text=" + ",-".join(quote(part, safe="").replace("-", "%2D") for part in parts)

    def snippet(self, run: int, position: int, hits: int, terms: Container[int]) -> str:
        """The passage at `position`, where `hits` has a bit for each query word; or else what best describes it."""
        if not hits and run <= HEAD + 2 and (description := self._passage(DESCRIPTION, 0, -1, terms)):
            return description
        if text := self._passage(run, position, hits, terms):
            return text
        following = (self._passage(n, 0, -1, terms) for n in range(run + 3, min(run + 30, len(self._runs)), 3))
        return next(filter(None, following), "") or (self._passage(run - 1, 0, -1, terms) if run > HEAD else "")

    def heading(self, run: int, terms: Container[int], title: str) -> str:
        """The marked heading of the section whose text is this run, if it has a term and is not in the title."""
        data = _whole(self._read(run - 1)) if run >= HEAD else b""
        marks = self._marks(data, tokenize(data), terms) if data.decode() not in title else []
        return _highlight(data, 0, LONGEST // 2, marks) if marks else ""

    def _marks(self, data: bytes, tokens: Tokens, terms: Container[int]) -> list[tuple[int, int]]:
        return sorted([(a, b) for a, b, _, _ in tokens.tolist() if self.term(data[a:b].decode())[0] in terms])

    def _end(self, run: int) -> int:
        return int(self._starts.item(run + 1)) if run + 1 < len(self._starts) else self._size

    def _read(self, run: int) -> bytes:
        start = self._starts.item(run)
        return self._bytes(start, min(self._end(run), start + LONGEST_NAME))

    def _bytes(self, start: int, end: int) -> bytes:
        return self._barrel.stream(self._origin + start, self._origin + end)

    def _passage(self, run: int, position: int, hits: int, terms: Container[int]) -> str:
        opening, first, width, _ = self._runs.item(run)
        if not width:
            return ""
        at, start, end, position = first, opening, self._end(run), max(position, first)
        if position > first + QUOTED:
            milestones = self._barrel.table("milestones", self._number)
            nearest = milestones.item(int(milestones["position"].searchsorted(position, "right")) - 1)
            at, start = nearest if first < nearest[0] <= position else (at, start)
        size = SHORT_READ + 8 * (position - at)
        while True:
            data = _whole(self._bytes(start, min(end, start + size)))
            tokens = np.empty(room(len(data)), TOKEN)
            count, left, right, enough = _locate(np.frombuffer(data, np.uint8), at, position, hits, tokens)
            if enough or start + size >= end:
                break
            size *= 4
        left = 0 if position == first and left < 40 else left  # an opening bracket, say
        right = len(data) if start + len(data) == end and len(data) - right < 4 else right
        marks = self._marks(data, tokens[:count], terms)
        left = min(max(left, marks[0][0] - LONGEST // 2), marks[0][0]) if marks else left
        right = min(right, left + LONGEST)
        before, after = "… " if start + left > opening else "", " …" if start + right < end else ""
        return before + _highlight(data, left, right, marks) + after


@Kernel
def _locate(data: Text, position: int, first: int, hits: int, tokens: Tokens) -> tuple[int, int, int, bool]:
    """Keep the tokens at `hits`. Gives their count, the bytes that the passage spans, and whether text follows it."""
    at, kept, left, right = 0, 0, len(data), 0
    while at < len(data) and position <= first + QUOTED:
        end = min(at + STEP, len(data))
        while end < len(data) and data[end] > 32:
            end += 1
        count, position = scan(data, at, end, position, tokens[kept:])
        for token in tokens[kept : kept + count]:
            if first <= token.position < first + QUOTED:
                left, right = min(left, token.start), max(right, token.end)
                if hits >> (token.position - first) & 1:
                    tokens[kept] = token
                    kept += 1
        at = end
    return kept, min(left, right), right, position > first + QUOTED


def _leaves(url: str, anchor: bytes) -> bool:
    """A route names the page, so only another route may take its place."""
    return bool(route(url)) and not anchor.startswith((b"/", b"!"))


def _opening(text: str) -> str:
    return found[0].strip() if (found := _OPENING.match(text)) else ""


def _whole(data: bytes) -> bytes:
    """Without a last character that was cut in two."""
    return data if data[-1:].isascii() else data.decode(errors="ignore").encode()


def _highlight(data: bytes, at: int, end: int, marks: list[tuple[int, int]]) -> str:
    """Escaped HTML on one line. Two control characters stand for the tags until then, so the text must have none."""
    data = data[:end].translate(_CONTROLS_TO_SPACES)
    pieces: list[bytes] = []
    for start, stop in marks:
        if at < stop <= end:
            pieces += data[at:start], b"\1", data[max(start, at) : stop], b"\2"
            at = stop
    text = b"".join([*pieces, data[at:]]).replace(b"\2\1", b"").decode(errors="ignore")
    return escape(" ".join(text.split())).replace("\1", "<mark>").replace("\2", "</mark>")
