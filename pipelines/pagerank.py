"""PageRank by power iteration (Page, Brin, Motwani and Winograd, 1999).

Edges are read a slice at a time, so the memory beyond them is a few arrays of one number a page.
"""

import numpy as np
from numpy.typing import NDArray

DAMPING = 0.85
_TOLERANCE = 1e-5  # the mean change of a page's rank in one round
_ROUNDS = 100
_SLICE = 1 << 20


def pagerank(sources: NDArray[np.int32], targets: NDArray[np.int32], count: int) -> NDArray[np.float64]:
    """The rank of pages 0 to `count` - 1, with a mean of 1. A dead end shares its rank among all pages."""
    rank = np.ones(count)
    if not len(sources):
        return rank
    slices = [slice(start, start + _SLICE) for start in range(0, len(sources), _SLICE)]
    degree = np.zeros(count)
    for edges in slices:
        np.add.at(degree, sources[edges], 1.0)
    share = DAMPING / np.maximum(degree, 1)
    for _ in range(_ROUNDS):
        given, previous, rank = rank * share, rank, np.zeros(count)
        for edges in slices:
            np.add.at(rank, targets[edges], given.take(sources[edges]))
        rank += 1 - rank.mean()  # what no link carried: random jumps, and the rank of dead ends
        if np.abs(rank - previous).mean() < _TOLERANCE:
            break
    return rank
