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
    if permalink and (wrapper := heading.parent) is not None and wrapper.id == permalink:
        return permalink  # the usual case, found without a search
    nearest = ""
    for name in filter(None, _names_near(heading)):
        if name == permalink or not permalink:
            return name
        nearest = nearest or name
    return nearest


def _names_near(heading: LexborNode) -> Iterator[str]:
    """On the heading, inside it, on empty elements just before it, and on the wrappers that it opens."""
    yield from map(_name, heading.traverse())
    node, lead = heading, 0
    for _ in range(_MAX_STEPS):
        if (before := node.prev) is not None:
            node, names = before, []
            for inner in node.traverse(include_text=True):
                if text := inner.text_content:
                    lead += len(text.strip())
                elif inner.tag in _HEADINGS:
                    return
                else:
                    names.append(_name(inner))
                if lead > _MAX_LEAD:
                    return
            if not lead:
                yield from names
        elif (parent := node.parent) is not None and parent.tag != "body":
            yield _name(node := parent)
        else:
            return


def _name(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attrs.get("name")) or ""
