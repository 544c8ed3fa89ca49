"""CSV as spreadsheets save it: with commas, semicolons, tabs or bars, and perhaps a title above the table."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice

SEPARATORS = "\t;,|"  # the earlier wins a tie: commas are common within a cell
SAMPLE_ROWS, SAMPLE_SIZE = 200, 1 << 16

_DECLARED = re.compile(r'"?sep=(.)"?[ \t]*(?=[\r\n])', re.IGNORECASE)  # Excel's first line


def read_rows(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each row, with the number of the line that it ends on."""
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))  # a quote left open takes in the rest of the file
    if declared := _DECLARED.match(text):
        text, separator = text[declared.end() :], declared[1]
    else:
        separator = max(SEPARATORS, key=lambda each: _regular_rows(text[:SAMPLE_SIZE], each))
    reader = csv.reader(StringIO(text.rstrip("\x1a"), newline=""), delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader)


def _regular_rows(sample: str, separator: str) -> tuple[int, int]:
    """How many rows it divides alike, and into how many cells. `csv.Sniffer` fails on titles and on ragged rows."""
    rows = csv.reader(StringIO(sample, newline=""), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(row) for row in islice(rows, SAMPLE_ROWS) if len(row) > 1)
    return max(((count, width) for width, count in widths.items()), default=(0, 0))
