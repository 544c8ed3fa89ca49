"""What the routes ask of a searcher. Each runs on one snapshot, usually in a search process."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self, TypeAlias

from msgspec import json

from invindex import Document, InputError, Results, Searcher, VectorProgress
from invindex.request import SearchRequest
from invindex.results import Passages
from invindex.search.messages import Request, encode

if TYPE_CHECKING:
    from api.search.cluster import Cluster

Reader: TypeAlias = "Searcher | Cluster"


class NoPageError(InputError):
    """No indexed page has the docID."""


class NoCopyError(InputError):
    """The page forbids a stored copy."""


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
        return cls(found.total, outcome(found))


def search(searcher: Reader, request: SearchRequest) -> Results:
    return searcher.answer(request)


def search_as_json(searcher: Reader, request: SearchRequest) -> tuple[bytes, Tally]:
    return json.encode(found := search(searcher, request)), Tally.of(found)


def outcome(found: Results | Passages) -> str:
    return "partial" if found.partial else "none" if not found.total else "corrected" if found.corrected else "found"


def stats(searcher: Reader) -> Stats:
    documents, sites, vectors = searcher.documents, searcher.sites(), searcher.vector_progress()
    return Stats(documents, sites, [] if isinstance(searcher, Searcher) else searcher.missing, vectors)


def shard_reply(searcher: Searcher, request: Request) -> bytes:
    return encode(searcher.ask(request))


def stored_page(searcher: Reader, doc_id: str) -> Document:
    page = searcher.document(int(doc_id, 16)) if re.fullmatch("[0-9a-fA-F]{16}", doc_id) else None
    if page is None:
        raise NoPageError("no indexed page has this docID, which is the 16 hexadecimal digits of a result's id")
    if not (page.archive and page.snippet):
        raise NoCopyError("this page asks search engines not to show a copy of it")
    return page
