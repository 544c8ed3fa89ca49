"""When a page appeared and when it last changed: by its metadata, then its byline, then its URL."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile

from pipelines.items.dates import WRITTEN, YEAR, real_date
from pipelines.items.page import Block, Page

# Names in its metadata, in order of preference.
_MODIFIED = (
    *("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified", "dc.date.modified"),
    *("last-modified", "lastmod", "revised", "updated"),
)
_PUBLISHED = (
    *("article:published_time", "datepublished", "og:published_time", "dcterms.issued", "dc.date.issued"),
    *("citation_publication_date", "citation_date", "pubdate", "publishdate", "publish-date", "publish_date"),
    *("dcterms.date", "dc.date", "date", "dcterms.created", "dc.date.created", "datecreated", "published", "time"),
)
MAX_BYLINE = 150  # characters
NEAR = 6  # blocks after the headline, or at the end of the page

_CHANGED = re.compile(
    r"(?:\b(?:updated?|modifi|revised|edited|changed|aktualisiert|geändert|mise? à jour|actualiza|atualiza|aggiorna"
    r"|bijgewerkt|gewijzigd|обновлен)|更新)[^\d]{0,20}$",
    re.IGNORECASE,
)
_APPEARED = re.compile(r"\b(?:publi|pubblic|posted|written|veröffentlicht|gepubliceerd|опублик)|^by |发布|公開", re.I)
_IN_URL = re.compile(r"[/_-]((?:19|20)\d\d)([/_-]?)(\d\d|[a-z]{3})\2(\d\d?)(?=[/_.-]|$)")


def set_dates(page: Page, said: Mapping[str, str]) -> None:
    """`said` is its metadata, under names in lower case."""
    modified, published = (
        next(filter(None, (real_date(said[name], page.lang) for name in names if name in said)), None)
        for names in (_MODIFIED, _PUBLISHED)
    )
    if published is None:
        for changed, date in _bylines(page):
            if not changed:
                published = published or date
            else:
                modified = modified or date
    page.published = published or _in_url(page.url)
    page.date = max(filter(None, (modified, page.published)), default=None)


def _bylines(page: Page) -> Iterator[tuple[bool, int]]:
    """The dates in short lines by the headline, or in a footer, and whether each is of a change."""
    blocks = page.blocks
    headline = next((number for number, block in enumerate(blocks[:100]) if block.level == 1), None)
    if headline is None:
        headline = next((number for number, block in enumerate(blocks[:NEAR]) if block.level), -1)
    after = takewhile(lambda block: not block.level, blocks[headline + 1 : headline + 1 + NEAR])
    before = blocks[max(headline - 1, 0) : max(headline, 0)]
    for block, plain in [*((each, True) for each in after), *((each, False) for each in before + blocks[-NEAR:])]:
        if len(block.text) <= MAX_BYLINE and YEAR.search(block.text):
            yield from _dates_in(block, plain, page.lang)


def _dates_in(block: Block, plain: bool, lang: str) -> Iterator[tuple[bool, int]]:
    """A date needs a word that says what it is, unless a `plain` one will do and the line is no sentence."""
    rest = WRITTEN.sub("", block.text)
    plain = plain and len(rest.split()) <= 8 and not block.text.endswith((".", "。"))
    for match in WRITTEN.finditer(block.text):
        changed = bool(_CHANGED.search(before := block.text[: match.start()]))
        if (changed or plain or _APPEARED.search(before)) and (date := real_date(match["day"], lang)):
            yield changed, date


def _in_url(url: str) -> int | None:
    match = _IN_URL.search(url.partition("?")[0], url.find("/", 8))
    return real_date(f"{match[1]}-{match[3]}-{match[4]:0>2}") if match else None
