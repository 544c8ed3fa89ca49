"""One plan run on one snapshot: the arrays that the first stage's kernel takes, and what it gives back."""

import threading
from functools import lru_cache
from itertools import chain, filterfalse
from typing import Any, NamedTuple

import numpy as np

from invindex.analysis import analyzer
from invindex.analysis.analyzer import STOP_WORDS
from invindex.barrels.postings import BODY, CURSOR
from invindex.kernels.kernel import Array
from invindex.query.plan import ANYWHERE, Counts, Plan
from invindex.retrieval import frequencies, retrieve
from invindex.retrieval.conditions import CONDITION, READER
from invindex.retrieval.heap import SCORED
from invindex.retrieval.snapshot import Snapshot
from invindex.retrieval.window import SCRATCH, STATE


class _Plain(NamedTuple):
    """The arrays for a query of plain words."""

    terms: Array
    numbers: Array
    counts: Array
    top: memoryview  # columns of the heap, which are quicker to read so than as arrays
    scores: memoryview
    arguments: tuple[Any, ...]  # of `retrieve.best`, from `numbers` on


class _Scratch(threading.local):
    """Arrays that are needed only while a kernel runs. Making them anew would cost as much as a small search."""

    def __init__(self) -> None:
        self.cursor = np.empty(1, CURSOR)
        self._window = np.zeros(1, SCRATCH)
        self.retrieval, self.words = lru_cache(32)(self._retrieval), lru_cache(32)(self._words)

    def _retrieval(self, terms: int, conditions: int) -> tuple[Array, Array, Array, Array, Array]:
        cursors, checkers = np.empty((2, 2 * terms), CURSOR)
        return np.empty(terms, STATE), cursors, checkers, np.empty(conditions, READER), self._window

    def _words(self, count: int, every: bool, sources: int, k: int) -> _Plain:
        conditions = np.array([(n * every, 0, n, n, ANYWHERE, BODY) for n in range(count)], CONDITION)
        found, heap = (np.empty((sources, count), np.int64), np.empty(2 * count, np.int64)), np.empty(k, SCORED)
        rest = *found, np.ones(count), conditions, False, heap, np.empty(0, np.int64), *self._retrieval(count, count)
        return _Plain(np.empty(count, np.int64), *found, heap["number"].data, heap["score"].data, rest)


_scratch = _Scratch()


@lru_cache(maxsize=1 << 15)
def _word_id(word: str) -> int:
    return analyzer.term(word)[1]


def best_for_words(snapshot: Snapshot, words: list[str], every: bool, k: int) -> list[tuple[int, float]]:
    """The numbers and scores that `Matching.best` gives for plain lower-case words, which need no plan."""
    ids = set(map(_word_id, filterfalse(STOP_WORDS.__contains__, words))) or set(map(_word_id, words))
    sources = snapshot.sources
    terms, numbers, counts, top, scores, rest = _scratch.words(len(ids), every, len(sources), k)
    terms[:] = [*ids]
    frequencies.locate(sources, terms, numbers, counts)
    if len(snapshot.dead):
        frequencies.discount(sources, numbers, snapshot.live, snapshot.dead, _scratch.cursor, counts)
    found, _ = retrieve.best(
        sources, snapshot.lengths, snapshot.keys, *snapshot.factors(()), snapshot.documents, snapshot.length, *rest
    )
    return list(zip(top[:found], scores))  # noqa: B905 (a keyword slows it)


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
    terms, forms = np.array([analyzer.term(word)[1:] for word in words], np.int64).reshape(-1, 2).T.copy()
    counts = np.zeros(len(words), np.int64)
    frequencies.count_forms(snapshot.sources, locate(snapshot, terms)[0], forms, allowed, _scratch.cursor, counts)
    return {word: count for word, count in zip(words, counts.tolist(), strict=True) if count}


class Matching:
    """Without `counts`, the snapshot is the whole collection."""

    def __init__(self, snapshot: Snapshot, plan: Plan, counts: Counts | None = None) -> None:
        self.snapshot, self.plan = snapshot, plan
        terms = [term.id for term in plan.terms]
        self.counts = counts or Counts(snapshot.documents, snapshot.length, count(snapshot, terms).tolist())
        self.numbers, self.frequencies = locate(snapshot, terms)
        self.frequencies[:] = self.counts.frequencies  # raises if they do not fit, which a kernel would not notice

    def best(self, k: int, counted: int = 0, factors: Array | None = None) -> tuple[Array, Array]:
        """The top `k` as SCORED rows, best first; and the first `counted` matches."""
        snapshot, plan, counts = self.snapshot, self.plan, self.counts
        scaling = snapshot.factors(plan.filters) if factors is None else (factors, True, float(factors.max()))
        heap, matches = np.empty(k or 1, SCORED), np.empty(counted, np.int64)
        conditions = np.array([*chain.from_iterable(plan.conditions)], np.int64)
        top, matched = retrieve.best(
            snapshot.sources, snapshot.lengths, snapshot.keys, *scaling, counts.documents, counts.length,
            self.numbers, self.frequencies, np.array([term.weight for term in plan.terms], np.float64),
            conditions.view(CONDITION), plan.phrase, heap, matches,
            *_scratch.retrieval(len(plan.terms), len(plan.conditions)),
        )  # fmt: skip
        return heap[:top], matches[:matched]
