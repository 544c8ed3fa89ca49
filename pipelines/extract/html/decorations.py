"""What is in a page's markup but is not read as words: line numbers, icons' names, edit links and the like.

Most pages have none, so each kind is looked for only if the markup has a clue to it.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

_NUMBERS = re.compile(r"[\d\s.:|]*")
_LINE_CLASS = re.compile(r"line-?_?n[ou]|gutter|(?<![a-z])lnt?\b|blob-num", re.IGNORECASE)
_ICON_CLASS = re.compile(r"(?<![a-z])(?:icons?|symbols(?=-))(?:-outlined|-round(?:ed)?|-sharp|-two-tone)?(?:\s|$)")
_LIGATURE = re.compile(r"[a-z][a-z0-9_]+")  # an icon font draws its icon for this name
_BRACKETED = re.compile(r"\[[^\[\]]{1,40}\]")
_TEX = re.compile(r"\\(?:begin|end)\{\w+\*?\}|\\(?:[a-zA-Z]+|.)|[{}]")
_TEX_COMMAND = re.compile(r"\\[a-zA-Z]{2,}[{_^]|\{\\[a-z]{2}|^\$|^\\[a-z(\[]")
_AS_BLOCK = re.compile(r"display\s*:\s*(block|flex|grid|table|list-item)")
_IMAGE_FILE = re.compile(r"\S+\.(?:jpe?g|png|gif|webp|svg)", re.IGNORECASE)
_PLEA = re.compile(r"script|\bjs\b", re.IGNORECASE)
_LONGEST_PLEA = 400  # characters; more is the page itself, as it is served to browsers without scripts


def _line_numbers(node: LexborNode) -> bool:
    return bool(_LINE_CLASS.search(node.attrs.get("class") or "") and _NUMBERS.fullmatch(node.text()))


def _icon(node: LexborNode) -> bool:
    named = _ICON_CLASS.search(f"{node.tag} {node.attrs.get('class')}") and node.tag not in ("a", "td", "li", "code")
    return bool(named and _LIGATURE.fullmatch(node.text(deep=False).strip()) and not any(node.iter()))


def _plea(node: LexborNode) -> bool:
    return len(text := " ".join(node.text().split())) < _LONGEST_PLEA and bool(_PLEA.search(text))


class _Kind(NamedTuple):
    clues: tuple[str, ...]
    selector: str
    test: Callable[[LexborNode], bool]


_KINDS = (
    _Kind(("lineno", "linenu", "line-n", "gutter", "-ln-"), "td[class],[class*=line]", _line_numbers),
    _Kind(("icons", "symbols-", "-icon>", 'class="icon'), "[class*=icon],[class*=symbols],mat-icon,md-icon", _icon),
    _Kind(("<annotation",), "math annotation", bool),  # a formula's source
    _Kind(("<noscript",), "noscript", _plea),
)


def decorations(body: LexborNode, markup: str) -> Iterator[LexborNode]:
    for kind in _KINDS:
        if any(clue in markup for clue in kind.clues):
            yield from filter(kind.test, body.css(kind.selector))
    if "=edit" in markup or "/edit" in markup:
        yield from filter(None, map(_edit_link, body.css("a[href*=edit]")))


def _edit_link(link: LexborNode) -> LexborNode | None:
    """In any language it has brackets, which may be the link's or its wrapper's."""
    wrapper = link.parent if link.parent is not None and link.parent.tag in ("span", "div", "small") else link
    return next((node for node in (wrapper, link) if _BRACKETED.fullmatch(node.text(strip=True))), None)


def line_numbers(pre: LexborNode, text: str) -> list[LexborNode]:
    """Those in a listing with this text. It may itself be only the numbers of the listing beside it."""
    if not text.lstrip()[:1].isdigit():
        return []
    if _NUMBERS.fullmatch(text) and _beside_listing(pre):
        return [pre]
    return list(filter(_line_numbers, pre.css("[class]")))


def _beside_listing(pre: LexborNode) -> bool:
    node = pre
    for _ in range(4):
        if (node := node.parent or node).tag == "tr":
            return len(listings := node.css("pre")) == 2 and listings[0].mem_id == pre.mem_id
    return False


def is_footnote_mark(link: LexborNode, text: str) -> bool:
    """For a link with a fragment and a short text."""
    raised = any(node is not None and node.tag == "sup" for node in (link.parent, link.first_child))
    return raised or link.attrs.get("role") == "doc-noteref" or (text[0] + text[-1] == "[]" and text[1:-1].isdigit())


def description(alt: str) -> str:
    """What an image's `alt` says. Programs fill it with the file's name, or a formula's source."""
    return "" if _IMAGE_FILE.fullmatch(alt) else _without_tex(alt)


def _without_tex(text: str) -> str:
    """If it is a formula's source, only the letters and numbers that a reader would see."""
    return _TEX.sub(" ", text) if "\\" in text and _TEX_COMMAND.search(text) else text


def restyle(body: LexborNode, markup: str) -> None:
    """Do what style sheets and scripts would: part inline elements that are shown as blocks, and draw formulas."""
    if _AS_BLOCK.search(markup):
        for node in body.css("[style*=display]"):
            if shown := _AS_BLOCK.search(node.attrs.get("style") or ""):
                for part in [node, *node.iter()] if shown[1] in ("flex", "grid") else [node]:
                    part.insert_before(" ")
                    part.insert_after(" ")
    if 'class="math' in markup:
        for node in body.css(".math"):
            if (source := node.first_child) and source.next is None and (text := source.text_content):
                source.replace_with(_without_tex(text.strip()))
