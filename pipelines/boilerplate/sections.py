"""From a page's blocks to a document's sections. A heading runs to the next one; a term, to the end of its list."""

from collections.abc import Iterable

from invindex.document import TERM, Section
from pipelines.items.page import Block

MAX_TITLE = 200  # characters; the rest of a longer heading is its section's first text
MAX_ANCHOR = 300  # a longer one cannot be cut, so it is not used


def sections(blocks: Iterable[Block]) -> tuple[str, list[Section]]:
    """The text before the first heading, and the sections after it."""
    lead: list[str] = []
    lines = lead
    parts: list[tuple[Section, list[str]]] = []
    path: list[tuple[Block, str]] = []  # the open headings and terms, outermost first, each with its anchor
    latest = ""  # the anchor of the last heading
    for block in blocks:
        if not block.level and (not path or block.depth >= path[-1][0].depth):
            lines.append(block.text)
            continue
        left = False
        while path and ends(path[-1][0], block):
            path.pop()
            left = True
        outer, anchor = path[-1] if path else (None, "")
        # Within a definition, a term with no anchor is a label, such as "Returns".
        label = block.level == TERM and not block.anchor and outer and outer.level == TERM and outer.anchor
        if block.level and not label:
            # Lacking its own, the nearest place to send a reader. A "Note" box may have its section's rank.
            own = block.anchor if len(block.anchor) <= MAX_ANCHOR else ""
            anchor = own or (anchor if block.level == TERM else latest)
            latest = latest if block.level == TERM else anchor
            path.append((block, anchor))
            title, *lines = _divided(block.text)
            parts.append((Section(title, "", anchor, block.level), lines))
            continue
        if left:
            parts.append((Section("", "", anchor, outer.level if outer else 1), lines := []))
        lines.append(block.text)
    for section, text in parts:
        section.text = "\n".join(text)
    return "\n".join(lead), [section for section, _ in parts]


def _divided(heading: str) -> list[str]:
    if len(heading) <= MAX_TITLE:
        return [heading]
    end = max(heading.rfind(" ", MAX_TITLE // 2, MAX_TITLE + 1), 0) or MAX_TITLE
    return [heading[:end], heading[end:].lstrip()]


def ends(opener: Block, block: Block) -> bool:
    """Whether a block is past the section that a heading or a term opened."""
    if block.depth < opener.depth:
        return True
    if opener.level == TERM:
        return block.level == TERM and block.depth == opener.depth
    return 0 < block.level <= opener.level and block.depth == opener.depth
