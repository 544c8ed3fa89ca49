"""Word's docx, by mammoth. Footnotes, comments, headers and footers follow the text."""

import re
from io import BytesIO
from typing import NamedTuple

from pipelines.extract.documents import drawing
from pipelines.extract.documents.base import Packaged
from pipelines.extract.documents.package import Package, attribute, find_all, local
from pipelines.items.page import Fetched

LONG = 4 << 20  # bytes of XML. mammoth takes fifty times that in memory, and a second for each megabyte

# What mammoth writes to lead to a note and back. Read as text, "[1]" and "↑" would stand in the snippets.
_NOTE_LINK = re.compile(r'<a href="#(?:foot|end)note-[^"]*"[^>]*>(?:\[\d+\]|↑)</a>')


class Heading(NamedTuple):
    style: str  # its name
    level: int


class Docx(Packaged):
    types = ("application/vnd.openxmlformats-officedocument.wordprocessingml.document",)
    suffixes = (".docx", ".docm", ".dotx")
    part = "word/document.xml"

    def html(self, package: Package, fetched: Fetched) -> str:
        main, headings = package.main(), _headings(package)
        rest = package.related(main, "chart", "diagramData", "comments", "header", "footer")
        if len(package.read(main)) > LONG:
            text, rest = _plainly(package, headings), package.related(main, "footnotes", "endnotes") + rest
        else:
            text = _by_mammoth(fetched.body, headings)
        return text + "".join(dict.fromkeys(drawing.part_html(package, each) for each in rest))


def _by_mammoth(body: bytes, headings: dict[str, Heading]) -> str:
    import mammoth

    rules = (f"p[style-name='{style}'] => h{level}:fresh" for style, level in headings.values())
    converted = mammoth.convert_to_html(
        BytesIO(body),
        style_map="\n".join(rules),
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda image: {}),  # only its description
    )
    return _NOTE_LINK.sub("", converted.value)


def _plainly(package: Package, headings: dict[str, Heading]) -> str:
    """Headings, paragraphs and tables, without lists, links or emphasis."""
    parts = []
    for element in package.xml(package.main()).iterfind("{*}body/*"):
        style = element.find("{*}pPr/{*}pStyle") if local(element.tag) == "p" else None
        if style is not None and (heading := headings.get(attribute(style, "val"))):
            parts.append(f"<h{heading.level}>{drawing.line(element, {})}</h{heading.level}>")
        else:
            parts.append(drawing.html(element, {}))
    return "".join(parts)


def _headings(package: Package) -> dict[str, Heading]:
    """By the id of their style. mammoth knows only the stock ones, but a house style too has an outline level."""
    styles = {
        attribute(style, "styleId"): {
            name: attribute(each, "val") for name in ("name", "basedOn", "outlineLvl") for each in find_all(style, name)
        }
        for style in find_all(package.xml("word/styles.xml", optional=True), "style")
    }
    headings = {}
    for id, own in styles.items():
        style, name = own, own.get("name", "")
        for _ in range(10):  # it may inherit its level, and styles may go in a circle
            style = style if "outlineLvl" in style else styles.get(style.get("basedOn", ""), style)
        level = "0" if name == "Title" else style.get("outlineLvl", "")
        if level in tuple("012345") and re.fullmatch(r"[^'\\\n]+", name):
            headings[id] = Heading(name, int(level) + 1)
    return headings
