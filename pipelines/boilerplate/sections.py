"""From a page's blocks to a document's sections. A heading runs to the next one; a term, to the end of its list."""

from collections.abc import Iterable

from invindex.document import TERM, Section
from pipelines.items.page import Block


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
        while path and _ends(path[-1][0], block):
            path.pop()
            left = True
        outer, anchor = path[-1] if path else (None, "")
        # Within a definition, a term with no anchor is a label, such as "Returns".
        label = block.level == TERM and not block.anchor and outer and outer.level == TERM and outer.anchor
        if block.level and not label:
            # Lacking its own, the nearest place to send a reader. A "Note" box may have its section's rank.
            anchor = block.anchor or (anchor if block.level == TERM else latest)
            latest = latest if block.level == TERM else anchor
            path.append((block, anchor))
            parts.append((Section(block.text, "", anchor, block.level), lines := []))
            continue
        if left:
            parts.append((Section("", "", anchor, outer.level if outer else 1), lines := []))
        lines.append(block.text)
    for section, text in parts:
        section.text = "\n".join(text)
    return "\n".join(lead), [section for section, _ in parts]


def _ends(opener: Block, block: Block) -> bool:
    if block.depth < opener.depth:
        return True
    if opener.level == TERM:
        return block.level == TERM and block.depth == opener.depth
    return 0 < block.level <= opener.level and block.depth == opener.depth
