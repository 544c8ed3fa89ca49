"""Other ways in which the searched pages write what was typed: closed up, apart, with other accents, in a compound.

They are found in the lexicon when a query runs. At indexing, the result would depend on which pages had come first.
Each becomes one more pattern of its clause, and is worth less than what was typed.
"""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from invindex.analysis.folding import close_up, lower, unify
from invindex.analysis.languages import FIRST
from invindex.analysis.scanner import WORD
from invindex.query.parser import Clause, Pattern, Query, Token, pattern
from invindex.query.plan import plan, spellings
from invindex.search.census import Census
from invindex.search.messages import Titles
from invindex.search.relatives import Relatives, pieces

SAME_WEIGHT = 0.7  # another spelling
PART_WEIGHT = 0.4  # a compound for its part, the parts for their compound, or a derived word
MOST_WORDS = 16  # of a query, that are given variants
MOST_COMPOUNDS = 40  # for a whole query: the commonest
MOST_DERIVED = 2  # for each word
FEW_PAGES = 10  # a word that more pages have is not also looked for apart, unless it may be a compound
TRIED_SPLITS = 3


class _Variant(NamedTuple):
    clause: Clause
    pattern: Pattern
    typed: tuple[Token, ...]  # what it stands for


def closed_up(query: Query) -> list[str]:
    """The words that neighbours in a query would make."""
    return [word for word, _ in _neighbours(query.clauses)]


def vary(query: Query, census: Census, joined: set[str]) -> Query:
    """The query with its variants. `joined` are those of `closed_up` that some page has."""
    if FIRST in census.analyzers:
        return query
    clauses = [replace(clause) for clause in query.clauses]
    typed = [c for c in clauses if c.patterns and c.patterns[0].weight == 1 and not _is_stop(c, census)][:MOST_WORDS]
    words = list(filter(_is_free_word, typed))
    found = [*_joined(clauses, census, joined), *_unhyphenated(typed, census), *_apart(words, census)]
    if any(analyzer.snowball for analyzer in census.analyzers):
        asked = [token.word for clause in typed for token in clause.patterns[0].words if token.role == WORD]
        relatives = Relatives(census, asked[:MOST_WORDS])
        found += (*_accented(typed, relatives), *_longer(words, relatives))
    if not found:
        return query
    census.look_up(token.word for variant in found for token in variant.pattern.words)
    rivals = Counter(id(variant.clause) for variant in found)
    for clause, other, tokens in found:
        # A rare variant of a common word says no more than what was typed.
        weight = other.weight * min(_rarity(census, tokens) / _rarity(census, other.words), len(tokens))
        clause.patterns = [*clause.patterns, replace(other, extras=(), weight=weight, variants=rivals[id(clause)])]
    return query._replace(clauses=clauses)


def _rarity(census: Census, tokens: tuple[Token, ...]) -> float:
    return sum(math.log(2 + census.documents / (census.pages(token.word) + 0.5)) for token in tokens)


def _first(clause: Clause) -> Token:
    return clause.patterns[0].words[0]


def _is_free_word(clause: Clause) -> bool:
    """Whether it is one word that is neither quoted, signed nor only begun."""
    if clause.sign or not clause.patterns:
        return False
    found = clause.patterns[0]
    return len(found.words) == 1 == found.weight and found.words[0].role == WORD and not (found.phrase or found.prefix)


def _is_stop(clause: Clause, census: Census) -> bool:
    return _is_free_word(clause) and census.is_stop(_first(clause).word)


def _neighbours(clauses: list[Clause]) -> Iterator[tuple[str, tuple[Clause, Clause]]]:
    for left, right in pairwise(clauses[:MOST_WORDS]):
        if _is_free_word(left) and _is_free_word(right) and _first(left).word.isalpha():
            yield _first(left).word + _first(right).word, (left, right)


def _spelled(found: Pattern, words: tuple[str, ...]) -> Pattern:
    tokens = [token._replace(spelling=word, word=word) for token, word in zip(found.words, words, strict=False)]
    return replace(found, words=tuple(tokens), weight=SAME_WEIGHT)


def _joined(clauses: list[Clause], census: Census, joined: set[str]) -> Iterator[_Variant]:
    """`copperfield` for `copper field`. If pages have it apart too, it counts as much as it is the usual way."""
    for word, pair in _neighbours(clauses) if joined else ():
        if word in joined and not _is_stop(pair[0], census):
            other, typed = _spelled(pair[0].patterns[0], (word,)), tuple(map(_first, pair))
            if _occurs(replace(pattern(" ".join(token.word for token in typed)), phrase=True), census):
                census.look_up([word])
                closed, apart = census.pages(word), min(census.pages(token.word) for token in typed)
                other.weight *= closed / (closed + apart)
            yield from (_Variant(clause, other, typed) for clause in pair if not _is_stop(clause, census))


def _unhyphenated(clauses: list[Clause], census: Census) -> Iterator[_Variant]:
    """`wifi` for `Wi-Fi`, and `dont` for `don't`. Pages have the other way round already."""
    for clause in clauses:
        if len((found := clause.patterns[0]).words) > 1 and not found.prefix:
            word = "".join(token.word for token in found.words)
            written = lower(clause.text.rpartition(":")[2]).strip('"?!,.()')
            if close_up(written) == word and not census.is_listed(unify(written)):
                yield _Variant(clause, _spelled(found, (word,)), found.words)


def _accented(clauses: list[Clause], relatives: Relatives) -> Iterator[_Variant]:
    """`sécurité` for `securite`, which a stemmer cuts elsewhere."""
    for clause in clauses:
        found = clause.patterns[0]
        choices = [relatives.accented(token.word) for token in found.words]
        for n in range(max(map(len, choices))):
            words = [some[n] if n < len(some) else t.word for some, t in zip(choices, found.words, strict=True)]
            yield _Variant(clause, _spelled(found, tuple(words)), found.words)


def _longer(words: list[Clause], relatives: Relatives) -> Iterator[_Variant]:
    """`Reiseversicherung` for `Versicherung`. A derived word is a guess, so it only adds to the score of a match."""
    for clause in words:
        word, typed = _first(clause).word, clause.patterns[0].words
        for compound in relatives.compounds(word)[: MOST_COMPOUNDS // len(words)]:
            yield _Variant(clause, replace(pattern(compound), weight=PART_WEIGHT), typed)
        for derived in relatives.derived(word)[:MOST_DERIVED]:
            yield _Variant(clause, replace(pattern(derived), weight=PART_WEIGHT, matches=False), typed)


def _apart(words: list[Clause], census: Census) -> Iterator[_Variant]:
    """`Thistle Down` for `thistledown`; and in a language of compounds, their parts anywhere in a page."""
    if rare := [clause for clause in words if census.pages(_first(clause).word) < FEW_PAGES]:
        yield from _split(rare, census, ())
    for analyzer in census.analyzers:
        if analyzer.links:
            yield from _split(words, Census(census.shards, census.filters, analyzer.name), analyzer.links)


def _split(words: list[Clause], census: Census, links: tuple[str, ...]) -> Iterator[_Variant]:
    ways = [set(pieces(word, links) if (word := _first(clause).word).isalpha() else ()) for clause in words]
    for side in (1, 0):  # few tails are words, so few heads need be asked about
        if not (asked := {pair[side] for pairs in ways for pair in pairs}):
            return
        if links:  # the parts of a compound inflect
            census.look_up(asked)
            used = set(filter(census.pages, asked))
        else:  # those of a name do not, so no stemmer need be loaded
            used = census.look_up((), asked)
        ways = [{pair for pair in pairs if pair[side] in used and not census.is_listed(pair[side])} for pairs in ways]
    census.look_up(piece for pairs in ways for pair in pairs for piece in pair)
    for clause, pairs in zip(words, ways, strict=True):
        # The likeliest has the commonest parts (Koehn and Knight, 2003).
        for pair in sorted(pairs, key=lambda pair: (-math.prod(map(census.pages, pair)), pair))[:TRIED_SPLITS]:
            other = replace(pattern(" ".join(pair)), phrase=not links, weight=PART_WEIGHT if links else SAME_WEIGHT)
            if _occurs(other, census):
                yield _Variant(clause, other, clause.patterns[0].words)
                break


def _occurs(found: Pattern, census: Census) -> bool:
    census.look_up(spellings(query := Query([Clause("", [found])], census.filters)))
    planned = plan(query, "all", census)
    return any(census.shards.ask(Titles(planned, census.counts(planned), 1)).values())
