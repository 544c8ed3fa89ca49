"""One plan run on one snapshot: the arrays that the kernels of both stages take, and what they give back."""

import math
import threading
from functools import cached_property, lru_cache
from itertools import chain, pairwise
from typing import Any

import numpy as np

from invindex import analysis, frequencies, retrieve, signals
from invindex.analysis import STOP_WORDS
from invindex.build import ANCHOR_TEXTS
from invindex.conditions import CONDITION, READER
from invindex.heap import WINNER
from invindex.kernel import Array
from invindex.messages import Counts
from invindex.plan import ANYWHERE, PART_WEIGHT, Plan
from invindex.postings import BODY, CURSOR
from invindex.snapshot import Snapshot

STOP_WEIGHT = 0.15  # in the second stage
MOST_PLACES = 1 << 19  # hits in one document that proximity looks at


class _Scratch(threading.local):
    """Arrays that are needed only while a kernel runs. Making them anew would cost as much as a small search."""

    def __init__(self) -> None:
        self.cursor, self.places = np.empty(1, CURSOR), np.empty((2, MOST_PLACES), np.int64)
        self._window = np.empty(1, retrieve.SCRATCH)
        self.retrieval, self.words = lru_cache(32)(self._retrieval), lru_cache(32)(self._words)

    def _retrieval(self, terms: int, conditions: int) -> tuple[Array, Array, Array, Array, Array]:
        cursors, checkers = np.empty((2, 2 * terms), CURSOR)
        return np.empty(terms, retrieve.STATE), cursors, checkers, np.empty(conditions, READER), self._window

    def _words(self, count: int, every: bool, sources: int, k: int) -> tuple[Any, ...]:
        """The arguments of `retrieve.best` from `numbers` on, for a query of so many plain words."""
        conditions = np.array([(n * every, 0, n, n, ANYWHERE, BODY) for n in range(count)], CONDITION)
        found = np.empty((sources, count), np.int64), np.empty(2 * count, np.int64)
        outputs = np.empty(k, WINNER), np.empty(0, np.int64)
        return *found, np.ones(count), conditions, False, *outputs, *self._retrieval(count, count)


_scratch = _Scratch()


def best_for_words(snapshot: Snapshot, words: list[str], every: bool, k: int) -> Array:
    """What `Matching.best` gives for plain lower-case words. Planning them would take as long as the search."""
    terms = {analysis.term(word)[1] for word in words if word not in STOP_WORDS} or {
        analysis.term(word)[1] for word in words
    }
    sources, rest = snapshot.sources, _scratch.words(len(terms), every, len(snapshot.sources), k)
    frequencies.locate(sources, np.array([*terms]), snapshot.live, _scratch.cursor, rest[0], rest[1])
    average = _average_length(snapshot)
    found, _ = retrieve.best(
        sources, snapshot.lengths, snapshot.keys, *snapshot.factors(()), snapshot.documents, average, *rest
    )
    winners: Array = rest[5][:found]
    return winners


def _average_length(collection: Snapshot | Counts) -> float:
    return (collection.length + 1) / (collection.documents + 1)


def locate(snapshot: Snapshot, terms: list[int] | Array, allowed: Array | None = None) -> tuple[Array, Array]:
    """Each term's number in each source, and its frequencies among the live documents or the allowed ones."""
    sources, among = snapshot.sources, snapshot.live
    if allowed is not None:
        sources, among = sources.copy(), allowed
        sources["whole"] = False
    numbers, counts = np.empty((len(snapshot.sources), len(terms)), np.int64), np.empty(2 * len(terms), np.int64)
    frequencies.locate(sources, np.array(terms, np.int64), among, _scratch.cursor, numbers, counts)
    return numbers, counts


class Matching:
    """Without `counts`, the snapshot is the whole collection."""

    def __init__(self, snapshot: Snapshot, plan: Plan, counts: Counts | None = None) -> None:
        self.snapshot, self.plan = snapshot, plan
        self._numbers, self._frequencies = locate(snapshot, [term.id for term in plan.terms])
        if counts:
            self._frequencies[:] = counts.frequencies
        collection = counts or snapshot
        self._documents, self._average = collection.documents, _average_length(collection)

    def best(self, k: int, counted: int = 0, factors: Array | None = None) -> tuple[Array, Array]:
        """The top `k` as WINNER rows, best first; and the first `counted` matches."""
        snapshot, plan = self.snapshot, self.plan
        factors, best_factor = snapshot.factors(plan.filters) if factors is None else (factors, float(factors.max()))
        heap, matches = np.empty(k or 1, WINNER), np.empty(counted, np.int64)
        conditions = np.array([*chain.from_iterable(plan.conditions)], np.int64)
        winners, matched = retrieve.best(
            snapshot.sources, snapshot.lengths, snapshot.keys, factors, best_factor, self._documents, self._average,
            self._numbers, self._frequencies, np.array([term.weight for term in plan.terms], np.float64),
            conditions.view(CONDITION), plan.phrase, heap, matches,
            *_scratch.retrieval(len(plan.terms), len(plan.conditions)),
        )  # fmt: skip
        return heap[:winners], matches[:matched]

    def measure(self, documents: Array) -> tuple[Array, Array]:
        """A row of SIGNALS and a FOCUS for each document."""
        weights, (runs, positions), order = self.weights, self.snapshot.longest, np.argsort(documents)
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
        back = np.argsort(order)
        return rows[back], foci[back]

    @cached_property
    def weights(self) -> list[float]:
        """The worth of each term that the second stage looks at."""
        counts = self._frequencies.tolist()
        return [
            (term.weight or STOP_WEIGHT) * math.log((self._documents + 1) / (frequency + 0.5)) if frequency else 0.0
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
