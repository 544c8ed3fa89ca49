"""Which of a page's blocks are written: its own, and of those perhaps one section."""

from itertools import takewhile
from urllib.parse import unquote

from pipelines.boilerplate.sections import ends
from pipelines.boilerplate.template import Template
from pipelines.extract.base import Unreadable
from pipelines.items.page import Page

LISTED = 20  # sections, in a message


def chosen_blocks(page: Page, template: Template, section: str) -> list[int]:
    """Their numbers. A section takes in those below it."""
    own = set(map(id, template.own_blocks(page)[0]))
    numbers, blocks = [number for number, block in enumerate(page.blocks) if id(block) in own], page.blocks
    if page.filetype not in ("html", "md") and not any(block.level == 5 for block in blocks):
        for block in blocks:  # "Page 2" and "Slide 2" have the lowest rank only so that they are no titles
            block.level = 2 if block.level == 6 else block.level
    if not section:
        return numbers
    headings, anchor = [number for number in numbers if blocks[number].level], section.removeprefix("#")
    found = [number for number in headings if blocks[number].anchor in (anchor, unquote(anchor))]
    found += [number for number in headings if blocks[number].text.casefold() == section.strip().casefold()]
    if not found:
        names = ", ".join((blocks[number].anchor or blocks[number].text)[:60] for number in headings[:LISTED])
        raise Unreadable("no_section", f"the page has no section {section[:100]!r}; it has {names or 'none'}")
    rest = numbers[numbers.index(found[0]) + 1 :]
    return [found[0], *takewhile(lambda number: not ends(blocks[found[0]], blocks[number]), rest)]
