"""Score a searcher on judged queries: MRR@10, and nDCG@10 (Järvelin and Kekäläinen, 2002)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from msgspec import Struct

from invindex.analysis.urls import UrlParts
from invindex.errors import InputError

if TYPE_CHECKING:
    from invindex.search.federation import Federation

DEPTH = 10


class Judged(Struct):
    """A query and its right answers: URLs, or paths from `/`. A mapping gives each a grade; a list gives them all 1."""

    query: str
    relevant: Sequence[str] | Mapping[str, float]
    site: str = ""


@dataclass(frozen=True)
class Outcome:
    query: str
    rank: int | None  # of the first right result, from 1
    ndcg: float
    first: str | None  # the URL that came first


@dataclass(frozen=True)
class Evaluation:
    mrr: float
    ndcg: float
    outcomes: list[Outcome]


def evaluate(searcher: "Federation", judged: Iterable[Judged], **options: Any) -> Evaluation:
    """`options` are those of `search`."""
    outcomes = [_outcome(searcher, row, options) for row in judged]
    if not outcomes:
        raise InputError("there are no judged queries")
    mrr = fmean(1 / outcome.rank if outcome.rank else 0 for outcome in outcomes)
    return Evaluation(mrr, fmean(outcome.ndcg for outcome in outcomes), outcomes)


def _outcome(searcher: "Federation", judged: Judged, options: dict[str, Any]) -> Outcome:
    graded = judged.relevant if isinstance(judged.relevant, Mapping) else dict.fromkeys(judged.relevant, 1.0)
    grades = {_page(url): grade for url, grade in graded.items() if grade > 0}
    ideal = _dcg(sorted(grades.values(), reverse=True))
    results = searcher.search(judged.query, **{"site": judged.site, **options, "limit": DEPTH}).results
    pages = [_page(result.url) for result in results]
    gains = [grades.pop(page, 0) or grades.pop(page._replace(host=""), 0) for page in pages]  # each counts once
    rank = next((n for n, gain in enumerate(gains, 1) if gain), None)
    return Outcome(judged.query, rank, _dcg(gains) / ideal if ideal else 0.0, results[0].url if results else None)


def _page(url: str) -> UrlParts:
    place = UrlParts.of(url)
    return place._replace(path=unquote(place.path).removesuffix("index.html") or "/")


def _dcg(gains: list[float]) -> float:
    return sum(gain / math.log2(n + 2) for n, gain in enumerate(gains[:DEPTH]))
