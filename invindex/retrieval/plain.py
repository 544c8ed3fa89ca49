"""The first stage for plain words in one language, which need no plan.

Such a search takes microseconds. So queries of one shape share their arrays, and differ only in their wordIDs.
"""

import threading
from functools import lru_cache, partial
from itertools import filterfalse
from struct import Struct

import numpy as np

from invindex.barrels.postings import BODY
from invindex.query.plan import ANYWHERE, repeated
from invindex.retrieval import frequencies, retrieve
from invindex.retrieval.conditions import CONDITION
from invindex.retrieval.heap import SCORED
from invindex.retrieval.matching import scratch
from invindex.retrieval.snapshot import Snapshot

_UNCOUNTED = np.empty(0, np.int64)


class _Shape:
    """`firsts` has each word's first place in the query. That place's term stands for it, and any other for nothing."""

    def __init__(self, firsts: tuple[int, ...], every: bool, phrase: bool, sources: int, k: int) -> None:
        count, phrase = len(firsts), phrase and len(firsts) > 1
        if phrase:
            rows = [(0, 0, 0, term, place, BODY) for place, term in enumerate(firsts)]
        else:
            rows = [(term * every, 0, term, term, ANYWHERE, BODY) for term in sorted(set(firsts))]
        weights = np.array([n in firsts if phrase else repeated(firsts.count(n)) for n in range(count)], np.float64)
        self.ids, self.counts = np.empty((1, count), np.int64), np.empty((1, 2 * count), np.int64)
        self.numbers, self.heap = np.empty((sources, count), np.int64), np.empty(k, SCORED)
        self.terms = retrieve.Terms(self.numbers, self.counts[0], weights, np.array(rows, CONDITION), phrase)
        self.scratch = scratch.retrieval(count, len(rows))
        # These take a quarter of the time that NumPy would.
        self.set_ids = partial(Struct(f"{count}q").pack_into, self.ids.data, 0)
        self.top, self.scores = self.heap["number"].data, self.heap["score"].data


class _Shapes(threading.local):
    def __init__(self) -> None:
        self.of = lru_cache(64)(_Shape)


_shapes = _Shapes()


def best_for_words(snapshot: Snapshot, words: list[str], every: bool, phrase: bool, k: int) -> list[tuple[int, float]]:
    """What `Matching.best` gives for them."""
    analyzer, sources = snapshot.vocabularies[0].analyzer, snapshot.sources
    ids = [*map(analyzer.id, words if phrase else [*filterfalse(analyzer.stops.__contains__, words)] or words)]
    shape = _shapes.of((*map(ids.index, ids),), every, phrase, len(sources), k)
    shape.set_ids(*ids)
    frequencies.locate(sources, shape.ids, shape.numbers, shape.counts)
    if len(snapshot.dead):
        frequencies.discount(sources, shape.numbers, snapshot.live, snapshot.dead, scratch.cursor, shape.counts)
    found, _ = retrieve.best(
        snapshot.unfiltered, snapshot.documents, snapshot.length, shape.terms, shape.scratch, shape.heap, _UNCOUNTED
    )
    return list(zip(shape.top[:found], shape.scores))  # noqa: B905 (a keyword slows it)
