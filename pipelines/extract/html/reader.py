"""One walk over a page's body gives its blocks of text, its links and its images.

Inline markup never splits a word, and a block boundary always does. The walk keeps its own stack, because sloppy
pages nest thousands of tags deep.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode
from xxhash import xxh32_intdigest

from invindex.document import TERM
from pipelines.extract.base import tidy
from pipelines.extract.html.anchors import PERMALINK, PERMALINK_BESIDE_TITLE, anchor_of
from pipelines.extract.html.decorations import (
    description,
    edit_link,
    is_footnote_mark,
    is_gutter,
    is_plea,
    line_numbers,
)
from pipelines.extract.links import Links
from pipelines.items.page import Block

MAX_HEADING = 1000  # longer than this, it is a tag left open
MAX_LABEL = 40  # the most text beside its links that a menu entry or a "Next:" bar has
MAX_MARK = 10  # characters in a footnote's mark
MIN_MENU, MAX_MENU = 3, 40  # links in a row
_SEPARATORS = " \n\t\xa0>»›/|:→-"


def _ids(names: str) -> list[int]:
    document = LexborHTMLParser("")
    return [document.create_node(name).tag_id for name in names.split()]


_TEXT = next(node.tag_id for node in LexborHTMLParser("a").root.traverse(True) if node.is_text_node)  # type: ignore[union-attr]
_LEVELS = dict(zip(_ids("h1 h2 h3 h4 h5 h6 dt"), (1, 2, 3, 4, 5, 6, TERM), strict=True))
_BLOCKS = frozenset(
    _ids(
        "address article aside blockquote button caption center dd details dialog dir div fieldset figcaption figure"
        " footer form header hgroup hr legend li listing main menu nav ol p plaintext section summary"
        " table td th tr ul xmp"
    )
)
_UNREAD = frozenset(_ids("script style template title textarea noembed rt rp annotation-xml"))
_LINKS_ONLY = frozenset(_ids("svg select datalist iframe frame area audio video canvas"))
_A, _BR, _DL, _IMG, _MATH, _NOFRAMES, _NOSCRIPT, _PRE = _ids("a br dl img math noframes noscript pre")
_SPECIAL = frozenset({*_LEVELS, *_UNREAD, *_LINKS_ONLY, _A, _BR, _DL, _IMG, _MATH, _NOFRAMES, _NOSCRIPT, _PRE})


class Reader:
    """Reads a body, less the text of the nodes in `unread` and any block that is just one of `signposts`."""

    def __init__(self, links: Links, site: str, unread: set[int], signposts: set[str], title: str) -> None:
        self.blocks: list[Block] = []
        self.nodes: list[LexborNode] = []  # for each block, a node in it
        self.linked = defaultdict[int, int](int)  # by block, the characters that are in links
        self.skipped: list[tuple[LexborNode, int]] = []  # the unread nodes that it met, with the same count
        self.images: dict[str, None] = {}
        self.links, self._site, self.unread, self._signposts = links, site, unread, signposts
        self._title = title
        self._parts: list[str] = []  # all the text so far
        self._open: LexborNode | None = None  # the node with which a block has begun
        self._start = 0  # where in the parts it began
        self._first_link = 0
        self._inner: list[tuple[int, int, LexborNode]] = []  # the parts of that block that link within the site
        self._heading: LexborNode | None = None
        self._permalink = ""
        self._depth = 0
        self._paths: dict[tuple[int, int], str] = {}

    def read(self, root: LexborNode) -> None:
        """What is inside an element, or else a text."""
        if root.tag_id in _UNREAD or root.tag_id in _LINKS_ONLY:
            return
        if (text := root.text_content) is not None:
            self._write(text, root)
        unread, parts, end_block = self.unread, self._parts, self._end_block
        # For each open element: the node that follows it, and what to call on leaving.
        stack: list[tuple[LexborNode | None, Callable[[], None] | None]] = [(None, end_block)]
        node = root.first_child
        while stack:
            while node is not None:
                tag, after = node.tag_id, node.next
                if node.mem_id in unread:
                    if tag in _BLOCKS:
                        end_block()
                    self._skip(node)
                elif tag == _TEXT:
                    # Between blocks there is mostly white space, which opens no block.
                    if text := node.text_content:
                        if self._open:
                            parts.append(text)
                        elif not text.isspace():
                            parts.append(text)
                            self._open = node
                elif tag in _BLOCKS:
                    if self._open:
                        end_block()
                    stack.append((after, end_block))
                    after = node.first_child
                elif tag not in _SPECIAL:
                    if after is not None:
                        stack.append((after, None))
                    after = node.first_child
                elif leave := self._enter(node, tag):
                    stack.append((after, leave))
                    after = node.first_child
                node = after
            node, leave = stack.pop()
            if leave:
                leave()

    def _enter(self, node: LexborNode, tag: int) -> Callable[[], None] | None:
        """What to call when the element ends, or None if its children are not to be read."""
        if tag == _A:
            return partial(self._end_link, node, len(self._parts), len(self.blocks))
        if tag in _LEVELS:
            self._end_block()
            if self._heading is not None:
                return self._end_block
            self._heading, self._permalink = node, ""
            return partial(self._end_heading, node, _LEVELS[tag])
        if tag == _DL:
            self._nest(1)
            return partial(self._nest, -1)
        if tag == _MATH:
            self.unread.update(source.mem_id for source in node.css("annotation"))
            return lambda: None
        if tag == _NOSCRIPT:
            self._end_block()
            if not is_plea(node):
                return self._end_block
            self._skip(node)
        elif tag == _PRE:
            self._end_block()
            text = node.text()
            numbers = {each.mem_id for each in line_numbers(node, text)}
            if node.mem_id in numbers:
                return None
            if numbers or node.css_first("a[href],br,div,li,button,script,style,[data-nosnippet]"):
                self.unread |= numbers
                return self._end_block
            self._write(text, node)  # highlighted code is thousands of spans, not worth walking
            self._end_block()
        elif tag == _BR:
            self._parts.append(" ")
            # Two of them part paragraphs, and one ends a menu.
            if ((after := node.next) is not None and after.tag_id == _BR) or self._is_menu():
                self._end_block()
        elif tag == _IMG:
            if (source := node.attrs.get("src")) and (target := self.links.target(source)):
                self.images[target[0]] = None
            if alt := node.attrs.get("alt"):
                self._write(f" {description(alt)} ", node)
        elif tag == _NOFRAMES:  # the parser leaves its markup as text
            if fallback := LexborHTMLParser(node.text()).body:
                self.links.add_within(fallback)
        elif tag in _LINKS_ONLY:
            self.links.add_within(node)
            self._parts.append(" ")
        return None

    def _skip(self, node: LexborNode) -> None:
        self.unread.add(node.mem_id)
        self.skipped.append((node, 0 if node.is_text_node else self.links.add_within(node)))

    def _write(self, text: str, node: LexborNode) -> None:
        self._parts.append(text)
        self._open = self._open or node

    def _nest(self, step: int) -> None:
        self._end_block()
        self._depth += step

    def _end_block(self) -> None:
        if not self._open:
            return
        if self._heading is not None:
            self._parts.append(" ")
        elif (
            (text := self._text())
            and text not in self._signposts
            and not (text[0] <= "9" and is_gutter(text, self._open))
        ):
            self._emit(Block(text, 0, "", self._depth, self._place() if self._inner else 0))
        else:
            self._emit(None)

    def _end_heading(self, node: LexborNode, level: int) -> None:
        self._heading, text = None, self._text().rstrip("¶ \u200b")
        # A term that only links elsewhere is an entry in a table of contents.
        entry = level == TERM and self._inner and not (node.id or self._permalink or node.css_first("[id],a[name]"))
        if not text or len(text) > MAX_HEADING or (entry and self._place()):
            self._end_block()
        else:
            self._emit(Block(text, level, node.id or anchor_of(node, self._permalink), self._depth))

    def _text(self) -> str:
        return tidy("".join(self._parts[self._start :]))

    def _emit(self, block: Block | None) -> None:
        if block is None or self._open is None:
            self.linked.pop(len(self.blocks), None)
            for link in self.links.found[self._first_link :]:
                link.block = link.block if link.block < len(self.blocks) else -1
        else:
            self.blocks.append(block)
            self.nodes.append(self._open)
        self._parts.append(" ")  # for a link that spans blocks
        self._open, self._inner = None, []
        self._start, self._first_link = len(self._parts), len(self.links.found)

    def _end_link(self, node: LexborNode, start: int, block: int) -> None:
        attributes, parts = node.attributes, self._parts
        if (href := attributes.get("href")) is None:
            return
        text, inline = tidy("".join(parts[start:])), start >= self._start
        if "#" in href and inline and self._is_permalink(text, start):
            parts[start:], text = [""] * (len(parts) - start), ""
            self._permalink = self._permalink or unquote(href.partition("#")[2])
        elif 0 < len(text) <= MAX_MARK and "#" in href and inline and is_footnote_mark(node, text):
            parts[start:], text = [" "] * (len(parts) - start), ""
        elif "edit" in href and inline and (edit := edit_link(node)):
            self.unread.update(each.mem_id for each in edit.traverse(include_text=True))  # the bracket that is to come
            opening = next((n for n in reversed(range(self._start, len(parts))) if "[" in parts[n]), start)
            parts[opening:], text = [" "] * (len(parts) - opening), ""
        if inline:
            self.linked[block] += len(text)
        else:  # a link around a whole teaser
            self.linked.update({number: len(self.blocks[number].text) for number in range(block, len(self.blocks))})
        block = block if text and (inline or block < len(self.blocks)) else -1
        link = None if href[:1] == "#" else self.links.add_element(href, attributes, text, block)
        if inline and text and (link.url.startswith(self._site) if link else href[:1] == "#"):
            self._inner.append((start, len(parts), node))
            if len(self._inner) >= MIN_MENU and _opens_prose(node.next) and self._is_menu():
                self._end_block()
        if (after := node.next) is not None and after.tag_id == _A:  # a style sheet would part them
            parts.append(" ")

    def _is_menu(self) -> bool:
        """Whether the open block is a row of links and nothing else. Old pages run one straight into their text."""
        if not MIN_MENU <= len(self._inner) <= MAX_MENU or self._heading is not None:
            return False
        ends = [self._start, *(end for _, end, _ in self._inner)]
        starts = [*(start for start, _, _ in self._inner), len(self._parts)]
        return not any("".join(self._parts[a:b]).strip(_SEPARATORS) for a, b in zip(ends, starts, strict=True))

    def _is_permalink(self, text: str, start: int) -> bool:
        if PERMALINK.fullmatch(text):
            return True
        named = self._heading is not None and PERMALINK_BESIDE_TITLE.fullmatch(text)
        return bool(named and any(self._parts[n].strip() for n in range(self._start, start)))

    def _place(self) -> int:
        """What the open block would keep if its links changed from page to page, hashed; 0 if it is prose."""
        parts, label, position = self._parts, "", self._start
        for start, end, _ in self._inner:
            label, position = label + "".join(parts[position:start]), end
        last = "".join(parts[position:]).strip(_SEPARATORS)
        if last not in self._title:  # breadcrumbs end in the page's own name
            label += last
        if label and len(label := tidy(label)) > MAX_LABEL:
            return 0
        path = self._path(self._inner[0][2])
        return xxh32_intdigest(f"{''.join(filter(str.isalnum, label))} {path}".encode()) | 1

    def _path(self, node: LexborNode, levels: int = 4) -> str:
        """The tags around a node, each with its first class: later ones tend to be states, such as "current"."""
        if not levels or (parent := node.parent) is None:
            return ""
        if (path := self._paths.get(key := (parent.mem_id, levels))) is None:
            if not parent.is_element_node:
                return ""
            name = parent.attrs.sget("class").partition(" ")[0]
            path = self._paths[key] = f" {parent.tag}.{name}{self._path(parent, levels - 1)}"
        return path


def _opens_prose(node: LexborNode | None) -> bool:
    return node is not None and len((node.text_content or "").strip(_SEPARATORS)) > MAX_LABEL
