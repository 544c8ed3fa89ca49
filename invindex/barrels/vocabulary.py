"""The barrels that one analyzer made. A query's words are looked up in each such set by that analyzer's own terms.

So a typed word is one term whatever the language, and a page is matched by the stems of its own language alone.
"""

from collections.abc import Iterable
from itertools import groupby
from typing import NamedTuple

from invindex.analysis.analyzer import Analyzer
from invindex.barrels.barrel import Barrel
from invindex.kernels.kernel import Array


class Vocabulary(NamedTuple):
    analyzer: Analyzer
    barrels: list[Barrel]
    sources: Array  # two SOURCE rows for each
    start: int  # the number of their first document in the snapshot
    stop: int

    def term(self, spelling: str) -> tuple[int, int]:
        """A word's wordID and form."""
        return self.analyzer.term(spelling)

    def ids(self, spellings: Iterable[str]) -> list[int]:
        return [self.term(spelling)[0] for spelling in spellings]


def vocabularies(barrels: list[Barrel], sources: Array) -> list[Vocabulary]:
    """`barrels` are a snapshot's, with those of each analyzer together."""
    found, start = [], 0
    for analyzer, alike in groupby(barrels, lambda barrel: barrel.analyzer):
        some = list(alike)
        stop = start + sum(len(barrel.rows) for barrel in some)
        found.append(Vocabulary(analyzer, some, sources[: 2 * len(some)], start, stop))
        sources, start = sources[2 * len(some) :], stop
    return found
