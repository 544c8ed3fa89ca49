"""One plan run on one snapshot: the arrays that the kernels of both stages take, and what they give back."""

import math
import threading
from functools import cached_property, lru_cache
from itertools import chain, filterfalse, pairwise
from typing import Any, NamedTuple

import numpy as np

from invindex import analysis, frequencies, retrieve, signals
from invindex.analysis import STOP_WORDS
from invindex.anchors import ANCHOR_TEXTS
from invindex.conditions import CONDITION, READER
from invindex.heap import WINNER
from invindex.kernel import Array
from invindex.messages import Counts
from invindex.plan import ANYWHERE, PART_WEIGHT, Plan
from invindex.postings import BODY, CURSOR
from invindex.snapshot import Snapshot
from invindex.window import SCRATCH, STATE

STOP_WEIGHT = 0.15  # in the second stage
MOST_PLACES = 1 << 19  # hits in one document that proximity looks at


class _Plain(NamedTuple):
    """The arrays for a query of plain words."""

    terms: Array
    numbers: Array
    counts: Array
    winners: memoryview  # columns of the heap, which are quicker to read so than as arrays
    scores: memoryview
    arguments: tuple[Any, ...]  # of `retrieve.best`, from `numbers` on


class _Scratch(threading.local):
    """Arrays that are needed only while a kernel runs. Making them anew would cost as much as a small search."""

    def __init__(self) -> None:
        self.cursor, self.places = np.empty(1, CURSOR), np.empty((2, MOST_PLACES), np.int64)
        self._window = np.zeros(1, SCRATCH)
        self.retrieval, self.words = lru_cache(32)(self._retrieval), lru_cache(32)(self._words)

    def _retrieval(self, terms: int, conditions: int) -> tuple[Array, Array, Array, Array, Array]:
        cursors, checkers = np.empty((2, 2 * terms), CURSOR)
        return np.empty(terms, STATE), cursors, checkers, np.empty(conditions, READER), self._window

    def _words(self, count: int, every: bool, sources: int, k: int) -> _Plain:
        conditions = np.array([(n * every, 0, n, n, ANYWHERE, BODY) for n in range(count)], CONDITION)
        found, heap = (np.empty((sources, count), np.int64), np.empty(2 * count, np.int64)), np.empty(k, WINNER)
        rest = *found, np.ones(count), conditions, False, heap, np.empty(0, np.int64), *self._retrieval(count, count)
        return _Plain(np.empty(count, np.int64), *found, heap["number"].data, heap["score"].data, rest)


_scratch = _Scratch()


@lru_cache(maxsize=1 << 15)
def _word_id(word: str) -> int:
    return analysis.term(word)[1]


def best_for_words(snapshot: Snapshot, words: list[str], every: bool, k: int) -> list[tuple[int, float]]:
    """The numbers and scores that `Matching.best` gives for plain lower-case words, which need no plan."""
    ids = set(map(_word_id, filterfalse(STOP_WORDS.__contains__, words))) or set(map(_word_id, words))
    sources = snapshot.sources
    terms, numbers, counts, winners, scores, rest = _scratch.words(len(ids), every, len(sources), k)
    terms[:] = [*ids]
    frequencies.locate(sources, terms, numbers, counts)
    if len(snapshot.dead):
        frequencies.discount(sources, numbers, snapshot.live, snapshot.dead, _scratch.cursor, counts)
    found, _ = retrieve.best(
        sources, snapshot.lengths, snapshot.keys, *snapshot.factors(()), snapshot.documents, snapshot.length, *rest
    )
    return list(zip(winners[:found], scores))  # noqa: B905 (a keyword slows it)


def locate(snapshot: Snapshot, terms: list[int] | Array) -> tuple[Array, Array]:
    """Each term's number in each source, and the lengths of its lists."""
    numbers, counts = np.empty((len(snapshot.sources), len(terms)), np.int64), np.zeros(2 * len(terms), np.int64)
    frequencies.locate(snapshot.sources, np.array(terms, np.int64), numbers, counts)
    return numbers, counts


def count(snapshot: Snapshot, terms: list[int] | Array, allowed: Array | None = None) -> Array:
    """Each term's two frequencies, among the live documents or the allowed ones."""
    numbers, counts = locate(snapshot, terms)
    live, dead = (snapshot.live, snapshot.dead) if allowed is None else (allowed, np.flatnonzero(allowed == 0))
    if len(dead):
        frequencies.discount(snapshot.sources, numbers, live, dead, _scratch.cursor, counts)
    return counts


def count_words(snapshot: Snapshot, words: list[str], allowed: Array) -> dict[str, int]:
    """Those that the allowed documents use. A lexicon remembers deleted ones, so only hitlists can say."""
    terms, forms = np.array([analysis.term(word)[1:] for word in words], np.int64).reshape(-1, 2).T.copy()
    counts = np.zeros(len(words), np.int64)
    frequencies.count_forms(snapshot.sources, locate(snapshot, terms)[0], forms, allowed, _scratch.cursor, counts)
    return {word: count for word, count in zip(words, counts.tolist(), strict=True) if count}


class Matching:
    """Without `counts`, the snapshot is the whole collection."""

    def __init__(self, snapshot: Snapshot, plan: Plan, counts: Counts | None = None) -> None:
        self.snapshot, self.plan = snapshot, plan
        terms = [term.id for term in plan.terms]
        self._counts = counts or Counts(snapshot.documents, snapshot.length, count(snapshot, terms).tolist())
        self._numbers, self._frequencies = locate(snapshot, terms)
        self._frequencies[:] = self._counts.frequencies  # raises if they do not fit, which a kernel would not notice

    def best(self, k: int, counted: int = 0, factors: Array | None = None) -> tuple[Array, Array]:
        """The top `k` as WINNER rows, best first; and the first `counted` matches."""
        snapshot, plan, counts = self.snapshot, self.plan, self._counts
        scaling = snapshot.factors(plan.filters) if factors is None else (factors, True, float(factors.max()))
        heap, matches = np.empty(k or 1, WINNER), np.empty(counted, np.int64)
        conditions = np.array([*chain.from_iterable(plan.conditions)], np.int64)
        winners, matched = retrieve.best(
            snapshot.sources, snapshot.lengths, snapshot.keys, *scaling, counts.documents, counts.length,
            self._numbers, self._frequencies, np.array([term.weight for term in plan.terms], np.float64),
            conditions.view(CONDITION), plan.phrase, heap, matches,
            *_scratch.retrieval(len(plan.terms), len(plan.conditions)),
        )  # fmt: skip
        return heap[:winners], matches[:matched]

    def measure(self, documents: Array) -> tuple[Array, Array]:
        """A row of SIGNALS and a FOCUS for each document."""
        weights, (runs, positions), order = self.weights, self.snapshot.longest, documents.argsort()
        terms = [
            (w, t.form, t.case, t.word, t.weight > PART_WEIGHT, 0, 0)
            for w, t in zip(weights, self.plan.terms, strict=False)
        ]
        rows, foci = np.zeros((len(documents), len(signals.SIGNALS))), np.zeros(len(documents), signals.FOCUS)
        signals.measure(
            self.snapshot.sources, self._numbers, np.array(terms, signals.TERM),
            np.array(self._pairs(weights), signals.PAIR), documents[order], np.empty(2 * len(terms), CURSOR),
            np.empty(max(runs, ANCHOR_TEXTS), signals.TALLY), np.empty(positions // signals.STRIDE + 1),
            _scratch.places, rows, foci,
        )  # fmt: skip
        back = order.argsort()
        return rows[back], foci[back]

    @cached_property
    def weights(self) -> list[float]:
        """The worth of each term that the second stage looks at."""
        documents, counts = self._counts.documents, self._frequencies.tolist()
        return [
            (term.weight or STOP_WEIGHT) * math.log((documents + 1) / (frequency + 0.5)) if frequency else 0.0
            for term, frequency in zip(
                self.plan.terms[: min(self.plan.scoring, signals.MOST_TERMS)],
                map(max, counts[::2], counts[1::2]),
                strict=False,
            )
        ]

    def _pairs(self, weights: list[float]) -> list[tuple[int, int, int, float, float]]:
        """Neighbours in the query, and neighbours but for the stop words between them."""
        typed = [(n, term) for n, term in enumerate(self.plan.sequence) if term < len(weights)]
        content = [(n, term) for n, term in typed if self.plan.terms[term].weight]
        pairs = {(a, b, m - n) for words in (typed, content) for (n, a), (m, b) in pairwise(words)}
        return [
            (a, b, distance, min(weights[a], weights[b]), (weights[a] + weights[b]) / 2)
            for a, b, distance in sorted(pairs)[: 2 * len(weights)]
        ]


def missing(plan: Plan, found: int) -> list[str]:
    """What was typed and is not among the terms whose bits are set."""
    found |= -1 << signals.MOST_TERMS
    return [text for text, patterns in plan.wanted if not any(all(found >> t & 1 for t in p) for p in patterns)]
