"""A page as a tree of the elements that hold its blocks, each with how much text it has and what it is called."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from selectolax.lexbor import LexborNode

from pipelines.extract.html.reader import Reader

PARAGRAPH = 60  # characters outside links, at which a block is prose

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TAXONOMY = re.compile(r"(?<!\S)(?:tag|category)-\S+")  # these name a post's subject
_INLINE = frozenset(["a", "b", "code", "em", "font", "i", "small", "span", "strong", "sub", "sup", "tt", "u"])
_OWN_IDS = frozenset(["h1", "h2", "h3", "h4", "h5", "h6", "dt", "section", "tr"])  # theirs come from their own words


@dataclass(eq=False, slots=True)
class Part:
    """An element, or else one block."""

    parent: "Part | None"
    tag: str
    words: frozenset[str]  # of its class and id
    first: int  # the numbers of its blocks
    last: int
    size: int = 0  # characters in all
    linked: int = 0  # those in links
    prose: int = 0  # those in paragraphs
    listed: int = 0  # those in code, tables and lists, outside links
    children: list["Part"] = field(default_factory=list)

    def holds(self, block: int) -> bool:
        return self.first <= block <= self.last

    @property
    def plain(self) -> int:
        return self.size - self.linked

    @property
    def linking(self) -> bool:
        """It has more links than running text does, as teasers have."""
        return 5 * self.linked > self.size

    @property
    def mostly_links(self) -> bool:
        return 2 * self.linked > self.size or self.linked > 2 * self.prose + self.size // 4

    def path(self) -> list["Part"]:
        """From itself up to the root."""
        path = [self]
        while parent := path[-1].parent:
            path.append(parent)
        return path


def parts(reader: Reader) -> list[Part]:
    """In the order of the page, so the root is first."""
    found = [Part(None, "", frozenset(), 0, 0)]
    elements: dict[int, Part] = {}

    def add(parent: Part, tag: str, names: frozenset[str], number: int) -> Part:
        found.append(part := Part(parent, tag, names, number, number))
        parent.children.append(part)
        return part

    for number, (block, node) in enumerate(zip(reader.blocks, reader.nodes, strict=True)):
        unseen, outer = [], node.parent
        while outer is not None and outer.tag != "body" and outer.mem_id not in elements:
            unseen.append(outer)
            outer = outer.parent
        part = elements.get(outer.mem_id, found[0]) if outer is not None else found[0]
        for element in reversed(unseen):
            part = elements[element.mem_id] = add(part, element.tag or "", _words_of(element), number)
        leaf = add(part, "", frozenset(), number)
        leaf.size, leaf.linked = len(block.text), min(reader.linked.get(number, 0), len(block.text))
        if not block.level and (plain := leaf.size - leaf.linked) >= max(PARAGRAPH, leaf.linked):
            leaf.prose = plain
    for part in reversed(found):
        if part.tag in ("pre", "table", "dl", "ul", "ol"):
            part.listed = part.plain
        if whole := part.parent:
            whole.listed += part.listed
            whole.last, whole.size = max(whole.last, part.last), whole.size + part.size
            whole.linked, whole.prose = whole.linked + part.linked, whole.prose + part.prose
    return found


def _words_of(element: LexborNode) -> frozenset[str]:
    """An inline element may hold only the start of a block, so it says nothing of the rest."""
    if (tag := element.tag) in _INLINE:
        return frozenset()
    attributes = element.attributes
    classes = attributes.get("class") or ""
    id = "" if tag in _OWN_IDS or "sect" in classes else attributes.get("id") or ""
    return words(f"{classes[:300]} {id[:100]} {'aside' * (tag == 'aside')}")


@lru_cache(4096)
def words(names: str) -> frozenset[str]:
    """In lower case, however the names join them."""
    return frozenset(word.lower() for word in _WORD.findall(_TAXONOMY.sub("", names)))
