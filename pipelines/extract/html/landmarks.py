"""Which parts of a page are boilerplate, by its HTML and WAI-ARIA landmarks. Their links count; their text does not."""

import re
from collections.abc import Callable
from functools import cache

from selectolax.lexbor import LexborNode

_CANDIDATES = "main,nav,header,footer,aside,search,dialog,[role],[hidden],[aria-hidden=true],[style*=none]"
_NEVER_CONTENT = {"nav", "navigation", "search", "menu", "menubar", "toolbar", "contentinfo", "dialog", "alertdialog"}
_SECTIONS = {"article", "main", "section", "blockquote", "figure", "details", "dd", "li"}
_UNDISPLAYED = re.compile(r"display\s*:\s*none")


def boilerplate(body: LexborNode, chosen: list[LexborNode]) -> set[int]:
    """The `mem_id` of each node whose text is not the page's own. `chosen` nodes, if any, stand in for <main>."""
    candidates = [(node, _role(node)) for node in body.css(_CANDIDATES)]
    content = chosen or [node for node, role in candidates if role == "main" and _has_text(node)]
    if content and not chosen and not any(node.css_first("h1") for node in content):
        content += body.css("h1")[-1:]  # it may stand in a banner above the main part

    inside = {node.mem_id for node in content}
    around = {ancestor.mem_id: ancestor for node in content for ancestor in _ancestors(node)}
    early = cache(lambda: _before_headline(body))
    marked = {node.mem_id for node, role in candidates if _is_boilerplate(node, role, early)}
    for number, node in around.items():
        if number not in inside and not any(ancestor.mem_id in inside for ancestor in _ancestors(node)):
            marked.update(child.mem_id for child in node.iter(include_text=True, skip_empty=True))
    return marked - around.keys() - inside


def _is_boilerplate(node: LexborNode, role: str, early: Callable[[], set[int]]) -> bool:
    if role in _NEVER_CONTENT:
        return True
    if role in ("header", "banner", "footer", "aside", "complementary"):
        if any(_role(ancestor) in _SECTIONS for ancestor in _ancestors(node)):
            return False  # an article's own header, notes and byline
        # A header with a heading is content, unless the page's headline is still to come.
        titled = role in ("header", "banner") and node.css_first("h1,h2,h3")
        return not titled or node.mem_id in early()
    attributes = node.attributes
    if attributes.get("aria-hidden") == "true" or "hidden" in attributes or _undisplayed(attributes.get("style")):
        # A tab or a folded answer is there to be opened, which takes a handle on it.
        opens = attributes.get("id") or role == "tabpanel" or attributes.get("hidden") == "until-found"
        return not (opens or node.css_first("h1"))  # some pages hide all until their scripts have run
    return False


def _before_headline(body: LexborNode) -> set[int]:
    """The headers that end before the last h1 begins, and any banner that does not hold it."""
    nodes = body.css("h1,header,[role=banner]")
    last = max((n for n, node in enumerate(nodes) if node.tag == "h1"), default=None)
    if last is None:
        return set()
    banners = {node.mem_id for n, node in enumerate(nodes) if n < last or _role(node) == "banner"}
    return banners - {node.mem_id for node in _ancestors(nodes[last])}


def _undisplayed(style: str | None) -> bool:
    return bool(style and _UNDISPLAYED.search(style))


def _role(node: LexborNode) -> str:
    return (node.attrs.get("role") or node.tag or "").lower().partition(" ")[0]


def _has_text(node: LexborNode) -> bool:
    return any(child.is_text_node for child in node.traverse(include_text=True, skip_empty=True))


def _ancestors(node: LexborNode) -> list[LexborNode]:
    """From its parent up to the body."""
    found = []
    while (parent := node.parent) is not None and node.tag not in ("body", "html"):
        found.append(node := parent)
    return found
