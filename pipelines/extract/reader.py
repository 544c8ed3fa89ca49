"""One walk over a page's body gives its blocks of text, its links and its images.

Inline markup never splits a word, and a block boundary always does. The walk keeps its own stack, because sloppy
pages nest thousands of tags deep.
"""

import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode
from xxhash import xxh32_intdigest

from invindex.document import TERM
from pipelines.extract.anchors import PERMALINK, PERMALINK_BESIDE_TITLE, anchor_of
from pipelines.extract.base import tidy
from pipelines.extract.links import Links
from pipelines.page import Block

MAX_HEADING = 1000  # longer than this, it is a tag left open
MAX_LABEL = 40  # the most text beside its links that a menu entry or a "Next:" bar has

_NOFOLLOW = re.compile(r"\bnofollow\b", re.IGNORECASE)
_URL_LIKE = re.compile(r"(?:https?://|\.{0,2}/)\S*|[^\s?#]+\.(?:[sx]?html?|php|aspx?|jsp|pdf)(?:[?#]\S*)?", re.I)


def _ids(names: str) -> list[int]:
    document = LexborHTMLParser("")
    return [document.create_node(name).tag_id for name in names.split()]


_TEXT = next(node.tag_id for node in LexborHTMLParser("a").root.traverse(True) if node.is_text_node)  # type: ignore[union-attr]
_LEVELS = dict(zip(_ids("h1 h2 h3 h4 h5 h6 dt"), (1, 2, 3, 4, 5, 6, TERM), strict=True))
_BLOCKS = frozenset(
    _ids(
        "address article aside blockquote button caption center dd details dialog dir div fieldset figcaption figure"
        " footer form header hgroup hr legend li listing main menu nav noscript ol p plaintext pre section summary"
        " table td th tr ul xmp"
    )
)
_UNREAD = frozenset(_ids("script style template title textarea noembed rt rp annotation-xml"))
_LINKS_ONLY = frozenset(_ids("svg select datalist iframe frame area audio video canvas"))
(_A, _BR, _DL, _IMG, _NOFRAMES) = _ids("a br dl img noframes")
_SPECIAL = frozenset({*_LEVELS, *_BLOCKS, *_UNREAD, *_LINKS_ONLY, _A, _BR, _DL, _IMG, _NOFRAMES})


class Reader:
    """Reads a body, leaving out the text of the nodes in `furniture` and any block that is just one of `signposts`."""

    def __init__(self, links: Links, site: str, furniture: set[int], signposts: set[str]) -> None:
        self.blocks: list[Block] = []
        self.images: dict[str, None] = {}
        self._links, self._site, self._furniture, self._signposts = links, site, furniture, signposts
        self._parts: list[str] = []  # all the text so far
        self._start = 0  # where in it the open block began
        self._inner: list[tuple[int, int, LexborNode]] = []  # the parts of that block that link within the site
        self._heading: LexborNode | None = None
        self._permalink = ""
        self._depth = 0

    def read(self, body: LexborNode) -> None:
        furniture, append, end_block = self._furniture, self._parts.append, self._end_block
        # For each open element: the node that follows it, and what to call on leaving.
        stack: list[tuple[LexborNode | None, Callable[[], None] | None]] = []
        node = body.first_child
        while node is not None or stack:
            if node is None:
                node, leave = stack.pop()
                if leave:
                    leave()
            elif node.mem_id in furniture:
                self._read_links(node)
                node = node.next
            elif (tag := node.tag_id) == _TEXT:
                append(node.text_content or "")
                node = node.next
            else:
                leave = None
                if tag in _BLOCKS:
                    end_block()
                    leave = end_block
                elif tag in _SPECIAL and not (leave := self._enter(node, tag)):
                    node = node.next
                    continue
                stack.append((node.next, leave))
                node = node.first_child
        end_block()

    def _enter(self, node: LexborNode, tag: int) -> Callable[[], Any] | None:
        """What to call when the element ends, or None if its children are not to be read."""
        if tag == _A:
            start, block = len(self._parts), len(self.blocks)
            return lambda: self._end_link(node, start, block)
        if tag in _LEVELS:
            self._end_block()
            if self._heading is not None:
                return self._end_block
            self._heading, self._permalink = node, ""
            return lambda: self._end_heading(node, _LEVELS[tag])
        if tag == _DL:
            self._nest(1)
            return lambda: self._nest(-1)
        if tag == _BR:
            self._parts.append(" ")
            if (after := node.next) is not None and after.tag_id == _BR:  # two of them part paragraphs
                self._end_block()
        elif tag == _IMG:
            if not (source := node.attrs.get("src") or "data:").startswith("data:") and (
                target := self._links.target(source)
            ):
                self.images[target[0]] = None
            if alt := node.attrs.get("alt"):
                self._parts.append(f" {alt} ")
        elif tag == _NOFRAMES:  # the parser leaves its markup as text
            if fallback := LexborHTMLParser(node.text()).body:
                self._read_links(fallback)
        elif tag in _LINKS_ONLY:
            self._read_links(node)
            self._parts.append(" ")
        return None

    def _nest(self, step: int) -> None:
        self._end_block()
        self._depth += step

    def _end_block(self) -> None:
        parts = self._parts
        if self._heading is not None:
            parts.append(" ")
        elif self._start < len(parts):
            text = "".join(parts[self._start :])
            if not text.isspace() and (text := tidy(text)) and text not in self._signposts:
                self.blocks.append(Block(text, 0, "", self._depth, self._place() if self._inner else 0))
                parts.append(" ")  # for a link that spans blocks
            self._start = len(parts)
            self._inner.clear()

    def _end_heading(self, node: LexborNode, level: int) -> None:
        self._heading = None
        count = len(self.blocks)
        self._signposts, signposts = set(), self._signposts
        self._end_block()
        self._signposts = signposts
        if len(self.blocks) == count or len((block := self.blocks[-1]).text) > MAX_HEADING:
            return
        if level == TERM and block.place and not (node.id or self._permalink or node.css_first("[id],a[name]")):
            return  # an entry in a table of contents defines nothing
        block.text = block.text.rstrip("¶ \u200b") or block.text
        block.level, block.anchor, block.place = level, node.id or self._permalink or anchor_of(node), 0

    def _end_link(self, node: LexborNode, start: int, block: int) -> None:
        attributes, parts = node.attributes, self._parts
        if (href := attributes.get("href")) is None:
            return
        text = tidy("".join(parts[start:]))
        if "#" in href and start >= self._start and self._is_permalink(text, start):
            del parts[start:]
            if href[0] == "#":
                self._permalink = self._permalink or unquote(href[1:])
            return
        if href[:1] == "#" or self._add(href, text, block if text else -1, attributes).startswith(self._site):
            self._inner.append((start, len(parts), node))
        if (after := node.next) is not None and after.tag_id == _A:  # a style sheet would part them
            parts.append(" ")

    def _is_permalink(self, text: str, start: int) -> bool:
        if PERMALINK.fullmatch(text):
            return True
        if self._heading is None or not "".join(self._parts[self._start : start]).strip():
            return False
        return text[:1].isalpha() and bool(PERMALINK_BESIDE_TITLE.fullmatch(text))

    def _add(self, href: str, text: str, block: int, attributes: dict[str, str | None]) -> str:
        rel = attributes.get("rel")
        text = text or tidy(attributes.get("aria-label") or attributes.get("title") or "")
        return self._links.add(href, text, block, bool(rel and _NOFOLLOW.search(rel)))

    def _read_links(self, root: LexborNode) -> None:
        """The links of a part whose text is not wanted."""
        if not root.is_element_node:
            return
        if root.tag_id in _BLOCKS:
            self._end_block()
        for node in root.css("a,area,frame,iframe,option"):
            attributes = node.attributes
            if href := attributes.get("href") or attributes.get("src"):
                if href[0] != "#":
                    text = tidy(node.text()) if node.tag_id == _A else tidy(attributes.get("alt") or "")
                    if not text and (image := node.css_first("img[alt]")):
                        text = tidy(image.attrs.get("alt") or "")
                    self._add(href, text, -1, attributes)
            elif _URL_LIKE.fullmatch(value := (attributes.get("value") or "").strip()):
                self._add(value, tidy(node.text()), -1, attributes)

    def _place(self) -> int:
        """What the open block would keep if its links changed from page to page, hashed; 0 if it is prose."""
        label, position = "", self._start
        for start, end, _ in self._inner:
            label, position = label + "".join(self._parts[position:start]), end
        if len(label := tidy(label + "".join(self._parts[position:]))) > MAX_LABEL:
            return 0
        path, node = ["".join(filter(str.isalnum, label))], self._inner[0][2].parent
        while node is not None and node.is_element_node and len(path) < 5:
            # Later classes tend to be states, such as "current".
            path.append(f"{node.tag}.{(node.attrs.get('class') or '').partition(' ')[0]}")
            node = node.parent
        return xxh32_intdigest(" ".join(path).encode()) | 1
