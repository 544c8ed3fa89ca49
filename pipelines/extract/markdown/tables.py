"""Tables. Markdown's have a header, one line for each row, and no cell that spans others."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

MAX_SPAN = 100


def holds_data(table: LexborNode) -> bool:
    """Or else it only lays out the page, and has in it what no cell of Markdown's can."""
    laid_out = table.attrs.get("role") == "presentation" or table.css_first("td table,pre,h1,h2,h3,h4,h5,h6")
    return not laid_out and bool(table.css_first("th,td+td"))


def write_table(table: LexborNode, texts: dict[int, list[str]]) -> str:
    """`texts` are the lines of each cell, by its `mem_id`. The first row stands as the header."""
    header, *rows = ([" ".join(texts.get(cell, ())).replace("|", "\\|") for cell in row] for row in _grid(table))
    width = max(map(len, [header, *rows]))
    rows = [header + [""] * (width - len(header)), ["---"] * width, *filter(any, rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _grid(table: LexborNode) -> Iterator[list[int]]:
    """The `mem_id` of each cell in each row. One that spans several stands in the first, and 0 in the others."""
    covered: dict[int, int] = {}  # for a column, the last row that a cell reaches down to
    for number, element in enumerate(table.css("tr")):
        row: list[int] = []
        for cell in (node for node in element.iter() if node.tag in ("td", "th")):
            while covered.get(len(row), -1) >= number:
                row.append(0)
            for column in range(_span(cell, "colspan")):
                covered[len(row)] = number + _span(cell, "rowspan") - 1
                row.append(0 if column else cell.mem_id)
        yield row


def _span(cell: LexborNode, name: str) -> int:
    value = cell.attrs.get(name) or ""
    return min(int(value), MAX_SPAN) if re.fullmatch("[1-9][0-9]{0,5}", value) else 1
