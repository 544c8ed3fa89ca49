"""Files of seeds: a plain list, or a spreadsheet's table with names and notes beside the URLs.

A URL may itself hold a comma or a semicolon. Where nothing shows whether one ends it, the line is refused.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from invindex import InputError
from pipelines.support.delimited import read_rows
from pipelines.support.textfile import numbered_lines

HOST = r"(?:localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\]|(?:[\w-]+\.)+(?!(?:html?|php|aspx?|pdf|js)\b)[^\W\d_]{2,})(?::\d+)?"
MAX_PREAMBLE = 20  # rows above a table's header

_URL = re.compile(r"[a-z][a-z+]*://", re.IGNORECASE)
_BARE = re.compile(rf"(?:{HOST}|[\w-]+:\d+)(?:/.*)?", re.IGNORECASE)
_HEADER = re.compile(
    r"(?:(?:start|seed|base|web|site|page|home)[ _-]?)?"
    r"(?:ur[li]|link|add?ress?e?|site|seed|domain|host(?:name)?|page)(?:e?s)?:?",
    re.IGNORECASE,
)
_WORD = re.compile(r"""([\s,;|]*)("[^"]*"|\w+://[^\s/:]*:[^\s/]*@\S*|[^\s,;|]+)""")  # a password stays whole
_COMMENT = re.compile(r"(?:^|\s)#.*")
# What follows a separator is more of the URL: even in a table, or else only in a plain list.
_ONLY_URL = re.compile(r"[?=&]|^_|[^\d/]/|/[^\d]")
_MORE_URL = re.compile(r".*[/?=&%].*|[\d_@+-].*|.*\.\w{2,5}")


def read_seed_list(path: Path) -> Iterator[tuple[int, str]]:
    """Each seed as it is written, with the number of its line. The caller refuses any that is no URL or host."""
    lines = [line.strip("\x1a") for _, line in numbered_lines(path)]
    rows = [(number, list(map(str.strip, row))) for number, row in read_rows("\n".join(lines))]
    rows = [(number, row) for number, row in rows if any(row) and not re.match("#.", row[0])]
    for at, (_, row) in enumerate(islice(rows, MAX_PREAMBLE)):
        if any(map(_URL.match, row)):
            break
        if len(list(filter(None, row))) > 1 and any(map(_HEADER.fullmatch, row)) and not any(map(_is_seed, row)):
            return _from_table(path, rows[at:])
    return _from_lines(path, lines, [len(row) for _, row in rows if any(map(_is_seed, row))])


def _from_table(path: Path, rows: list[tuple[int, list[str]]]) -> Iterator[tuple[int, str]]:
    (first, header), *body = rows
    column = _column(header, [row for _, row in body], f"{path}, line {first}")
    for number, row in body:
        cell = row[column] if len(row) > column else next(filter(_URL.match, row), "")  # or it was typed in alone
        if cell and row != header:
            more = re.search(r"/\s|[;|\n]\s*\w+://", cell)  # a note, or another URL
            yield from ((number, seed) for seed in (more and _seeds_in(cell, True, f"{path}, line {number}")) or [cell])


def _from_lines(path: Path, lines: list[str], widths: list[int]) -> Iterator[tuple[int, str]]:
    """`widths` are how many cells each row with a seed would have, if this is a table."""
    spreadsheet, started = path.suffix.lower() in (".csv", ".tsv"), False
    columns = len(set(widths)) == 1 and widths[0] > 1 and (spreadsheet or len(widths) > 1)
    for number, line in enumerate(lines, 1):
        line = _COMMENT.sub("", line).strip(" \t,;|'")
        if seeds := _seeds_in(line, columns, f"{path}, line {number}"):
            started = True
            yield from ((number, seed) for seed in seeds)
        elif text := line.strip('" \t,;|`'):
            # A plain list may well start with a host of one word.
            title = widths and "//" not in text and (spreadsheet or re.search(r"[\s;=`]|[A-Z].*,", line))
            if not _HEADER.fullmatch(text) and (started or not title):
                yield number, text


def _is_seed(text: str) -> bool:
    return bool(_URL.match(text) or _BARE.fullmatch(text))


def _column(header: list[str], rows: list[list[str]], where: str) -> int:
    """The one that holds URLs, or else bare hosts. The header decides between several."""
    named = [number for number, name in enumerate(header) if _HEADER.fullmatch(name)]
    for test in (_URL.match, _is_seed):
        holding = sorted({number for row in rows for number, cell in enumerate(row[: len(header)]) if test(cell)})
        for chosen in ([number for number in holding if number in named], holding if test is _is_seed else []):
            chosen = [number for number in chosen if header[number].lower() == "url"] or chosen
            if len(chosen) > 1:
                raise InputError(f'{where}: several columns hold URLs; head the right one "url"')
            if chosen:
                return chosen[0]
    return named[0]


def _seeds_in(line: str, columns: bool, where: str) -> list[str]:
    """The URLs and hosts on a line that has no header above it. Other words are names and notes."""
    seeds: list[str] = []
    names: list[str] = []  # such as ASP.NET, which beside a URL or in a table is no host
    end = -1  # of the last seed, if more may belong to it
    for match in _WORD.finditer(line):
        gap, word = match[1], match[2].strip('"').strip()
        if _URL.match(word) or (_BARE.fullmatch(word) and (gap != " " or match.start() == end)):
            (seeds if _URL.match(word) or word == word.lower() else names).append(word)
            end = match.end() if seeds and seeds[-1] == match[2] else -1
        elif match.start() == end and _goes_on(seeds[-1], gap, line[match.start(2) :], columns, where):
            seeds[-1], end = seeds[-1] + match[0], match.end()
        elif match.start() == end and gap == "," and not columns and "/" not in line and re.fullmatch("[a-z-]+", word):
            seeds, end = [*seeds, word], match.end()  # hosts with commas between, as in an argument
    return (seeds or names[:1]) if columns or "://" in line else seeds + names


def _goes_on(url: str, gap: str, rest: str, columns: bool, where: str) -> bool:
    """Whether a URL takes in the separator after it, and the next word."""
    if gap not in (",", ";", "|", " ") or rest[0] == '"' or url.endswith("/") or "/" not in url.split("://")[-1]:
        return False
    cell = re.split(r"[\t,;|]", rest)[0].strip()
    if gap == " ":
        if re.search(r"\S/\S*$|\.\w{2,5}$", cell):
            return True
        if not re.match(r"[\w%]", cell) or re.search(r"\.\w{2,5}$", url):
            return False
    elif " " in cell or (columns and not _ONLY_URL.search(cell)):
        return False
    elif _MORE_URL.fullmatch(cell) or (not columns and "?" in url):
        return True
    raise InputError(f'{where}: it is not clear whether the URL ends before {gap + cell!r}; put it in "quotes"')
