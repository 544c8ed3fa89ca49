"""Blocks in their headings, lists, quotations, tables and fences."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from invindex.document import TERM
from pipelines.extract.base import Tree
from pipelines.extract.markdown.inline import as_paragraph, fence, line
from pipelines.extract.markdown.tables import holds_data, write_table

MAX_NESTING = 12  # lists and quotations

_SILENT = {"script", "style", "template", "svg", "textarea", "select"}
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-(?!none|default)([\w+#-]+)")


class Place(NamedTuple):
    """What a node stands in."""

    nesting: tuple[LexborNode, ...] = ()  # list items and quotations, outermost first
    whole: LexborNode | None = None  # a listing or a table, whose blocks are written as one
    cell: int = 0  # the `mem_id` of its cell in that table


def write_tree(tree: Tree, numbers: list[int]) -> str:
    """The blocks with these numbers."""
    return _Writer(tree).write(numbers)


class _Writer:
    def __init__(self, tree: Tree) -> None:
        self._tree, self._blocks = tree, tree.page.blocks
        self._places: dict[int, Place] = {}  # by `mem_id`
        self._indents: dict[int, str] = {}  # of the list items that have begun
        self._items = Counter[int]()  # in each list so far
        self._leaves: dict[int, list[LexborNode]] = {}  # the texts and images of each block
        starts, leaves = {node.mem_id: number for number, node in enumerate(tree.starts)}, list[LexborNode]()
        for node in self._walk(tree.root) if tree.root else ():
            if node.mem_id in starts:
                leaves = self._leaves[starts[node.mem_id]] = []
            if node.is_text_node or node.tag == "img":
                leaves.append(node)

    def write(self, numbers: list[int]) -> str:
        chosen, parts, last = set(numbers), [], Place()
        places = [self._place(node) for node in self._tree.starts]
        places += [Place()] * (len(self._blocks) - len(places))
        for _, group in groupby(range(len(places)), lambda n: whole.mem_id if (whole := places[n].whole) else -n):
            if chosen.isdisjoint(members := list(group)):
                continue
            if (whole := (place := places[members[0]]).whole) is None:
                text = self._paragraph(members[0])
            elif whole.tag == "pre":
                text = self._listing(whole)
            else:
                text = self._table(whole, {n: places[n].cell for n in self._in_table(whole, members, chosen)})
            if text:
                parts += ["\n" if self._next_item(last, place) else self._blank(last, place), self._nested(text, place)]
                last = place
        return "".join(parts).lstrip("\n") + "\n" * bool(parts)

    def _walk(self, root: LexborNode) -> Iterator[LexborNode]:
        """The nodes that were read, in order."""
        stack = [root.first_child]
        while stack:
            if (node := stack.pop()) is not None:
                stack.append(node.next)
                if node.mem_id not in self._tree.unread and node.tag not in _SILENT:
                    yield node
                    stack.append(node.first_child)

    def _place(self, start: LexborNode) -> Place:
        path: list[LexborNode] = []
        node: LexborNode | None = start
        while node is not None and node.mem_id not in self._places:
            path.append(node)
            node = node.parent
        place = Place() if node is None else self._places[node.mem_id]
        for node in reversed(path):
            if place.whole is not None:
                place = place._replace(cell=node.mem_id) if node.tag in ("td", "th") else place
            elif node.tag == "pre" or (node.tag == "table" and holds_data(node)):
                place = place._replace(whole=node)
            elif node.tag in ("li", "blockquote") and len(place.nesting) < MAX_NESTING:
                place = Place((*place.nesting, node))
            self._places[node.mem_id] = place
        return place

    def _line(self, number: int) -> str:
        block = self._blocks[number]
        return line(block.text, self._leaves.get(number, []), self._tree.base, plain=bool(block.level))

    def _paragraph(self, number: int) -> str:
        if (level := self._blocks[number].level) == TERM:
            return f"**{self._line(number)}**"
        if level:
            return "#" * level + " " + re.sub(r" (?=#+$)", r" \\", self._line(number))
        return as_paragraph(self._line(number))

    def _listing(self, pre: LexborNode) -> str:
        parts = [""]
        for node in self._walk(pre):
            if node.tag == "br" or (node.tag in ("div", "li", "p") and not parts[-1].endswith("\n")):
                parts.append("\n")
            elif text := node.text_content:
                parts.append(text)
        code = re.sub(r"[\0-\x08\x0b-\x1f\x7f]", "", "".join(parts)).strip("\n").rstrip()
        near = [pre.css_first("code"), pre, pre.parent, pre.parent and pre.parent.parent]
        language = _LANGUAGE.search(
            " ".join(node.attrs.get("class") or "" for node in near if node and node.is_element_node)
        )
        return f"{fence(code, 3)}{language[1] if language else ''}\n{code}\n{fence(code, 3)}"

    def _in_table(self, table: LexborNode, members: list[int], chosen: set[int]) -> list[int]:
        """Many pages may share a table's header or a "yes", which is no template where the table is the page's own."""
        own = table.css_first("th") or 2 * len(chosen.intersection(members)) >= len(members)
        return [number for number in members if number in chosen or (own and not self._blocks[number].place)]

    def _table(self, table: LexborNode, cells: dict[int, int]) -> str:
        """`cells` has each block's cell."""
        texts: dict[int, list[str]] = {}
        for number, cell in cells.items():
            texts.setdefault(cell, []).append(self._line(number))
        return "\n\n".join([*map(as_paragraph, texts.pop(0, [])), write_table(table, texts)])  # after its caption

    def _nested(self, text: str, place: Place) -> str:
        first = "".join(map(self._marker, place.nesting))
        head, *lines = text.split("\n")
        rest = self._prefix(place.nesting)
        return "\n".join([first + head, *(rest + line if line else rest.rstrip() for line in lines)])

    def _marker(self, node: LexborNode) -> str:
        """A list item has its bullet or number once, and is indented from then on."""
        if node.tag == "blockquote" or node.mem_id in self._indents:
            return self._prefix((node,))
        marker = "- "
        if (outer := node.parent) is not None and outer.tag == "ol":
            start = outer.attrs.get("start") or ""
            marker = f"{(int(start) if re.fullmatch('[0-9]{1,8}', start) else 1) + self._items[outer.mem_id]}. "
            self._items[outer.mem_id] += 1
        self._indents[node.mem_id] = " " * len(marker)
        return marker

    def _prefix(self, nesting: tuple[LexborNode, ...]) -> str:
        return "".join(self._indents.get(node.mem_id, "> ") for node in nesting)

    def _next_item(self, last: Place, place: Place) -> bool:
        """Whether it begins an item of a list that is under way, which needs no blank line."""
        if not (last.nesting and place.nesting) or last.whole or place.nesting[-1].mem_id in self._indents:
            return False
        items = (each.nesting[-1].tag == "li" for each in (last, place))
        return all(items) and _parent_id(last.nesting[0]) == _parent_id(place.nesting[0])

    def _blank(self, last: Place, place: Place) -> str:
        shared = tuple(a for a, b in zip(last.nesting, place.nesting, strict=False) if a.mem_id == b.mem_id)
        return f"\n{self._prefix(shared).rstrip()}\n"


def _parent_id(node: LexborNode) -> int:
    return node.parent.mem_id if node.parent is not None else 0
