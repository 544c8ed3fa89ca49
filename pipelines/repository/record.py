"""What the repository knows of a URL, and a change to that."""

import time
from array import array
from collections.abc import Mapping
from enum import StrEnum

import zstandard
from msgspec import Struct, msgpack
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from pipelines.boilerplate.template import block_hashes
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import doc_id


class Verdict(StrEnum):
    PAGE = "page"  # indexed, unless it is an alias of another
    NOINDEX = "noindex"  # only its links count
    REDIRECT = "redirect"
    REMOVED = "removed"


class Record(Struct, array_like=True):
    id: int
    url: str
    verdict: Verdict
    fetched: float
    target: int = 0  # where it redirects, or its canonical link
    title: str = ""
    fingerprint: int = 0  # of the body's bytes
    digest: int = 0  # of all that the index would hold
    fields: dict[str, str] = {}
    size: int = 0  # bytes stored
    # The repository fills in the rest.
    representative: int = 0  # the page that stands for this one in results
    aliases: list[str] = []  # the URLs that this one stands for, best first
    logged: int = 0  # the number of its last change

    @property
    def indexed(self) -> bool:
        return self.verdict == Verdict.PAGE and self.representative == self.id


class Change(Struct, array_like=True):
    """A URL's new state, encoded as it will be stored."""

    record: Record
    targets: bytes = b""  # the docIDs that it links to
    anchors: bytes = b""  # the text of each of those links
    hashes: bytes = b""  # of its blocks
    page: bytes = b""
    response: bytes = b""

    @classmethod
    def of_page(
        cls,
        page: Page,
        fetched: Fetched | None = None,
        *,
        index: bool = True,
        canonical: int = 0,
        fields: Mapping[str, str] | None = None,
    ) -> "Change":
        """`fetched` is None for a page that was given as text."""
        hashes, page = block_hashes(page), replace(page, hashes=b"")
        record = Record(doc_id(page.url), page.url, Verdict.NOINDEX, time.time(), title=page.title)
        links = [] if page.nofollow else [link for link in page.links if not link.nofollow]
        change = cls(record, array("Q", [link.id for link in links]).tobytes(), compress([link.text for link in links]))
        if index and not page.noindex and not page.listing:
            # Servers stamp every answer with a new date, so that alone is no change.
            content = msgpack.encode(replace(page, url="", links=[], images=[], canonical="", date=None))
            record.verdict, record.target, record.fields = Verdict.PAGE, canonical, dict(fields or {})
            record.fingerprint = xxh3_64_intdigest(fetched.body if fetched else content)
            record.digest = xxh3_64_intdigest(content + msgpack.encode(record.fields, order="sorted"))
            change.hashes, change.response = hashes, compress(fetched) if fetched else b""
        elif not page.listing:
            page = replace(page, blocks=[], description="", links=[replace(link, block=-1) for link in page.links])
        if page.listing:
            change.targets = change.anchors = b""  # a sitemap's links are no votes
        change.page = compress(page)
        record.size = len(change.page) + len(change.response) + len(change.targets) + len(change.anchors)
        return change

    @classmethod
    def of_redirect(cls, url: str, target: str) -> "Change":
        return cls(Record(doc_id(url), url, Verdict.REDIRECT, time.time(), doc_id(target)))

    @classmethod
    def of_removal(cls, url: str) -> "Change":
        return cls(Record(doc_id(url), url, Verdict.REMOVED, time.time()))


_COMPRESSOR = zstandard.ZstdCompressor(level=1, write_checksum=True)  # for one thread at a time


def compress(value: object) -> bytes:
    return _COMPRESSOR.compress(msgpack.encode(value))
