"""Spreadsheets: xlsx and ods by calamine, and CSV. Each sheet is a section, and each row a block.

Only their Markdown passes through HTML, whose tree would take several times the time and memory for a large sheet.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from html import escape
from io import BytesIO

from pipelines.extract.base import Extractor, Tree, Unreadable, decode, tidy
from pipelines.extract.config import ExtractConfig
from pipelines.extract.documents.base import Packaged, read_markup
from pipelines.extract.documents.drawing import part_html
from pipelines.extract.documents.opendocument import Writer, link_of
from pipelines.extract.documents.package import Package, attribute, find_all, local
from pipelines.extract.documents.titles import file_name
from pipelines.items.page import Block, Fetched, Page
from pipelines.support.delimited import read_rows

Rows = Iterable[list[str]]


class Csv(Extractor):
    types = ("text/csv", "application/csv", "text/x-csv", "text/comma-separated-values", "text/tab-separated-values")
    suffixes = (".csv", ".tsv")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        blocks = _blocks(self._rows(fetched))
        return Page(url=fetched.url, title=file_name(fetched), blocks=blocks, filetype="csv", selected=True)

    def tree(self, fetched: Fetched, options: ExtractConfig) -> Tree:
        return read_markup(_table(self._rows(fetched)), fetched, options)

    def _rows(self, fetched: Fetched) -> Rows:
        if (text := decode(fetched)).count("\0", 0, 1024) > 2:
            raise Unreadable("unsupported", "binary data, not text")
        return (row for _, row in read_rows(text))


class Workbook(Packaged):
    def content(self, package: Package, fetched: Fetched, options: ExtractConfig) -> Page:
        page, margins = Page(url=fetched.url, selected=True), self.margins(package)
        for name, rows in _sheets(fetched.body):
            margin = read_markup(margins.get(name, ""), fetched, options).page
            if blocks := _blocks(rows) + margin.blocks:
                page.blocks += [Block(tidy(name), 2), *blocks]
            for link in margin.links[: options.max_links - len(page.links)]:
                link.block = -1
                page.links.append(link)
        return page

    def html(self, package: Package, fetched: Fetched) -> str:
        margins = self.margins(package)
        return "".join(
            f"<h2>{escape(name)}</h2>{_table(rows)}{margins.get(name, '')}" for name, rows in _sheets(fetched.body)
        )

    @abstractmethod
    def margins(self, package: Package) -> dict[str, str]:
        """For each sheet, as HTML, what calamine does not read: comments, text boxes and the targets of links."""


class Xlsx(Workbook):
    types = ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",)
    suffixes = (".xlsx", ".xlsm", ".xltx")
    part = "xl/workbook.xml"

    def margins(self, package: Package) -> dict[str, str]:
        relations = package.relations(main := package.main())
        sheets = find_all(package.xml(main), "sheet")
        parts = {sheet.get("name"): relations.get(attribute(sheet, "id")) for sheet in sheets}
        return {name: "".join(self._margin(package, part.target)) for name, part in parts.items() if part}

    def _margin(self, package: Package, sheet: str) -> Iterator[str]:
        for kind, target in package.relations(sheet).values():
            if kind == "hyperlink":
                yield _link(target)
            elif kind == "drawing":
                yield part_html(package, target)
            elif kind == "comments":
                for comment in find_all(package.xml(target, optional=True), "comment"):
                    yield f"<p>{escape(''.join(each.text or '' for each in find_all(comment, 't')))}</p>"


class Ods(Workbook):
    types = ("application/vnd.oasis.opendocument.spreadsheet",)
    suffixes = (".ods", ".ots")

    def margins(self, package: Package) -> dict[str, str]:
        margins, parts, writer = {}, list[str](), Writer()
        for element in package.stream("content.xml", "table", "table-row", "shapes"):
            for each in find_all(element, "annotation", "text-box", "custom-shape", "a"):
                parts.append(_link(link_of(each)) if local(each.tag) == "a" else writer.html(each))
            if local(element.tag) == "table":
                margins[attribute(element, "name")], parts = "".join(parts), []
        return margins


def _sheets(body: bytes) -> Iterator[tuple[str, Rows]]:
    """All but those that a reader cannot unhide."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(BytesIO(body))
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible != SheetVisibleEnum.VeryHidden:
            cells = book.get_sheet_by_name(sheet.name)
            yield sheet.name, (list(map(_shown, row)) for row in (cells.iter_rows() if cells.end else ()))


def _shown(value: object) -> str:
    return f"{value:.15g}" if isinstance(value, float) else str(value)  # a spreadsheet's own precision


def _blocks(rows: Rows) -> list[Block]:
    return [Block(text) for row in rows if (text := " | ".join(filter(None, map(tidy, filter(None, row)))))]


def _table(rows: Rows) -> str:
    return f"<table>{''.join('<tr><td>' + '<td>'.join(map(escape, row)) for row in rows if any(row))}</table>"


def _link(url: str) -> str:
    return f'<p><a href="{escape(url)}">{escape(url)}</a></p>'
