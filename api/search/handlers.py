"""What the routes ask of a searcher. Each runs on one snapshot, usually in a search process."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

from msgspec import json

from invindex import Document, FirkinError, Results, Searcher, VectorProgress
from invindex.request import PassageRequest, SearchRequest
from invindex.results import Passages
from invindex.search.messages import Located, Request, encode
from pipelines.items.urls import url_key
from pipelines.markdown import NoCopyError, NoPageError

if TYPE_CHECKING:
    from api.search.cluster import Cluster

Reader: TypeAlias = "Searcher | Cluster"

NO_PAGE = "no indexed page has this docID, which is the 16 hexadecimal digits of a result's id"


@dataclass
class Stats:
    documents: int
    sites: dict[str, int]
    missing_shards: list[int]  # whose pages are not counted
    vectors: VectorProgress | None  # None with no model


class Tally(NamedTuple):
    """What the metrics and the query log take from a search."""

    total: int
    outcome: str

    @classmethod
    def of(cls, found: Results | Passages) -> Self:
        whole = "none" if not found.total else "corrected" if found.corrected else "found"
        return cls(found.total, "partial" if found.partial else whole)


def search_as_json(searcher: Reader, request: SearchRequest) -> tuple[bytes, Tally]:
    return json.encode(found := searcher.answer(request)), Tally.of(found)


def passages(searcher: Reader, request: PassageRequest) -> tuple[Passages, Tally]:
    return (found := searcher.passages(request)), Tally.of(found)


def page_at(searcher: Reader, url: str) -> Located:
    if page := searcher.locate(url_key(url.strip())) or searcher.locate(url.strip()):
        return page
    if not isinstance(searcher, Searcher) and searcher.missing:
        raise FirkinError("this page may be on a shard that does not answer")
    raise NoPageError("no indexed page has this URL; only stored pages can be read")


def pin_warnings(searcher: Reader) -> list[str]:
    return [
        f"the pin for “{query}” does nothing, because {url} is not indexed; `firkin why` tells why"
        for query, url in searcher.unindexed_pins().items()
    ]


def stats(searcher: Reader) -> Stats:
    documents, sites, vectors = searcher.documents, searcher.sites(), searcher.vector_progress()
    return Stats(documents, sites, [] if isinstance(searcher, Searcher) else searcher.missing, vectors)


def shard_reply(searcher: Searcher, request: Request) -> bytes:
    return encode(searcher.ask(request))


def key_of(doc_id: str) -> int:
    if not re.fullmatch("[0-9a-fA-F]{16}", doc_id):
        raise NoPageError(NO_PAGE)
    return int(doc_id, 16)


def stored_page(searcher: Reader, doc_id: str) -> Document:
    if (page := searcher.document(key_of(doc_id))) is None:
        raise NoPageError(NO_PAGE)
    if not (page.archive and page.snippet):
        raise NoCopyError("this page asks search engines not to show a copy of it")
    return page
