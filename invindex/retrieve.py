"""The first stage: the best documents, without scoring them all.

It is MaxScore (Turtle and Flood, 1995) over windows of documents, with bounds from the blocks in each window. A few
lists drive: they are read in full and name the candidates. The others are probed only for candidates that can still
win. The result is exactly that of scoring everything.

A query that is one phrase is scored as one term, with the weight of all its words. It occurs no more often than any of
them, so each word's posting bounds its score, and hitlists are read only if the least of those bounds could win.
"""

from typing import Annotated, TypeAlias

import numpy as np

from invindex.bm25 import UNIT, block_bound, least_promise, promise, score, term_weight, window_bound
from invindex.conditions import Conditions, Readers, meets, pattern_end, shape
from invindex.heap import Winners, replace_worst, sort, worse
from invindex.kernel import Array, Factors, Floats, IntGrid, Ints, Kernel, Record, choose, helper, inline, lowest_bit
from invindex.postings import (
    BLOCK_SIZE,
    END,
    Cursors,
    Sources,
    fetch,
    header,
    layout,
    layout_at,
    place,
    posting,
    seek,
    skip,
    start,
)

WINDOW = 4096  # documents
PHRASE_HITS = 16  # a phrase counts no more often, which spares reading the hitlists of most long pages
SEARCHED = 2  # a block with more candidates than this is read through, not searched for each
FIRST_WINDOW = 256  # nothing can be pruned until some documents have set the bar

STATE = np.dtype([(name, np.int64) for name in (
    "weight", "frequency", "required", "leads", "drives", "text_bound", "bound", "order"
)])  # fmt: skip
States: TypeAlias = Annotated[Array, STATE]
# The documents from `low` to `high` of the barrel at `base`. A candidate must score `need`; `rest` bounds what the
# lists not yet read can add. Lengths are multiplied by `scale`. A slot is a document's place in the window.
SCRATCH = np.dtype([
    *((name, np.int64) for name in ("base", "low", "high", "need", "total", "rest", "found", "phrase")),
    ("scale", np.float64),
    ("slots", np.int64, WINDOW),  # of the candidates, which `found` counts
    ("seen", np.int64, WINDOW // 64), ("scores", np.int64, WINDOW), ("gains", np.int64, WINDOW),  # by slot
    ("wanted", np.uint8, WINDOW + 1),  # by slot, with one more for outside the window; all 0 between probes
    ("chosen", np.uint8, BLOCK_SIZE),  # the postings of one block that are worth scoring
], align=True)  # fmt: skip


@Kernel
def best(
    sources: Sources,
    lengths: Factors,
    keys: Annotated[Array, np.uint64],
    factors: Factors,
    least_factor: float,
    best_factor: float,
    documents: int,
    total_length: int,
    numbers: IntGrid,
    frequencies: Ints,
    weights: Floats,
    conditions: Conditions,
    phrase: bool,
    heap: Winners,
    matches: Ints,
    states: States,
    cursors: Cursors,
    checkers: Cursors,
    readers: Readers,
    scratch: Annotated[Array, SCRATCH],
) -> tuple[int, int]:
    """Fill `heap`, best first, and `matches`, and give their lengths. Nothing is pruned until `matches` is full."""
    window, matched, width = scratch[0], 0, FIRST_WINDOW
    window.scale, window.phrase = 1 / ((total_length + 1) / (documents + 1)), phrase
    for winner in heap:
        winner.score = -1
    lead_cost = _prepare(states, conditions, frequencies, weights, documents, phrase)
    every, either = shape(conditions)
    settled = every or either  # a candidate that survives must be a match
    for state in states:
        settled &= every or state.leads != 0
    for s in range(0, len(sources), 2):
        window.base, window.high = sources[s].base, 0
        for c in range(len(cursors)):
            start(cursors[c], sources[s + (c & 1)], numbers[s + (c & 1), c >> 1])
            checkers[c] = cursors[c]
        while True:
            window.low = window.high if lead_cost < 0 else END  # with no terms to match, everything is a candidate
            for c in range(len(cursors)):
                if states[c >> 1].leads:
                    window.low = min(window.low, seek(cursors[c], window.high))
            if window.low >= sources[s].documents:
                break
            window.high, width = min(window.low + width, sources[s].documents), min(2 * width, WINDOW)
            window.need = int(heap[0].score / best_factor) - 2 if matched == len(matches) else 0
            if not _bound(window, states, cursors, lead_cost):
                continue
            window.rest = 0 if phrase else _choose_drivers(states, window.need, -1 if every else lead_cost)
            _drive(window, states, cursors, lengths, lead_cost < 0)
            _list_candidates(window, factors, least_factor == 0)
            for i in range(len(states) - 1, -1, -1):
                _probe(window, states[states[i].order], cursors, 2 * states[i].order, lengths)

            for n in range(window.found):
                document, text = window.low + window.slots[n], window.scores[window.slots[n]]
                number = window.base + document
                if matched == len(matches) and (text + 1.0) * factors[number] < heap[0].score:
                    continue
                times = 1 if settled else meets(document, conditions, checkers, readers, PHRASE_HITS if phrase else 1)
                if not times:
                    continue
                if phrase:
                    first, length = conditions[0].term, window.scale * lengths[number]
                    text = min(text, _phrase_score(checkers, 2 * first, document, states[first].weight, length, times))
                if matched < len(matches):
                    matches[matched], matched = number, matched + 1
                if not worse((text + 1.0) * factors[number], keys[number], heap[0]):
                    replace_worst(heap, len(heap), (text + 1.0) * factors[number], keys[number], number, text)
    for winner in heap:
        winner.score /= UNIT
    return sort(heap), matched


@helper
def _prepare(
    states: States, conditions: Conditions, frequencies: Ints, weights: Floats, documents: int, phrase: bool
) -> int:
    for t in range(len(states)):
        state = states[t]
        state.frequency = max(frequencies[2 * t], frequencies[2 * t + 1])
        state.weight = weights[t] * term_weight(documents, state.frequency)
        state.order, state.required, state.leads = t, 0, 0
    lead_cost = _choose_leads(conditions, states)
    if phrase:
        weight = 0
        for state in states:
            weight += state.weight * state.required
        for state in states:
            state.weight, state.drives = weight * state.required, state.leads
    return lead_cost


@helper
def _choose_leads(conditions: Conditions, states: States) -> int:
    """Mark the rarest terms of which every match has one, and those that every match has. Gives their cost, or -1."""
    best, chosen = -1, -1
    for marking in range(2):
        first, cost, patterns = 0, 0, 0
        while first < len(conditions) and not conditions[first].negated:
            stop, rarest = pattern_end(conditions, first), states[conditions[first].term]
            patterns, clause = patterns + 1, conditions[first].clause
            closes = stop == len(conditions) or conditions[stop].clause != clause
            for row in range(first, stop):
                state = states[conditions[row].term]
                state.required |= closes and patterns == 1
                rarest = state if state.frequency < rarest.frequency else rarest
            rarest.leads |= marking and clause == chosen
            first, cost = stop, cost + rarest.frequency
            if closes:
                if best < 0 or cost < best:
                    best, chosen = cost, clause
                cost = patterns = 0
    return best


@helper
def _choose_drivers(states: States, need: int, lead_cost: int) -> int:
    """Drive by the leads, or by the terms without which no document scores `need`. Gives the others' total bound."""
    for i in range(1, len(states)):
        moving = states[i].order
        while i and states[states[i - 1].order].bound > states[moving].bound:
            states[i].order, i = states[i - 1].order, i - 1
        states[i].order = moving
    total = cost = rest = 0
    for i in range(len(states)):
        state = states[states[i].order]
        total += state.bound
        state.drives = total >= need
        cost += state.frequency * state.drives
    for state in states:
        if need <= 0 or cost > lead_cost:
            state.drives = state.leads
        rest += 0 if state.drives else state.bound
    return rest


@helper
def _bound(window: Record, states: States, cursors: Cursors, lead_cost: int) -> bool:
    """Bound each term's score in the window. False if no document there can win."""
    window.total = 0
    for c in range(len(cursors)):
        state = states[c >> 1]
        # The blocks of a list that is far longer than the leads would take more time to read than they could save.
        careful = window.need > 0 and (c & 1 or state.frequency < 8 * lead_cost)
        bound = window_bound(cursors[c], window.low, window.high, state.weight * careful, c & 1, window.scale)
        bound *= 1 if careful else state.weight + 1
        state.text_bound, state.bound = (state.text_bound, state.text_bound + bound) if c & 1 else (bound, 0)
        if c & 1 and state.required and (not state.bound or (window.phrase and state.bound < window.need)):
            return False
        window.total += bound
    return bool(window.total >= window.need)


@helper
def _drive(window: Record, states: States, cursors: Cursors, lengths: Factors, everything: bool) -> None:
    """Add up the driving lists, passing over blocks and postings that cannot lift a document to `need`."""
    base, low, high, scale = window.base, window.low, window.high, window.scale
    scores, seen, promising = window.scores, window.seen, window.chosen
    for word in range(len(seen)):
        seen[word] = 0
    for slot in range(high - low if everything else 0):
        scores[slot] = 0
        seen[slot >> 6] |= 1 << (slot & 63)
    for c in range(len(cursors)):
        cursor, state, anchor = cursors[c], states[c >> 1], c & 1
        own = state.bound - state.text_bound if anchor else state.text_bound
        weight, least = state.weight, window.need - (state.bound if window.phrase else window.total) + own
        bar = least_promise(weight, anchor, least)
        while state.drives and seek(cursor, low) < high:
            if block_bound(cursor.block, weight, anchor, scale) >= least:
                block, found = layout(cursor), 0
                for index in range(cursor.index, cursor.length if cursor.last < high else place(block, high)):
                    _, count, prominence = posting(block, index)
                    promising[found] = index
                    found += promise(count, prominence) >= bar
                for index in promising[:found]:
                    document, count, prominence = posting(block, index)
                    points = score(weight, anchor, count, prominence, scale * lengths[np.uint64(base + document)])
                    slot = (document - low) & (WINDOW - 1)
                    scores[slot] = points + (scores[slot] & -(seen[slot >> 6] >> (slot & 63) & 1))
                    seen[slot >> 6] |= (points >= least) << (slot & 63)
            seek(cursor, min(cursor.last + 1, high))


@helper
def _list_candidates(window: Record, factors: Factors, filtered: bool) -> None:
    found, least, first = 0, window.need - window.rest, window.base + window.low
    for word in range((window.high - window.low + 63) >> 6):
        bits = window.seen[word]
        while bits:
            slot, bits = 64 * word + lowest_bit(bits), bits & (bits - 1)
            window.slots[found] = slot
            found += (window.scores[slot] >= least) & (not filtered or factors[first + slot] > 0)
    window.found = found


@helper
def _probe(window: Record, state: Record, cursors: Cursors, c: int, lengths: Factors) -> None:
    """Look the candidates up in a term that did not drive, and keep those that can still win."""
    if state.drives or not state.bound or not (state.weight or state.required):
        return
    window.rest -= 0 if window.phrase else state.bound
    kept, least, scores, gains = 0, window.need - window.rest, window.scores, window.gains
    for slot in window.slots[: window.found]:
        gains[slot], window.wanted[slot] = -1, 1
    for anchor in range(2):
        if cursors[c + anchor].document < window.high:
            _look_up(window, cursors[c + anchor], state.weight, anchor, lengths)
    for slot in window.slots[: window.found]:
        has, total = gains[slot] >= 0, min(scores[slot], gains[slot]) if window.phrase else scores[slot] + gains[slot]
        scores[slot], window.slots[kept], window.wanted[slot] = choose(has, total, scores[slot]), slot, 0
        kept += (scores[slot] >= least) & (has | (not state.required))
    window.found = kept


@inline
def _look_up(window: Record, cursor: Record, weight: int, anchor: int, lengths: Factors) -> None:
    """Add one list's scores to the candidates' `gains`, in which -1 means that no list has had the document."""
    base, low, found, scale, slots, chosen = (
        window.base,
        window.low,
        window.found,
        window.scale,
        window.slots,
        window.chosen,
    )
    stop, most = 0, PHRASE_HITS if window.phrase else 255
    while stop < found and skip(cursor, low + slots[stop]):
        fetch(cursor.postings, min(cursor.block + 16, cursor.stop - 16))
        block, last, first, count = layout_at(cursor, cursor.block), header(cursor.block)[0], stop, 0
        while stop < found and low + slots[stop] <= last:
            stop += 1
        if stop - first > SEARCHED:
            for index in range(block[2]):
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


@inline
def _phrase_score(cursors: Cursors, c: int, document: int, weight: int, length: float, times: int) -> int:
    """What a term's two lists give a document, counting at most `times` hits in its body."""
    total = 0
    for anchor in range(2):
        cursor = cursors[c + anchor]
        if seek(cursor, document) == document:
            _, count, prominence = posting(layout(cursor), cursor.index)
            total += score(weight, anchor, min(count, times), prominence, length)
    return total
