"""Other ways in which the searched pages write what was typed: closed up, apart, with other accents, in a compound.

They are found in the lexicon when a query runs. At indexing, the result would depend on which pages had come first.
Each becomes one more pattern of the clause, and is worth less than what was typed.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from invindex.analysis.analyzer import Analyzer
from invindex.analysis.folding import close_up, unify
from invindex.analysis.languages import FIRST, recorded
from invindex.analysis.scanner import WORD
from invindex.query.parser import Clause, Pattern, Query, Token, pattern
from invindex.query.plan import plan, spellings
from invindex.search.census import Census
from invindex.search.messages import Relate, Titles

SAME_WEIGHT = 0.7  # another spelling
PART_WEIGHT = 0.4  # a compound for its part, or the parts for their compound
MOST_WORDS = 16  # of a query, that are given variants
MOST_COMPOUNDS = 40  # for a whole query: the commonest
CANDIDATES = 200  # longer words that are tried as compounds of one word: the shortest
FEW_PAGES = 10  # a word that more pages have is not also looked for apart
SHORTEST_PIECE, LONGEST_SPLIT = 3, 40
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
    if census.analyzers == [FIRST]:
        return query
    clauses = [replace(clause) for clause in query.clauses]
    words = [c for c in clauses if _is_free(c) and _is_one_word(c) and not census.is_stop(_first(c).word)][:MOST_WORDS]
    found = [
        *_joined(clauses, census, joined),
        *_related(clauses, words, census),
        *_split(words, census),
    ]
    if not found:
        return query
    census.look_up(token.word for variant in found for token in variant.pattern.words)
    rivals = Counter(id(variant.clause) for variant in found)
    for clause, other, typed in found:
        # A rare variant of a common word says no more than the word does.
        rarities = [sum(_rarity(census, token) for token in tokens) for tokens in (typed, other.words)]
        weight = other.weight * min(rarities[0] / rarities[1], 1)
        clause.patterns = [*clause.patterns, replace(other, weight=weight, variants=rivals[id(clause)])]
    return query._replace(clauses=clauses)


def _rarity(census: Census, token: Token) -> float:
    return math.log(1 + census.documents / (census.pages(token.word) + 0.5))


def _first(clause: Clause) -> Token:
    return clause.patterns[0].words[0]


def _is_free(clause: Clause) -> bool:
    """Whether it is neither quoted, signed nor a prefix."""
    return not clause.sign and any(not p.phrase and not p.prefix and p.weight == 1 for p in clause.patterns[:1])


def _is_one_word(clause: Clause) -> bool:
    return len(clause.patterns[0].words) == 1 and _first(clause).role == WORD


def _neighbours(clauses: list[Clause]) -> Iterator[tuple[str, tuple[Clause, ...]]]:
    for pair in pairwise(clauses[: MOST_WORDS + 1]):
        if all(_is_free(clause) and _is_one_word(clause) for clause in pair) and _first(pair[0]).word.isalpha():
            yield _first(pair[0]).word + _first(pair[1]).word, pair


def _joined(clauses: list[Clause], census: Census, joined: set[str]) -> Iterator[_Variant]:
    """`copperfield` for `copper field`, and `wifi` for `Wi-Fi`."""
    for word, pair in _neighbours(clauses) if joined else ():
        if word in joined and not census.is_stop(_first(pair[0]).word):
            other, typed = replace(pattern(word), extras=(), weight=SAME_WEIGHT), tuple(map(_first, pair))
            yield from (_Variant(clause, other, typed) for clause in pair if not census.is_stop(_first(clause).word))
    for clause in clauses[:MOST_WORDS]:
        if clause.patterns and len(typed := (found := clause.patterns[0]).words) > 1 and not found.prefix:
            word = "".join(token.word for token in typed)
            if close_up(clause.text.partition(":")[2 if found.field else 0].strip('"?!,.()').lower()) == word:
                whole = typed[0]._replace(spelling=word, word=word)
                yield _Variant(clause, replace(found, words=(whole,), extras=(), weight=SAME_WEIGHT), typed)


def _related(clauses: list[Clause], words: list[Clause], census: Census) -> Iterator[_Variant]:
    """`sécurité` for `securite`, which a stemmer cuts elsewhere; and `Reiseversicherung` for `Versicherung`."""
    if not any(analyzer.snowball for analyzer in census.analyzers):
        return
    typed = [clause for clause in clauses if clause.patterns and clause.patterns[0].weight == 1]
    tokens = [token for clause in typed for token in clause.patterns[0].words if token.role == WORD]
    asked = list(dict.fromkeys(t.word for t in tokens if not census.is_stop(t.word)))[:MOST_WORDS]
    relatives: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for reply in census.shards.ask(Relate(asked, census.filters, CANDIDATES if words else 0)).values():
        for name, lists in reply.items():
            for word, others in zip(asked, lists, strict=True):
                relatives[name][word].update(others)
    accented: dict[str, Counter[str]] = defaultdict(Counter)
    compounds: dict[str, Counter[str]] = defaultdict(Counter)
    for name, by_word in relatives.items():
        for word, others in by_word.items():
            accented[word].update({other: pages for other, pages in others.items() if unify(other) == unify(word)})
        if (analyzer := recorded(name)).links:
            for word, compound in _compounds(analyzer, by_word, Census(census.shards, census.filters, name)):
                compounds[word][compound] += by_word[word][compound]
    for clause in typed:
        found = clause.patterns[0]
        choices = [_commonest(accented[token.word]) or [token.word] for token in found.words]
        for spelled in zip(*choices, strict=False):
            if spelled != tuple(token.word for token in found.words):
                others_ = tuple(t._replace(spelling=w, word=w) for t, w in zip(found.words, spelled, strict=True))
                yield _Variant(clause, replace(found, words=others_, extras=(), weight=SAME_WEIGHT), found.words)
    for clause in words:
        for compound in _commonest(compounds[_first(clause).word])[: MOST_COMPOUNDS // len(words)]:
            yield _Variant(clause, replace(pattern(compound), weight=PART_WEIGHT), (_first(clause),))


def _commonest(words: Counter[str]) -> list[str]:
    return sorted(words, key=lambda word: (-words[word], word))


def _compounds(analyzer: Analyzer, longer: dict[str, Counter[str]], census: Census) -> list[tuple[str, str]]:
    """Each word with the longer ones that are made of it and of another word of the same language."""
    pairs = [
        (word, other, rest)
        for word, others in longer.items()
        for other in sorted(others, key=lambda other: (len(other), other))[:CANDIDATES]
        for head, tail in _pieces(other, analyzer.links)
        for part, rest in ((head, tail), (tail, head))
        if analyzer.identity(part) == analyzer.identity(word) and not analyzer.is_stop(rest)
    ]
    census.look_up(rest for _, _, rest in pairs)
    return list({(word, other) for word, other, rest in pairs if census.pages(rest)})


def _pieces(word: str, links: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Every way to read a word as two."""
    for cut in range(SHORTEST_PIECE, len(word) - SHORTEST_PIECE + 1 if len(word) <= LONGEST_SPLIT else 0):
        for link in ("", *links):
            if word.startswith(link, cut) and len(tail := word[cut + len(link) :]) >= SHORTEST_PIECE:
                yield word[:cut], tail


def _split(words: list[Clause], census: Census) -> Iterator[_Variant]:
    """`Thistle Down` for `thistledown`; and in a language of compounds, their parts anywhere in a page."""
    links = tuple({link for analyzer in census.analyzers for link in analyzer.links})
    rare = [c for c in words if _first(c).word.isalpha() and (links or census.pages(_first(c).word) < FEW_PAGES)]
    if not rare:
        return
    ways = [set(_pieces(_first(clause).word, links)) for clause in rare]
    for side in (1, 0):  # few tails are words, so few heads need be asked about
        used = census.look_up((), {pair[side] for pieces in ways for pair in pieces})
        ways = [{pair for pair in pieces if pair[side] in used} for pieces in ways]
    census.look_up(piece for pieces in ways for pair in pieces for piece in pair)
    for clause, pieces in zip(rare, ways, strict=True):
        # The likeliest has the commonest parts (Koehn and Knight, 2003).
        for pair in sorted(pieces, key=lambda pair: (-math.prod(map(census.pages, pair)), pair))[:TRIED_SPLITS]:
            if census.is_stop(pair[0]) or census.is_stop(pair[1]):
                continue
            other = replace(pattern(" ".join(pair)), phrase=not links, weight=PART_WEIGHT if links else SAME_WEIGHT)
            trial = Query([Clause(clause.text, [other])], census.filters)
            census.look_up(spellings(trial))
            planned = plan(trial, "all", census)
            if any(census.shards.ask(Titles(planned, census.counts(planned), 1)).values()):
                yield _Variant(clause, other, (_first(clause),))
                break
