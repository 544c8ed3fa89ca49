"""One plan's terms as the second stage weighs them, and the arrays that its kernel takes."""

import math
import threading
from functools import cached_property
from itertools import pairwise

import numpy as np

from invindex.barrels.postings import CURSOR
from invindex.kernels.kernel import Array
from invindex.query.plan import Plan
from invindex.rescoring import signals
from invindex.retrieval.matching import Matching

INFLECTED_FORM = 0.2  # what is left of the `form` signal: a long page has every form of a word
STOP_WEIGHT = 0.15
MOST_PLACES = 1 << 19  # hits in one document that proximity looks at


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.places = np.empty(MOST_PLACES, signals.PLACE)


_scratch = _Scratch()


class Evidence:
    def __init__(self, matching: Matching) -> None:
        self._matching, self.plan = matching, matching.plan
        self._terms = np.empty(0, signals.TERM)  # as the kernel left them after its last document

    def measure(self, documents: Array) -> tuple[Array, Array]:
        """A row of SIGNALS and a FOCUS for each document."""
        weights, (runs, positions), order = self.weights, self._matching.snapshot.longest, documents.argsort()
        rows, foci = np.zeros((len(documents), len(signals.SIGNALS))), np.zeros(len(documents), signals.FOCUS)
        documents, pairs = documents[order], np.array(self._pairs(weights), signals.PAIR)
        for vocabulary in self._matching.snapshot.vocabularies:  # a word's form depends on the analyzer
            some = slice(*documents.searchsorted((vocabulary.start, vocabulary.stop)).tolist())
            if some.start == some.stop:
                continue
            terms = [
                (w, vocabulary.term(t.spelling)[1], t.case, t.word, t.marked, self.plan.sequence.count(n), 0, 0)
                for n, (w, t) in enumerate(zip(weights, self.plan.terms, strict=False))
            ]
            self._terms = np.array(terms, signals.TERM)
            signals.measure(
                self._matching.snapshot.sources, self._matching.numbers, self._terms, pairs,
                documents[some], np.empty(2 * len(terms), CURSOR), np.empty(runs, signals.TALLY),
                np.empty(positions // signals.STRIDE + 1), _scratch.places, rows[some], foci[some],
            )  # fmt: skip
        if self.plan.inflected:
            rows[:, signals.FORM] *= INFLECTED_FORM
        back = order.argsort()
        return rows[back], foci[back]

    def hits(self, document: int) -> list[Array]:
        """Where each term is in one document, as PLACE rows."""
        self.measure(np.array([document]))
        return [_scratch.places[first:stop].copy() for first, stop in self._terms[["first", "stop"]].tolist()]

    @cached_property
    def weights(self) -> list[float]:
        """The worth of each term that the second stage looks at."""
        documents, counts = self._matching.counts.documents, self._matching.frequencies.tolist()
        return [
            (term.weight or STOP_WEIGHT) / (term.variants or 1) * math.log((documents + 1) / (frequency + 0.5))
            if frequency
            else 0.0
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
