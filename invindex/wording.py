"""Help with what was typed, from the index's own words: finish prefixes, repair typos, suggest queries."""

import re
from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz.distance import OSA

from invindex.analysis import STOP_WORDS, fold
from invindex.messages import Complete, Counts, Describe, Resemble, Titles
from invindex.panel import Panel
from invindex.plan import Plan, add_synonyms, complete, plan, prefixes
from invindex.postings import TITLE
from invindex.query import Clause, Filter, Query, parse, pattern
from invindex.scanner import WORD

COMPLETIONS = 250  # the commonest words that a prefix stands for
MOST_PREFIXES = 8
MOST_REPAIRS = 4
SHORTEST_REPAIRED = 4


def understand(
    panel: Panel, text: str, syntax: bool, sites: tuple[Filter, ...], synonyms: Sequence[Sequence[str]]
) -> Query:
    """Parse a query, and expand its prefixes and synonyms."""
    fields = {name for reply in panel.ask(Describe()).values() for name in reply.fields} if ":" in text else ()
    query = parse(text, syntax, fields)
    if sites:
        query = query._replace(filters=query.filters + sites)
    if synonyms:
        add_synonyms(query, synonyms)
    if "*" in text:
        begun = list(dict.fromkeys(prefixes(query)))
        words = {prefix: [prefix] for prefix in begun[MOST_PREFIXES:]}
        for prefix in begun[:MOST_PREFIXES]:
            words[prefix] = _completions(panel, Complete(prefix, query.filters, COMPLETIONS, False))
        complete(query, words)
    return query


def repair(panel: Panel, text: str, query: Query, planned: Plan, counts: Counts) -> str | None:
    """The text with each unknown word replaced by the nearest known one, or None if there is nothing to mend."""
    known = {term.id for n, term in enumerate(planned.terms) if any(counts.frequencies[2 * n : 2 * n + 2])}
    unknown = {
        token.spelling: token.word
        for clause in query.clauses
        if not clause.sign and not any(found.weight != 1 for found in clause.patterns)
        for found in clause.patterns
        for token in found.words
        if token.id not in known and token.role == WORD and not found.phrase
        if token.word.isalpha() and len(token.word) >= SHORTEST_REPAIRED and token.word not in STOP_WORDS
    }
    mended = text
    for spelling, word in list(unknown.items())[:MOST_REPAIRS]:
        if near := panel.tally(Resemble(word, query.filters)):
            # People seldom get the first letter wrong.
            best = min(near, key=lambda other: (OSA.distance(word, other), other[0] != word[0], -near[other], other))
            mended = re.sub(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", best, mended)
    return None if mended == text else mended


def suggest(panel: Panel, text: str, sites: tuple[Filter, ...], limit: int) -> list[str]:
    """Ways to finish the last word, and then titles that have all the words."""
    chunks = text.split()
    if not chunks or not (tokens := pattern(chunks[-1]).words):
        return []
    head = "".join(chunk + " " for chunk in chunks[:-1])
    finished, last = text[-1].isspace(), fold(chunks[-1])
    earlier = parse(head, syntax=False).clauses
    context = plan(Query(earlier, sites), "all") if earlier else None
    words = [] if finished else _completions(panel, Complete(last, sites, limit, not last.isalnum(), context))
    if not words and not finished and last != tokens[-1].word and last.endswith(tokens[-1].word):  # path.jo, +conf
        endings = _completions(panel, Complete(tokens[-1].word, sites, limit, False, context))
        words = [last.removesuffix(tokens[-1].word) + ending for ending in endings]
    clauses = [Clause(chunk, [replace(pattern(chunk), field=TITLE)], "+") for chunk in chunks if pattern(chunk).words]
    clauses[-1].patterns += [replace(pattern(word), field=TITLE) for word in words if pattern(word).words]
    titled = plan(Query(clauses, sites), "all")
    titles: dict[str, float] = {}
    for reply in panel.ask(Titles(titled, panel.count(titled), limit)).values():
        titles |= {title: max(score, titles.get(title, 0)) for title, score in reply.items()}
    best = sorted(titles, key=lambda title: (-titles[title], title))
    kept = max(limit - len(best), (limit + 1) // 2)
    suggestions: dict[str, str] = {}
    for suggestion in [head + word for word in words[:kept]] + best + [head + word for word in words[kept:]]:
        suggestions.setdefault(fold(suggestion), suggestion)
    return list(suggestions.values())[:limit]


def _completions(panel: Panel, request: Complete) -> list[str]:
    counts = panel.tally(request)
    return sorted(counts, key=lambda word: (-counts[word], word))[: request.limit]
