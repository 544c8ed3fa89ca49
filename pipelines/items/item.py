"""A page on its way through the item pipelines. What they change is kept apart from what was parsed."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Annotated, Any, get_type_hints

from msgspec import Meta, Struct, ValidationError, convert, msgpack, to_builtins
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from invindex import InputError
from invindex.analysis.languages import analyzer_named
from invindex.document import INDEXED_FIELDS
from pipelines.items.page import Block, Fetched, Page
from pipelines.items.urls import resolve

EDITABLE = ("title", "description", "blocks", "lang", "date")  # of the page itself

TYPES = get_type_hints(Page) | {"date": Annotated[int, Meta(gt=-(1 << 40), lt=1 << 40)] | None}


class Analysis(Struct, frozen=True, array_like=True, omit_defaults=True):
    """How a page's words become hits."""

    analyzer: str = ""  # by default, that of its language
    fields: tuple[str, ...] = INDEXED_FIELDS  # those that get hits

    def checked(self) -> "Analysis":
        """The indexer must never meet one that it cannot obey."""
        for name in set(self.fields).difference(INDEXED_FIELDS):
            raise ValueError(f"{name!r} is not one of the fields {', '.join(INDEXED_FIELDS)}")
        try:
            return Analysis(self.analyzer and analyzer_named(self.analyzer).name, tuple(self.fields))
        except InputError as error:
            raise ValueError(str(error)) from None


@dataclass(init=False)
class PageItem:
    """Feed exports see only the three fields that are declared here, unless they ask for others by name."""

    url: str
    title: str
    outcome: str  # indexed or noindex, until a pipeline finds it duplicate or unchanged

    def __init__(
        self,
        page: Page,
        fetched: Fetched | None = None,
        *,
        index: bool = True,
        canonical: int = 0,
        fields: Mapping[str, str] | None = None,
    ) -> None:
        """`fetched` is None for a page that was given as text."""
        self.page, self.fetched, self.canonical = page, fetched, canonical
        self.url, self.title, self.description, self.lang = page.url, page.title, page.description, page.lang
        self.date: int | datetime | None = page.date
        self.fields = dict(fields or {})
        self.outcome = "indexed" if index and not page.noindex and not page.listing else "noindex"
        # Firkin's own pipelines fill in the rest.
        self.fingerprint = 0
        self.seen = False  # another URL has that fingerprint
        self.analysis: Analysis | None = None
        self.logged: int | None = None  # where the repository's log stood once it was durable

    @cached_property
    def blocks(self) -> list[Block]:
        """Copied on first use, so that a crawl which edits nothing pays nothing."""
        return list(map(copy, self.page.blocks))

    @property
    def text(self) -> str:
        """A block on each line. Setting it gives up the headings."""
        return "\n".join([block.text for block in self.blocks])

    @text.setter
    def text(self, text: str) -> None:
        self.blocks = [Block(line) for line in map(str.strip, text.splitlines()) if line]

    def edits(self) -> dict[str, Any]:
        """What differs from the parsed page, checked: a value of the wrong type must never reach the repository."""
        edits = {}
        for name in ("url", *EDITABLE):
            if name in vars(self) and (value := getattr(self, name)) != getattr(self.page, name):
                if isinstance(value, datetime):
                    value = int(value.replace(tzinfo=value.tzinfo or UTC).timestamp())
                try:
                    edits[name] = convert(to_builtins(value), TYPES[name])
                except (ValidationError, TypeError) as error:
                    raise ValueError(f"an item's {name} cannot be stored: {error}") from None
        if "url" in edits and not resolve(edits["url"]):
            raise ValueError(f"an item's url must be an http, https or ftp URL, not {edits['url']!r}")
        return edits


def content(page: Page) -> bytes:
    """What a page reads as, wherever and whenever it was found."""
    undated = replace(page, date=None, published=None, date_from_server=False)
    return msgpack.encode(replace(undated, url="", links=[], images=[], canonical="", clutter=[], hashes=b""))


def fingerprint(page: Page, fetched: Fetched | None, edits: Mapping[str, object] | None = None) -> int:
    """Copies have the same bytes, and were edited alike but for their URLs."""
    edits = {name: value for name, value in (edits or {}).items() if name != "url"}
    body = fetched.body if fetched else content(page)
    if not body and page.title:  # a document that is known only by its name is no copy of another
        body = page.url.encode()
    return xxh3_64_intdigest(body + msgpack.encode(edits) if edits else body)
