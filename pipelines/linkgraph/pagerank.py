"""PageRank by power iteration (Page, Brin, Motwani and Winograd, 1999).

Edges are read a slice at a time, so the memory beyond them is a few arrays of one number a page.
"""

from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from pipelines.linkgraph import DAMPING

_TOLERANCE = 1e-5  # the mean change of a page's rank in one round
_ROUNDS = 100
_SLICE = 1 << 20


def pagerank(
    sources: NDArray[np.int32], targets: NDArray[np.int32], count: int, seeds: Collection[int] = ()
) -> NDArray[np.float64]:
    """The rank of pages 0 to `count` - 1, with a mean of 1.

    A surfer who is bored, or at a dead end, jumps to one of `seeds`, or to any page if there are none. A crawl that
    is under way should name its seeds: jumps to any known page favour whichever corner it has seen most of.
    """
    rank = np.ones(count)
    if not len(sources):
        return rank
    slices = [slice(start, start + _SLICE) for start in range(0, len(sources), _SLICE)]
    degree = np.zeros(count)
    for edges in slices:
        np.add.at(degree, sources[edges], 1.0)
    share = DAMPING / np.maximum(degree, 1)
    landings = np.unique(list(seeds)) if len(seeds) else slice(None)
    for _ in range(_ROUNDS):
        given, previous, rank = rank * share, rank, np.zeros(count)
        for edges in slices:
            np.add.at(rank, targets[edges], given.take(sources[edges]))
        rank[landings] += (count - rank.sum()) / len(rank[landings])  # all that no link carried
        if np.abs(rank - previous).mean() < _TOLERANCE:
            break
    return rank
