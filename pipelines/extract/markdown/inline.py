"""One block's text with its links, code and emphasis. Whatever else in it would read as markup is escaped."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ada_url import join_url
from selectolax.lexbor import LexborNode

from pipelines.extract.base import tidy

_EMPHASIS = {"strong": "**", "b": "**", "em": "*", "i": "*", "del": "~~", "s": "~~"}
_CODE = {"code", "kbd", "samp", "tt"}
_OUTER = {"p", "div", "li", "td", "th", "dd", "body"}  # nothing further out is looked at, but for a teaser's link
_SPECIAL = re.compile(r"[\\`*\[\]]|<(?=\S)|&(?=#?\w+;)|~(?=~)|(?<![^\W_])_|_(?![^\W_])")
_OPENING = re.compile(r"(?=[#>+=~-])|\d{1,9}(?=[.)](?: |$))")


class Run(NamedTuple):
    """A stretch of text in one style."""

    gap: str  # the space before it, if any
    text: str
    href: str = ""
    code: bool = False
    emphasis: str = ""
    image: str = ""


def escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def as_paragraph(line: str) -> str:
    """So that its first characters open no heading, list or quotation."""
    opening = None if line.startswith("~~") else _OPENING.match(line)
    return f"{opening[0]}\\{line[opening.end() :]}" if opening else line


def fence(code: str, least: int) -> str:
    return "`" * max([least, *(len(ticks) + 1 for ticks in re.findall("`+", code))])


def line(text: str, nodes: list[LexborNode], base: str, plain: bool = False) -> str:
    """`nodes` are the texts and images that it was read from. A `plain` line has no emphasis."""
    parts = []
    for href, group in groupby(_runs(text, nodes, base), lambda run: run.href):
        runs = list(group)
        inner = "".join(_styled(runs, plain))
        parts.append(f"{runs[0].gap}[{inner.lstrip()}]({href})" if href else inner)
    for number, part in enumerate(parts[1:]):
        if part.startswith("[") and parts[number].endswith("!"):  # or the link would be an image
            parts[number] = parts[number][:-1] + "\\!"
    return "".join(parts)


def _runs(text: str, nodes: list[LexborNode], base: str) -> Iterator[Run]:
    """A node whose words do not come next, such as a footnote's mark, was not read."""
    position = 0
    for node in nodes:
        words = tidy(node.attrs.get("alt") or "" if node.tag == "img" else node.text_content or "")
        gap = " " * text.startswith(" ", position)
        if words and text.startswith(words, position + len(gap)):
            position += len(gap) + len(words)
            yield _run(gap, words, node, base)
    if rest := text[position:]:
        yield Run(" " * rest.startswith(" "), rest.strip())


def _run(gap: str, words: str, node: LexborNode, base: str) -> Run:
    href, code, emphasis, around = "", False, "", node.parent
    while around is not None:
        if (tag := around.tag or "") == "a":
            href = href or _url(around.attrs.get("href"), base)
        code, emphasis = code or tag in _CODE, emphasis or _EMPHASIS.get(tag, "")
        around = around.parent
        if tag in _OUTER and (around is None or around.tag != "a"):
            break
    emphasis = "" if code else emphasis  # two spans of code that touch would read as one, with backticks in it
    return Run(gap, words, href, code, emphasis, _url(node.attrs.get("src"), base) if node.tag == "img" else "")


def _styled(runs: list[Run], plain: bool) -> Iterator[str]:
    groups = [list(group) for _, group in groupby(runs, lambda run: (run.code, run.emphasis, run.image))]
    for number, (first, *rest) in enumerate(groups):
        text = first.text + "".join(run.gap + run.text for run in rest)
        if first.image:
            text = f"![{escaped(text)}]({first.image})"
        elif first.code:
            text = f"{fence(text, 1)}{f' {text} ' if '`' in text else text}{fence(text, 1)}"
        else:
            text = escaped(text)
        # Only whole words: within one, the marks would part it, or be shown as they are.
        after = groups[number + 1][0] if number + 1 < len(groups) else None
        whole = (first.gap or not number) and (not after or after.gap or after.text[0] in ".,;:!?)")
        mark = first.emphasis if whole and not plain else ""
        yield f"{first.gap}{mark}{text}{mark}"


def _url(href: str | None, base: str) -> str:
    """In full, or "" for one that would run a script, hold data, or lead from the web to a file."""
    try:
        url = join_url(base, href) if href else ""
    except ValueError:
        return ""
    allowed = ("http:", "https:", "ftp:", "mailto:", "tel:", *["file:"] * base.startswith("file:"))
    return re.sub(r"[\s()<>\\|]", lambda char: f"%{ord(char[0]):02X}", url) if url.startswith(allowed) else ""
