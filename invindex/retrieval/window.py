"""Score one window of documents, a list at a time. See retrieve.py.

Whether a posting is kept is seldom predictable, so these loops do not branch on it. They write each one to the end of
a list, and add the answer to the list's length.
"""

from typing import Annotated, TypeAlias

import numpy as np

from invindex.barrels.postings import (
    BLOCK_SIZE,
    Cursors,
    block_length,
    fetch,
    header,
    is_anchor,
    layout,
    layout_at,
    list_of,
    place,
    posting,
    seek,
    skip,
    term_of,
)
from invindex.kernels.intrinsics import choose, lowest_bit
from invindex.kernels.kernel import Array, Factors, Record, helper, inline
from invindex.retrieval.bm25 import block_bound, least_upper_bound, score, upper_bound, window_bound

WINDOW = 4096  # documents
PHRASE_HITS = 16  # a phrase counts no more often, which spares reading the hitlists of most long pages
MOST_SOUGHT = 2  # a block with more candidates than this is read through, not searched for each

STATE = np.dtype([(name, np.int64) for name in (
    "weight", "frequency", "required", "leads", "essential", "text_bound", "bound", "order"
)])  # fmt: skip
States: TypeAlias = Annotated[Array, STATE]
# The documents from `low` to `high` of the barrel at `base`. A candidate must score `threshold`; `rest` bounds what the
# lists not yet read can add. Lengths are multiplied by `scale`. A slot is a document's place in the window.
SCRATCH = np.dtype([
    *((name, np.int64) for name in ("base", "low", "high", "threshold", "total", "rest", "found", "phrase")),
    ("scale", np.float64),
    ("slots", np.int64, WINDOW),  # of the candidates, which `found` counts
    ("seen", np.int64, WINDOW // 64), ("scores", np.int64, WINDOW), ("gains", np.int64, WINDOW),  # by slot
    ("wanted", np.uint8, WINDOW + 1),  # by slot, with one more for outside the window; all 0 between probes
    ("chosen", np.uint8, BLOCK_SIZE),  # the postings of one block that are worth scoring
], align=True)  # fmt: skip


@helper
def set_bounds(window: Record, states: States, cursors: Cursors, lead_cost: int) -> bool:
    """Bound each term's score in the window. False if no document there can win."""
    window.total = 0
    for c in range(len(cursors)):
        state, anchor = states[term_of(c)], is_anchor(c)
        # The blocks of a list that is far longer than the leads would take more time to read than they could save.
        careful = window.threshold > 0 and (anchor or state.frequency < 8 * lead_cost)
        bound = window_bound(cursors[c], window.low, window.high, state.weight * careful, anchor, window.scale)
        bound *= 1 if careful else state.weight + 1
        state.text_bound, state.bound = (state.text_bound, state.text_bound + bound) if anchor else (bound, 0)
        if anchor and state.required and (not state.bound or (window.phrase and state.bound < window.threshold)):
            return False
        window.total += bound
    return bool(window.total >= window.threshold)


@helper
def add_essential(window: Record, states: States, cursors: Cursors, lengths: Factors, everything: bool) -> None:
    """Add up the essential lists, passing over blocks and postings that cannot lift a document to `threshold`."""
    base, low, high, scale = window.base, window.low, window.high, window.scale
    scores, seen, chosen = window.scores, window.seen, window.chosen
    for word in range(len(seen)):
        seen[word] = 0
    for slot in range(high - low if everything else 0):
        scores[slot] = 0
        seen[slot >> 6] |= 1 << (slot & 63)
    for c in range(len(cursors)):
        cursor, state, anchor = cursors[c], states[term_of(c)], is_anchor(c)
        own = state.bound - state.text_bound if anchor else state.text_bound
        weight, least = state.weight, window.threshold - (state.bound if window.phrase else window.total) + own
        threshold = least_upper_bound(weight, anchor, least)
        while state.essential and seek(cursor, low) < high:
            if block_bound(cursor.block, weight, anchor, scale) >= least:
                block, found = layout(cursor), 0
                for index in range(cursor.index, cursor.length if cursor.last < high else place(block, high)):
                    _, count, prominence = posting(block, index)
                    chosen[found] = index
                    found += upper_bound(count, prominence) >= threshold
                for index in chosen[:found]:
                    document, count, prominence = posting(block, index)
                    points = score(weight, anchor, count, prominence, scale * lengths[np.uint64(base + document)])
                    slot = (document - low) & (WINDOW - 1)
                    scores[slot] = points + (scores[slot] & -(seen[slot >> 6] >> (slot & 63) & 1))
                    seen[slot >> 6] |= (points >= least) << (slot & 63)
            seek(cursor, min(cursor.last + 1, high))


@helper
def list_candidates(window: Record, factors: Factors, filtered: bool) -> None:
    found, least, first = 0, window.threshold - window.rest, window.base + window.low
    for word in range((window.high - window.low + 63) >> 6):
        bits = window.seen[word]
        while bits:
            slot, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            window.slots[found] = slot
            found += (window.scores[slot] >= least) & (not filtered or factors[first + slot] > 0)
    window.found = found


@helper
def probe(window: Record, state: Record, cursors: Cursors, term: int, lengths: Factors) -> None:
    """Look the candidates up in a term that is not essential, and keep those that can still win."""
    if state.essential or not state.bound or not (state.weight or state.required):
        return
    window.rest -= 0 if window.phrase else state.bound
    kept, least, scores, gains = 0, window.threshold - window.rest, window.scores, window.gains
    for slot in window.slots[: window.found]:
        gains[slot], window.wanted[slot] = -1, 1
    for anchor in range(2):
        if cursors[list_of(term, anchor)].document < window.high:
            _look_up(window, cursors[list_of(term, anchor)], state.weight, anchor, lengths)
    for slot in window.slots[: window.found]:
        has, total = gains[slot] >= 0, min(scores[slot], gains[slot]) if window.phrase else scores[slot] + gains[slot]
        scores[slot], window.slots[kept], window.wanted[slot] = choose(has, total, scores[slot]), slot, 0
        kept += (scores[slot] >= least) & (has | (not state.required))
    window.found = kept


@inline
def _look_up(window: Record, cursor: Record, weight: int, anchor: int, lengths: Factors) -> None:
    """Add one list's scores to the candidates' `gains`, in which -1 means that no list has had the document."""
    base, low, found, scale = window.base, window.low, window.found, window.scale
    slots, chosen = window.slots, window.chosen
    stop, most = 0, PHRASE_HITS if window.phrase else 255
    while stop < found and skip(cursor, low + slots[stop]):
        fetch(cursor.postings, min(cursor.block + 16, cursor.stop - 16))
        block, last, first, count = layout_at(cursor, cursor.block), header(cursor.block)[0], stop, 0
        while stop < found and low + slots[stop] <= last:
            stop += 1
        if stop - first > MOST_SOUGHT:
            for index in range(block_length(block)):
                chosen[count] = index
                count += window.wanted[min(np.uint64(posting(block, index)[0] - low), np.uint64(WINDOW))]
        else:
            for slot in slots[first:stop]:
                chosen[count] = place(block, low + slot)
                count += posting(block, chosen[count])[0] == low + slot
        for index in chosen[:count]:
            document, hits, prominence = posting(block, index)
            points = score(weight, anchor, min(hits, most), prominence, scale * lengths[np.uint64(base + document)])
            window.gains[document - low] = max(window.gains[document - low], 0) + points
