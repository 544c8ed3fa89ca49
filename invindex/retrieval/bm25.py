"""The first stage's score: BM25F (Robertson, Zaragoza and Taylor, 2004) on the text, plus a share for anchor text.

Hits in the body count less in a long page. Hits in titles, headings and URLs do not, and both saturate together.
Scores are whole numbers, so the order in which they are added up changes nothing.
"""

import math

from invindex.barrels.postings import header, seek, skip
from invindex.kernels.kernel import Record, inline

K1, B = 1.2, 0.6
PROMINENCE_WEIGHT = 0.25  # what a unit of prominence is worth, in hits in a body of average length
ANCHOR_WEIGHT, ANCHOR_K = 0.3, 4.0
UNIT = 1 << 20  # one point of score


@inline
def term_weight(documents: int, frequency: int) -> float:
    """The most that a term's hits in the text can score."""
    return UNIT * (K1 + 1) * math.log(1 + (max(documents - frequency, 0) + 0.5) / (frequency + 0.5))


@inline
def score(weight: int, anchor: int, count: int, prominence: int, length: float) -> int:
    """One posting's score. `length` is its document's, over the average."""
    if anchor:
        return int(weight * ANCHOR_WEIGHT * prominence / (prominence + ANCHOR_K))
    norm = 1 - B + B * length
    frequency = count + PROMINENCE_WEIGHT * prominence * norm
    return int(weight * frequency / (frequency + K1 * norm))


@inline
def upper_bound(count: int, prominence: int) -> float:
    """A posting's frequency if its document were as short as can be, which spares looking its length up."""
    return count * (1 / (1 - B)) + PROMINENCE_WEIGHT * prominence


@inline
def least_upper_bound(weight: int, anchor: int, points: int) -> float:
    """No posting whose upper bound is less than this scores so many points."""
    return 0.0 if anchor else K1 * (points - 1) / max(weight - points + 1, 1)


@inline
def block_bound(block: int, weight: int, anchor: int, scale: float) -> int:
    """No length is less than count times spacing, and at that length the score rises with the count."""
    _, spacing, count, prominence = header(block)
    return score(weight, anchor, count, prominence, scale * spacing * count) + 1


@inline
def window_bound(cursor: Record, low: int, high: int, weight: int, anchor: int, scale: float) -> int:
    """More than a list can add to any document from `low` to `high`, or 0 if it has none of them."""
    bound = int(skip(cursor, low) and (header(cursor.block)[0] < high or seek(cursor, low) < high))
    if bound and weight:
        for block in range(cursor.block, cursor.stop, 16):
            bound = max(bound, block_bound(block, weight, anchor, scale))
            if header(block)[0] >= high - 1:
                break
    return bound
