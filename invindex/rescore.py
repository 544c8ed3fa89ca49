"""Hand the best of the first stage to a ranker."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from invindex import analysis
from invindex.bm25 import UNIT
from invindex.document import Document
from invindex.kernel import Array
from invindex.matching import Matching, missing
from invindex.rankers import RANKERS, Occurrence
from invindex.scanner import tokenize
from invindex.signals import SIGNALS


@dataclass(slots=True)
class _Candidate:
    signals: dict[str, float]
    weights: Mapping[str, float]
    _matching: Matching
    _number: int
    _found: int

    @property
    def url(self) -> str:
        barrel, number = self._matching.snapshot.place(self._number)
        return barrel.card(number).url

    def document(self) -> Document:
        barrel, number = self._matching.snapshot.place(self._number)
        return barrel.document(number)

    def terms(self) -> set[int]:
        return {n for n in self._words().values() if self._found >> n & 1}

    def occurrences(self) -> list[Occurrence]:
        page, words = self.document(), self._words()
        texts = [page.text, *(text for section in page.sections for text in (section.title, section.text))]
        data = "\n".join(filter(None, texts)).encode()
        characters = np.cumsum(np.frombuffer(data, np.uint8) >> 6 != 2) - 1
        return sorted(
            (
                Occurrence(words[term], position, int(characters[start]))
                for start, end, position, _ in tokenize(data).tolist()
                if (term := analysis.term(data[start:end].decode())[1]) in words
            ),
            key=lambda occurrence: occurrence.character,
        )

    def _words(self) -> dict[int, int]:
        plan = self._matching.plan
        return {term.id: n for n, term in enumerate(plan.terms[: plan.scoring]) if term.word and term.weight}


def rescore(matching: Matching, winners: Array, rank: str) -> tuple[list[dict[str, float]], Array]:
    """The parts of each winner's score, and a bit for each term that it has."""
    snapshot, plan, numbers = matching.snapshot, matching.plan, winners["number"]
    ranker = snapshot.config.rankers.get(rank) or RANKERS[rank]
    weights, total = snapshot.weights, sum(matching.weights())
    rows, foci = matching.measure(numbers)
    found = foci["terms"].tolist()
    complete = {bits: total * (len(plan.wanted) > 1 and not missing(plan, bits)) for bits in set(found)}
    first = np.column_stack([winners["text"], winners["text"] * snapshot.importance[numbers]]) / UNIT
    table = np.column_stack([first, rows, [complete[bits] for bits in found]]).tolist()
    names, boosts = ("bm25", "pagerank", *SIGNALS, "all_words"), snapshot.boosts[numbers].tolist()
    scores = []
    for row, number, bits, boost in zip(table, numbers.tolist(), found, boosts, strict=True):
        parts = dict(ranker(_Candidate(dict(zip(names, row, strict=True)), weights, matching, number, bits)))
        if boost != 1:
            parts["boost"] = sum(parts.values()) * (boost - 1)
        scores.append(parts)
    return scores, foci["terms"]
