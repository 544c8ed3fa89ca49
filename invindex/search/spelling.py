"""Help with what was typed, from the index's own words: finish prefixes and repair typos."""

import re
from collections.abc import Sequence

from rapidfuzz.distance import OSA

from invindex.analysis.analyzer import STOP_WORDS
from invindex.analysis.languages import ENGLISH
from invindex.analysis.scanner import WORD
from invindex.query.parser import Filter, Query, parse
from invindex.query.plan import Counts, Plan, add_synonyms, complete, prefixes
from invindex.search.messages import Complete, Describe, Resemble
from invindex.search.shardset import ShardSet

COMPLETIONS = 250  # the commonest words that a prefix stands for
MOST_PREFIXES = 8
MOST_REPAIRS = 4
SHORTEST_REPAIRED = 4


def understand(
    shards: ShardSet, text: str, syntax: bool, sites: tuple[Filter, ...], synonyms: Sequence[Sequence[str]]
) -> Query:
    """Parse a query, and expand its prefixes and synonyms."""
    fields = {name for reply in shards.ask(Describe()).values() for name in reply.fields} if ":" in text else ()
    query = parse(text, syntax, fields)
    if sites:
        query = query._replace(filters=query.filters + sites)
    if synonyms:
        add_synonyms(query, synonyms)
    if "*" in text:
        begun = list(dict.fromkeys(prefixes(query)))
        words = {prefix: [prefix] for prefix in begun[MOST_PREFIXES:]}
        for prefix in begun[:MOST_PREFIXES]:
            words[prefix] = completions(shards, Complete(prefix, query.filters, COMPLETIONS, False))
        complete(query, words)
    return query


def repair(shards: ShardSet, text: str, query: Query, planned: Plan, counts: Counts) -> str | None:
    """The text with each unknown word replaced by the nearest known one, or None if there is nothing to mend."""
    known = {
        ENGLISH.term(term.spelling)[0]
        for n, term in enumerate(planned.terms)
        if any(counts.frequencies[2 * n : 2 * n + 2])
    }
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
        if near := shards.tally(Resemble(word, query.filters)):
            # People seldom get the first letter wrong.
            best = min(near, key=lambda other: (OSA.distance(word, other), other[0] != word[0], -near[other], other))
            mended = re.sub(rf"(?<![^\W_]){re.escape(spelling)}(?![^\W_])", best, mended)
    return None if mended == text else mended


def completions(shards: ShardSet, request: Complete) -> list[str]:
    counts = shards.tally(request)
    return sorted(counts, key=lambda word: (-counts[word], word))[: request.limit]
