"""The second stage's verdict. A ranker takes a candidate and gives the parts of its score, by name."""

from collections import Counter
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import NamedTuple, Protocol, TypeAlias

from invindex.document import Document

RETIRED = dict.fromkeys(("anchor", "passage", "all_words"), 0.0)  # not measured, but settings and rankers may name them
# `bm25` and `pagerank` are the first stage. docs/ranking.md says what each of the others adds.
WEIGHTS = {
    "bm25": 1.0,
    "pagerank": 0.4,
    "length": 0.5,
    "title": 2.0,
    "url": 3.0,
    "heading": 1.0,
    "member": 2.6,
    "section": 1.7,
    "proximity": 1.5,
    "phrase": 0.7,
    "form": 0.7,
    "case": 0.4,
    "site": 0.5,
    "meaning": 3.0,
} | RETIRED


class Occurrence(NamedTuple):
    """A query word in a page's body or headings."""

    term: int  # the same for every occurrence of one query word
    position: int  # in words
    character: int


class Candidate(Protocol):
    @property
    def signals(self) -> dict[str, float]:
        """The strength of each signal in WEIGHTS, but for `site` and `meaning`, which are applied afterwards."""

    @property
    def weights(self) -> Mapping[str, float]:
        """WEIGHTS, with any changes from the configuration."""

    @property
    def url(self) -> str: ...

    def document(self) -> Document:
        """The whole stored page."""

    def occurrences(self) -> list[Occurrence]:
        """In order, from the first 32 kB of the page, so that long pages cannot stall a search."""

    def terms(self) -> set[int]:
        """The query words that it has anywhere, its title and anchor text included."""


Ranker: TypeAlias = Callable[[Candidate], Mapping[str, float]]


def default(candidate: Candidate) -> dict[str, float]:
    weights = candidate.weights
    return {name: weights[name] * strength for name, strength in candidate.signals.items() if name not in RETIRED}


def bm25(candidate: Candidate) -> dict[str, float]:
    signals = candidate.signals
    return {"bm25": signals["bm25"], "pagerank": candidate.weights["pagerank"] * signals["pagerank"]}


def morris(candidate: Candidate) -> dict[str, float]:
    """A classic sum of points for each query word."""
    found = candidate.occurrences()
    counts = Counter(occurrence.term for occurrence in found)
    neighbours = [(a, b) for a, b in pairwise(found) if a.term != b.term]
    near = {one.term for a, b in neighbours if b.character - a.character <= 150 for one in (a, b)}
    return {
        "present": 10.0 * len(candidate.terms()),
        "adjacent": 7.0 * len({a.term for a, b in neighbours if b.position == a.position + 1}),
        "early": 7.0 * len({occurrence.term for occurrence in found if occurrence.character < 400}),
        "repeated": 5.0 * sum(count > 1 for count in counts.values()),
        "near": 3.0 * len(near),
    }


RANKERS: dict[str, Ranker] = {"default": default, "bm25": bm25, "morris": morris}
