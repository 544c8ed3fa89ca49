"""Where a link to a heading should point, wherever the page's author put the anchor."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

# Pilcrows, chains, the private-use glyphs of icon fonts, and the words that stand for them.
PERMALINK = re.compile(r"[\s¶§#🔗⚓∞↩\ufe0e\ufe0f\u200b\ue000-\uf8ff]*|\W*perma(?:nent )?link\b.*", re.IGNORECASE)
PERMALINK_BESIDE_TITLE = re.compile(r"(?:direct |copy )?link(?: to .*)?|anchor", re.IGNORECASE)

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "dt"}
_MAX_LEAD = 40  # a wrapper may open with a label or a "source" link, and still be the heading's
_MAX_STEPS = 24


def anchor_of(heading: LexborNode, permalink: str) -> str:
    """The nearest anchor, unless the heading's permalink names another that is near."""
    nearest = ""
    for name in filter(None, _names_near(heading)):
        if name == permalink or not permalink:
            return name
        nearest = nearest or name
    return nearest


def _names_near(heading: LexborNode) -> Iterator[str]:
    """On the heading, inside it, on empty elements just before it, and on the wrappers that it opens."""
    yield _name(heading)
    yield from map(_name, _elements(heading))
    node, lead = heading, 0
    for _ in range(_MAX_STEPS):
        if (before := node.prev) is not None:
            node = before
            lead += 0 if node.is_comment_node else len(node.text().strip())
            if not lead:
                yield from map(_name, _elements(node))
            elif lead > _MAX_LEAD or any(inner.tag in _HEADINGS for inner in _elements(node)):
                return
        elif (parent := node.parent) is not None and parent.tag != "body":
            yield _name(node := parent)
        else:
            return


def _elements(node: LexborNode) -> Iterator[LexborNode]:
    return node.traverse() if node.is_element_node else iter(())


def _name(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attrs.get("name")) or ""
