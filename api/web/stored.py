"""A page's stored text, laid out for reading: code keeps its lines, and the words that matched are marked."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from urllib.parse import unquote, urlencode

from markupsafe import Markup

from invindex import Document, Result
from pipelines.extract.layout import squeeze

MOST_MARKS = 20


@dataclass
class Line:
    pieces: list[str]  # every second one is marked
    level: int = 0  # of a heading
    id: str = ""
    code: bool = False
    best: bool = False  # the page opens here


def stored_path(result: Result) -> str:
    """It opens at the match."""
    marks = dict.fromkeys(Markup(word).unescape() for word in re.findall("<mark>(.*?)</mark>", result.snippet))
    anchor = unquote(result.section.url.partition("#")[2]) if result.section else ""
    query = urlencode({"mark": [*marks][:MOST_MARKS], "section": [anchor] * bool(anchor)}, doseq=True)
    return f"/pages/{result.id}" + f"?{query}#match" * bool(query)


def lay_out(page: Document, layouts: Mapping[str, str], marks: Iterable[str], anchor: str) -> list[Line]:
    """The best line is in the section with this anchor, if there is one, and has the most of `marks`."""
    words = "|".join(map(re.escape, sorted(filter(None, marks), key=len, reverse=True))) or "(?!)"
    marked = re.compile(rf"(?<![a-z0-9])({words})(?![a-z0-9])", re.IGNORECASE)

    def blocks(text: str) -> Iterator[Line]:
        for line in filter(str.strip, text.splitlines()):
            layout = layouts.get(squeeze(line)) if layouts else None
            yield Line(marked.split(layout or line), code=bool(layout))

    parts, taken = [("", [*blocks(page.text)])], set()
    for n, section in enumerate(page.sections):
        # The prefix keeps a crawled anchor from taking one of the page's own ids.
        id = f"at-{section.anchor}" if section.anchor and section.anchor not in taken else f"part-{n}"
        taken.add(section.anchor)
        repeats = not n and section.title == page.title
        heading = [Line(marked.split(section.title), section.level or 1, id)] if section.title and not repeats else []
        parts.append((section.anchor, [*heading, *blocks(section.text)]))
    lines = [*chain.from_iterable(lines for _, lines in parts)]
    if near := [line for its, some in parts if anchor and its == anchor for line in some] or lines:
        max(near, key=lambda line: len({word.lower() for word in line.pieces[1::2]})).best = True
    return lines
