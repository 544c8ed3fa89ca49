"""What the routes ask of a searcher. Each runs on one snapshot, usually in a search process."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

from msgspec import json

from invindex import Document, InputError, Results, Searcher
from invindex.search.messages import Request, encode

if TYPE_CHECKING:
    from api.search.cluster import Cluster

Reader: TypeAlias = "Searcher | Cluster"

LAST_WORD = re.compile(r"(?:^|\s)([^\W\d][\w.]*[^\W\d])\Z")


class NoPageError(InputError):
    """No indexed page has the docID."""


class NoCopyError(InputError):
    """The page forbids a stored copy."""


@dataclass
class Stats:
    documents: int
    sites: dict[str, int]
    missing_shards: list[int]  # whose pages are not counted


def search(searcher: Reader, q: str, *, complete: bool = False, **options: Any) -> Results:
    """With `complete`, a last word that the index cannot use is read as half typed, before it is read as a typo."""
    found = searcher.search(q, **options)
    last = complete and options.get("correct", True) and LAST_WORD.search(q[-200:])
    if not last or _used(last[1].lower(), found):
        return found
    start = q[: -len(last[1])]
    for suggestion in searcher.suggest(last[1], site=options.get("site", ())):
        word = suggestion.split()[0]
        if word.lower().startswith(last[1].lower()):
            completed = searcher.search(start + word, **options)
            if word.lower() != last[1].lower() and _used(word.lower(), completed):
                completed.query, completed.corrected = q, completed.corrected or completed.query
                completed.took_ms += found.took_ms
                return completed
            break
    return found


def _used(word: str, found: Results) -> bool:
    kept = (found.corrected or found.query).lower().split()[-1] == word
    return kept and found.total > 0 and word not in map(str.lower, found.dropped)


def search_as_json(searcher: Reader, **options: Any) -> tuple[bytes, str]:
    return json.encode(found := search(searcher, **options)), outcome(found)


def outcome(found: Results) -> str:
    return "partial" if found.partial else "none" if not found.total else "corrected" if found.corrected else "found"


def stats(searcher: Reader) -> Stats:
    return Stats(searcher.documents, searcher.sites(), [] if isinstance(searcher, Searcher) else searcher.missing)


def shard_reply(searcher: Searcher, request: Request) -> bytes:
    return encode(searcher.ask(request))


def stored_page(searcher: Reader, doc_id: str) -> Document:
    page = searcher.document(int(doc_id, 16)) if re.fullmatch("[0-9a-fA-F]{16}", doc_id) else None
    if page is None:
        raise NoPageError("no indexed page has this docID, which is the 16 hexadecimal digits of a result's id")
    if not (page.archive and page.snippet):
        raise NoCopyError("this page asks search engines not to show a copy of it")
    return page
