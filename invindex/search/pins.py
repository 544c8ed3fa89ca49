"""Which page the operator wants first. A query has a pin if it has the pin's terms, in order, and no others."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from invindex.analysis.analyzer import Analyzer
from invindex.query.parser import Query, pattern
from invindex.search.locating import locate
from invindex.search.ranking import Ranking
from invindex.search.shardset import ShardSet


def apply_pin(
    shards: ShardSet, ranking: Ranking, pins: Mapping[str, str], readings: Sequence[Query], analyzers: list[Analyzer]
) -> None:
    """`readings` are the query as it was typed, and as it was corrected."""
    for query in readings:
        if url := _pinned_url(pins, query, analyzers):
            if (found := locate(shards, url, query.filters)) and found[1].passes:
                ranking.pin(*found)
            return


def _pinned_url(pins: Mapping[str, str], query: Query, analyzers: list[Analyzer]) -> str | None:
    """Filters and quotes aside, a query that uses an operator is another query."""
    if any(clause.sign or clause.text.endswith("*") for clause in query.clauses):
        return None
    words = _words(" ".join(clause.text for clause in query.clauses))
    for analyzer in analyzers:
        if rivals := _by_terms(tuple(pins), analyzer).get(_terms(words, analyzer)):
            return pins[rivals.get(words) or next(iter(rivals.values()))]
    return None


@lru_cache(64)
def _by_terms(pins: tuple[str, ...], analyzer: Analyzer) -> dict[tuple[int, ...], dict[tuple[str, ...], str]]:
    """Two pins may differ only in their endings. Then each has the query that is spelled as it is."""
    table: dict[tuple[int, ...], dict[tuple[str, ...], str]] = {}
    for pin in pins:
        if words := _words(pin):
            table.setdefault(_terms(words, analyzer), {})[words] = pin
    return table


def _words(text: str) -> tuple[str, ...]:
    """Exactly, so that `C` is not `C++`."""
    return tuple(token.word for token in pattern(text, True).words)


def _terms(words: tuple[str, ...], analyzer: Analyzer) -> tuple[int, ...]:
    return tuple(analyzer.term(word)[0] for word in words)
