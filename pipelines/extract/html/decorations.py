"""What is in a page's markup but is not read as words: line numbers, icons' names, edit links and the like.

A search of the markup or the tree costs a page about 1%, so the reader asks about most kinds only as it meets them.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice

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


def restyle(body: LexborNode, markup: str) -> None:
    """Do what style sheets and scripts would: draw icons and formulas, and part inline elements shown as blocks."""
    for node in body.css("[class*=icon],[class*=symbols],[style*=display]"):
        if shown := _AS_BLOCK.search(node.attrs.sget("style")):
            for part in [node, *node.iter()] if shown[1] in ("flex", "grid") else [node]:
                part.insert_before(" ")
                part.insert_after(" ")
        if _ICON_CLASS.search(node.attrs.sget("class")) and node.tag not in ("a", "td", "li", "code"):
            _rewrite(node, lambda text: "" if _LIGATURE.fullmatch(text) else text)
    if "\\" in markup:
        for node in body.css(".math"):
            _rewrite(node, _without_tex)


def _rewrite(node: LexborNode, change: Callable[[str], str]) -> None:
    """If it holds nothing but a text."""
    only = node.first_child
    if only and only.next is None and (text := (only.text_content or "").strip()) and change(text) != text:
        only.replace_with(f" {change(text)} ")


def is_plea(noscript: LexborNode) -> bool:
    """Whether it only asks for scripts to be turned on."""
    return len(text := " ".join(noscript.text().split())) < _LONGEST_PLEA and bool(_PLEA.search(text))


def edit_link(link: LexborNode) -> LexborNode | None:
    """An [edit] link with its brackets, which it has in any language. They may be its wrapper's."""
    wrapper = link.parent
    if wrapper is None or wrapper.tag not in ("span", "div", "small") or any(islice(wrapper.iter(), 8, None)):
        wrapper = link
    return next((node for node in (wrapper, link) if _BRACKETED.fullmatch(node.text(strip=True))), None)


def is_gutter(text: str, node: LexborNode) -> bool:
    """Whether a block, which starts with this node, is the line numbers of a listing."""
    if not _NUMBERS.fullmatch(text):
        return False
    return any(_LINE_CLASS.search(outer.attrs.sget("class")) for outer in _around(node, 3) if outer.tag != "pre")


def line_numbers(pre: LexborNode, text: str) -> list[LexborNode]:
    """Those in a listing with this text. It may itself be only the numbers of the listing beside it."""
    if not text.lstrip()[:1].isdigit():
        return []
    if _NUMBERS.fullmatch(text) and _beside_listing(pre):
        return [pre]
    named = (node for node in pre.css("[class]") if _LINE_CLASS.search(node.attrs.sget("class")))
    return [node for node in named if _NUMBERS.fullmatch(node.text())]


def _beside_listing(pre: LexborNode) -> bool:
    listings = next((outer.css("pre") for outer in _around(pre, 4) if outer.tag == "tr"), [])
    return len(listings) == 2 and listings[0].mem_id == pre.mem_id


def _around(node: LexborNode, levels: int) -> Iterator[LexborNode]:
    while levels and (outer := node.parent) is not None and outer.is_element_node:
        yield (node := outer)
        levels -= 1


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
