"""Which parts of a page are boilerplate, by its HTML and WAI-ARIA landmarks. Their links count; their text does not."""

import re
from collections.abc import Callable, Set
from functools import cache

from selectolax.lexbor import LexborNode

from pipelines.extract.base import tidy
from pipelines.extract.html.reader import MAX_LABEL, Reader
from pipelines.extract.links import Links

MIN_PROSE = 150  # characters that a landmark must hide to be doubted
TRUST = 3  # and so many times what was read, if that has the headline

_CANDIDATES = "main,nav,header,footer,aside,search,dialog,[role],[hidden],[aria-hidden=true],[style*=none]"
_NEVER_CONTENT = {"nav", "navigation", "search", "menu", "menubar", "toolbar", "contentinfo", "dialog", "alertdialog"}
_MAY_LIE = {"nav", "navigation", "aside", "complementary", "header", "banner"}
_SECTIONS = {"article", "main", "section", "blockquote", "figure", "details", "dd", "li"}
_UNDISPLAYED = re.compile(r"display\s*:\s*none")


class Landmarks:
    def __init__(self, body: LexborNode, chosen: list[LexborNode]) -> None:
        """`chosen` nodes, if any, stand in for <main>."""
        candidates = [(node, _role(node)) for node in body.css(_CANDIDATES)]
        early = cache(lambda: _before_headline(body))
        self._marked = {node.mem_id: role for node, role in candidates if _is_boilerplate(node, role, early)}
        self._content = chosen or [node for node, role in candidates if role == "main" and _has_text(node)]
        if self._content and not chosen:
            # A server that streams a page leaves a template in the main part, and sends its text later, hidden.
            streamed = [node for node, role in candidates if role == "div" and "hidden" in node.attrs and node.id]
            if streamed and any(node.css_first("template[id]") for node in self._content):
                self._content += streamed
            if not any(node.css_first("h1") for node in self._content):
                self._content += map(_with_introduction, body.css("h1")[-1:])  # it may stand above the main part

    def boilerplate(self, doubted: Set[int] = frozenset()) -> set[int]:
        """The `mem_id` of each node whose text is not the page's own, unless it is `doubted`."""
        inside, marked = {node.mem_id for node in self._content}, set(self._marked)
        around = {ancestor.mem_id: ancestor for node in self._content for ancestor in _ancestors(node)}
        for number, node in around.items():
            if number not in inside and not any(ancestor.mem_id in inside for ancestor in _ancestors(node)):
                marked.update(child.mem_id for child in node.iter(include_text=True, skip_empty=True))
        return marked - around.keys() - inside - doubted

    def doubted(self, reader: Reader) -> set[int]:
        """Of the nodes that a reader skipped, any that have more prose than it found: all that lie outside the main
        part together, or one aside, header or nav, which may have been left open."""
        kept = sum([len(block.text) for block in reader.blocks]) - sum(reader.linked.values())
        enough = max(MIN_PROSE, kept * (TRUST if any(block.level == 1 for block in reader.blocks) else 1))
        groups: list[list[tuple[LexborNode, int]]] = [[]]
        for node, linked in reader.skipped:
            if node.mem_id not in self._marked:
                name = f"{node.id} {node.attrs.get('class')}" if node.is_element_node else ""
                if self._content and "footer" not in name.lower():
                    groups[0].append((node, linked))
            elif self._marked[node.mem_id] in _MAY_LIE:
                groups.append([(node, linked)])
        return {node.mem_id for group in groups if self._holds(group, enough) for node, _ in group}

    def _holds(self, group: list[tuple[LexborNode, int]], enough: int) -> bool:
        """Each measure is a bound on the next, which costs more."""
        texts, linked = [node.text() for node, _ in group], sum([linked for _, linked in group])
        if sum(map(len, texts)) - linked <= enough or sum(len(tidy(text)) for text in texts) - 1.2 * linked <= enough:
            return False
        unread = self._marked.keys() - {node.mem_id for node, _ in group}
        reader = Reader(Links("", 1), "", unread, set(), "")
        for node, _ in group:
            reader.read(node)
        prose = (len(block.text) - reader.linked[number] for number, block in enumerate(reader.blocks))
        return sum(size for size in prose if size > MAX_LABEL) > enough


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


def _with_introduction(headline: LexborNode) -> LexborNode:
    """The section that a headline heads, if it has one to itself."""
    section = next((node for node in _ancestors(headline) if node.tag in ("section", "article")), None)
    return section if section and not section.css_first("main,[role=main]") else headline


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
