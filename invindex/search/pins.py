"""Which page the operator wants first. A query has a pin if it has the pin's terms, in order, and no others."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from invindex.analysis.analyzer import Analyzer
from invindex.query.parser import Query, pattern


def pinned_url(pins: Mapping[str, str], query: Query, analyzers: Iterable[Analyzer]) -> str | None:
    """Filters and quotes aside, a query that uses an operator is another query."""
    forms = [form for clause in query.clauses for form in clause.patterns]
    if any(clause.sign for clause in query.clauses) or len(forms) > len(query.clauses):
        return None
    words = tuple(token.word for clause in query.clauses for token in pattern(clause.text, True).words)
    for analyzer in analyzers:
        if rivals := _by_terms(tuple(pins), analyzer).get(_terms(words, analyzer)):
            return pins[rivals.get(words) or next(iter(rivals.values()))]
    return None


@lru_cache(64)
def _by_terms(pins: tuple[str, ...], analyzer: Analyzer) -> dict[tuple[int, ...], dict[tuple[str, ...], str]]:
    """Two pins may differ only in their endings. Then each has the query that is spelled as it is."""
    table: dict[tuple[int, ...], dict[tuple[str, ...], str]] = {}
    for pin in pins:
        if words := tuple(token.word for token in pattern(pin, True).words):
            table.setdefault(_terms(words, analyzer), {})[words] = pin
    return table


def _terms(words: tuple[str, ...], analyzer: Analyzer) -> tuple[int, ...]:
    return tuple(analyzer.term(word)[0] for word in words)
