"""What the routes ask of a searcher. Each runs off the event loop, on one snapshot."""

import re
from typing import Any, TypeAlias

from fastapi import HTTPException

from api.cluster import Cluster
from invindex import Document, Results, Searcher

Reader: TypeAlias = Searcher | Cluster

LAST_WORD = re.compile(r"(?:^|\s)([^\W\d][\w.]*[^\W\d])\Z")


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


def missing_shards(searcher: Reader) -> list[int]:
    return searcher.missing if isinstance(searcher, Cluster) else []


def stored_page(searcher: Reader, doc_id: str) -> Document:
    page = searcher.document(int(doc_id, 16)) if re.fullmatch("[0-9a-fA-F]{16}", doc_id) else None
    if page is None:
        raise HTTPException(404, "no indexed page has this docID, which is the 16 hexadecimal digits of a result's id")
    if not (page.archive and page.snippet):
        raise HTTPException(403, "this page asks search engines not to show a copy of it")
    return page
