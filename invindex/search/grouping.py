"""Fold ranked candidates into groups. The first of a group is its leader, so a longer list never changes a shorter one.

Near-duplicates share most of their four-word shingles (Broder, 1997), judged by MinHash sketches. A candidate is
compared only with leaders that have its title or agree with it on a whole band of the sketch.
"""

from typing import Annotated

import numpy as np

from invindex.barrels.barrel import SKETCH
from invindex.kernels.intrinsics import mix
from invindex.kernels.kernel import Array, Ints, Kernel, Record, inline, record
from invindex.results import Group

ALIKE = 0.87  # the share of shingles in common
ALIKE_WITH_ONE_TITLE = 0.6
BANDS = SKETCH // 4
TRIES = 16  # leaders compared in one band

# `first` is the first-stage score, `terms` has a bit for each query term found, and `host` is a hash.
# One that is `near` was chosen for its meaning. `page` and `passage` are the cosines of the first and the best of its
# `vectors`, which may not be `complete` yet, and `meaning` is what they add to its score.
CANDIDATE = record(
    key=np.uint64, first=np.float64, score=np.float64, terms=np.int64, version=np.int64, host=np.int64,
    sketch=(np.uint8, SKETCH), title=np.uint32, shard=np.uint32, number=np.int64, boost=np.float64,
    page=np.float64, passage=np.float64, meaning=np.float64, vectors=np.uint32, complete=np.bool_, near=np.bool_,
    date=np.int64,
)  # fmt: skip


def newest_first(dates: Array, scores: Array, keys: Array) -> Array:
    """The order by date. Undated pages have the least, and relevance decides between equals."""
    return np.lexsort((keys, -scores, ~dates))


def leaders(candidates: Array, group: Group) -> Array:
    """For each candidate, the place of its group's leader."""
    found = np.arange(len(candidates))
    if group == "host":
        _, firsts, hosts = np.unique(candidates["host"], return_index=True, return_inverse=True)
        found = firsts[hosts]
    elif group == "similar":
        links = (BANDS + 1) * len(candidates)
        _fold(candidates, np.zeros(1 << 15, np.int32), np.empty(links + 1, np.int32), found)
    return found


@inline
def _alike(a: Record, b: Record) -> bool:
    same = used = 0
    for i in range(SKETCH):
        filled = (a.sketch[i] | b.sketch[i]) != 0
        same, used = same + (filled & (a.sketch[i] == b.sketch[i])), used + filled
    # A few words prove little: short pages must agree entirely.
    needed = 1.0 if used < SKETCH // 2 else ALIKE_WITH_ONE_TITLE if a.title and a.title == b.title else ALIKE
    return used > 4 and same >= needed * used


@inline
def _bucket(candidate: Record, band: int, size: int) -> int:
    value = band + 1
    for i in range(4):
        value = value << 8 | (candidate.sketch[4 * band + i] if band < BANDS else candidate.title >> 8 * i & 255)
    return mix(value) >> 40 & (size - 1)


@Kernel
def _fold(
    candidates: Annotated[Array, CANDIDATE],
    heads: Annotated[Array, np.int32],
    earlier: Annotated[Array, np.int32],
    found: Ints,
) -> None:
    """`heads` and `earlier` chain the leaders in each bucket. Link 0 ends a chain."""
    for n in range(len(candidates)):
        candidate = candidates[n]
        for band in range(BANDS + 1 if candidate.title else BANDS):
            link, tries = heads[_bucket(candidate, band, len(heads))], 0
            while link and tries < TRIES:
                leader = (link - 1) // (BANDS + 1)
                if leader < found[n] and _alike(candidate, candidates[leader]):
                    found[n] = leader
                link, tries = earlier[link], tries + 1
        for band in range(BANDS + 1 if found[n] == n else 0):
            bucket, link = _bucket(candidate, band, len(heads)), (BANDS + 1) * n + band + 1
            earlier[link], heads[bucket] = heads[bucket], link
