"""Where a link to a heading should point, wherever the page's author put the anchor."""

import re

from selectolax.lexbor import LexborNode

# Pilcrows, chains, the private-use glyphs of icon fonts, and the words that stand for them.
PERMALINK = re.compile(r"[\s¶§#🔗⚓∞↩\ufe0e\ufe0f\u200b\ue000-\uf8ff]*|\W*perma(?:nent )?link\b.*", re.IGNORECASE)
PERMALINK_BESIDE_TITLE = re.compile(r"\W*(?:(?:direct |copy )?link(?: to .*)?|anchor)?\W*", re.IGNORECASE)

_HEADINGS = {"h1", "h2", "h3", "h4", "h5", "h6", "dt"}
_MAX_LEAD = 40  # a wrapper may open with a label or a "source" link, and still be the heading's
_MAX_STEPS = 24


def anchor_of(heading: LexborNode) -> str:
    """The id on a heading, inside it, on an empty element just before it, or on a wrapper that it opens."""
    if found := _name_within(heading):
        return found
    node, lead = heading, 0
    for _ in range(_MAX_STEPS):
        if (before := node.prev) is not None:
            node = before
            if node.is_comment_node:
                continue
            lead += len(node.text().strip())
            if lead > _MAX_LEAD or (lead and any(inner.tag in _HEADINGS for inner in _elements(node))):
                break
            found = "" if lead else _name_within(node)
        elif (parent := node.parent) is not None and parent.tag != "body":
            found = _name(node := parent)
        else:
            break
        if found:
            return found
    return ""


def _elements(node: LexborNode) -> list[LexborNode]:
    return list(node.traverse()) if node.is_element_node else []


def _name_within(node: LexborNode) -> str:
    return _name(node) or next(filter(None, map(_name, _elements(node))), "")


def _name(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attrs.get("name")) or ""
