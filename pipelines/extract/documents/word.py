"""Word's docx, by mammoth. Footnotes, comments, headers and footers follow the text."""

import re
from io import BytesIO

from pipelines.extract.documents.base import Packaged
from pipelines.extract.documents.drawing import part_html
from pipelines.extract.documents.package import Package, attribute, find_all
from pipelines.items.page import Fetched

# What mammoth writes to lead to a note and back. Read as text, "[1]" and "↑" would stand in the snippets.
_NOTE_LINK = re.compile(r'<a href="#(?:foot|end)note-[^"]*"[^>]*>(?:\[\d+\]|↑)</a>')


class Docx(Packaged):
    types = ("application/vnd.openxmlformats-officedocument.wordprocessingml.document",)
    suffixes = (".docx", ".docm", ".dotx")
    part = "word/document.xml"

    def html(self, package: Package, fetched: Fetched) -> str:
        import mammoth

        converted = mammoth.convert_to_html(
            BytesIO(fetched.body),
            style_map="\n".join(["p[style-name='Title'] => h1:fresh", *_headings(package)]),
            include_embedded_style_map=False,
            convert_image=mammoth.images.img_element(lambda image: {}),  # only its description
        )
        rest = package.related(package.main(), "chart", "diagramData", "comments", "header", "footer")
        return _NOTE_LINK.sub("", converted.value) + "".join(dict.fromkeys(part_html(package, each) for each in rest))


def _headings(package: Package) -> list[str]:
    """Rules for mammoth, which knows only the stock headings. A house style has an outline level, or inherits one."""
    styles = find_all(package.xml("word/styles.xml", optional=True), "style")
    said = {
        attribute(style, "styleId"): {
            name: attribute(each, "val") for name in ("name", "basedOn", "outlineLvl") for each in find_all(style, name)
        }
        for style in styles
    }
    rules = []
    for own in said.values():
        style = own
        for _ in range(10):  # they may go in a circle
            style = style if "outlineLvl" in style else said.get(style.get("basedOn", ""), style)
        if (level := style.get("outlineLvl", "")) in tuple("012345") and re.fullmatch(
            r"[^'\\\n]+", own.get("name", "")
        ):
            rules.append(f"p[style-name='{own['name']}'] => h{int(level) + 1}:fresh")
    return rules
