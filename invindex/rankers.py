"""The second stage's verdict. A ranker takes a candidate and gives the parts of its score, by name."""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeAlias

from invindex.document import Document

# `bm25` and `pagerank` are the first stage. docs/ranking.md says what each of the others adds.
WEIGHTS = {
    "bm25": 1.0,
    "pagerank": 0.4,
    "title": 1.5,
    "url": 2.0,
    "heading": 0.7,
    "anchor": 0.4,
    "section": 1.5,
    "passage": 0.0,
    "proximity": 1.0,
    "phrase": 0.7,
    "form": 0.3,
    "case": 0.7,
    "all_words": 0.7,
}


class Occurrence(NamedTuple):
    """A query word in a page's body or headings."""

    term: int  # the same for every occurrence of one query word
    position: int  # in words
    character: int


class Candidate(Protocol):
    @property
    def signals(self) -> dict[str, float]:
        """The strength of each signal in WEIGHTS."""

    @property
    def weights(self) -> Mapping[str, float]:
        """WEIGHTS, with any changes from the configuration."""

    @property
    def url(self) -> str: ...

    def document(self) -> Document:
        """The whole stored page."""

    def occurrences(self) -> list[Occurrence]:
        """In order. This reads the whole page."""

    def terms(self) -> set[int]:
        """The query words that it has anywhere, its title and anchor text included."""


Ranker: TypeAlias = Callable[[Candidate], Mapping[str, float]]


def default(candidate: Candidate) -> dict[str, float]:
    weights = candidate.weights
    return {name: weights[name] * strength for name, strength in candidate.signals.items()}


def bm25(candidate: Candidate) -> dict[str, float]:
    signals = candidate.signals
    return {"bm25": signals["bm25"], "pagerank": candidate.weights["pagerank"] * signals["pagerank"]}


def morris(candidate: Candidate) -> dict[str, float]:
    """A classic sum of points for each query word."""
    found = candidate.occurrences()
    places: dict[int, list[int]] = {}
    for occurrence in found:
        places.setdefault(occurrence.term, []).append(occurrence.character)

    def near_another(term: int) -> bool:
        return any(
            characters[n] <= at + 150
            for other, characters in places.items()
            if other != term
            for at in places[term]
            if (n := bisect_left(characters, at - 150)) < len(characters)
        )

    leading = {a.term for a, b in pairwise(found) if a.term != b.term and b.position == a.position + 1}
    return {
        "present": 10.0 * len(candidate.terms()),
        "adjacent": 7.0 * len(leading),
        "early": 7.0 * sum(characters[0] < 400 for characters in places.values()),
        "repeated": 5.0 * sum(len(characters) > 1 for characters in places.values()),
        "near": 3.0 * sum(map(near_another, places)),
    }


RANKERS: dict[str, Ranker] = {"default": default, "bm25": bm25, "morris": morris}
