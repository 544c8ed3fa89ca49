"""The best documents so far, with the worst of them on top. Ties go by key, which does not depend on history."""

from typing import Annotated, TypeAlias

import numpy as np

from invindex.kernels.intrinsics import choose
from invindex.kernels.kernel import Array, Record, helper, inline, record

# `text` is the score in whole units, before PageRank and boosts. A row that is not yet used has a negative score.
SCORED = record(score=np.float64, key=np.uint64, number=np.int64, text=np.int64)
TopK: TypeAlias = Annotated[Array, SCORED]


@inline
def worse(score: float, key: int, other: Record) -> bool:
    return bool((score < other.score) | ((score == other.score) & (key > other.key)))


@helper
def replace_worst(heap: TopK, size: int, score: float, key: int, number: int, text: int) -> None:
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        sibling = min(child + 1, size - 1)
        child = choose(worse(heap[sibling].score, heap[sibling].key, heap[child]), sibling, child)
        if worse(score, key, heap[child]):
            break
        heap[at], at = heap[child], child
    heap[at].score, heap[at].key, heap[at].number, heap[at].text = score, key, number, text


@inline
def sort(heap: TopK) -> int:
    """Put the best first. Gives the number of used rows."""
    used = 0
    for size in range(len(heap) - 1, -1, -1):
        last = heap[size]
        score, key, number, text = last.score, last.key, last.number, last.text
        heap[size] = heap[0]
        used += heap[size].score >= 0
        if size:
            replace_worst(heap, size, score, key, number, text)
    return used
