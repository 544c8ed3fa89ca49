"""The first stage: the best documents by BM25F (Robertson, Zaragoza and Taylor, 2004), anchor text and a factor.

It is MaxScore (Turtle and Flood, 1995) over windows of documents, with bounds from the blocks in each window. A few
lists drive: they are read in full and name the candidates. The others are probed only for candidates that can still
win. Scores add up as whole numbers and ties go by key, so neither pruning nor the order of documents changes a result.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from invindex.conditions import Conditions, Readers, meets, pattern_end
from invindex.kernel import Array, Floats, IntGrid, Ints, Kernel, Record, bit_length, helper, inline, record
from invindex.postings import END, Cursors, Sources, find, header, hitlist, posting, read_hit, seek, start

K1, B = 1.2, 0.6
PROMINENCE_WEIGHT = 0.25  # what a unit of prominence is worth, in hits in a body of average length
ANCHOR_WEIGHT, ANCHOR_K = 0.3, 4.0
UNIT = 1 << 20  # one point of score
WINDOW = 2048

WINNER = record(score=np.float64, key=np.uint64, number=np.int64, text=np.int64)
STATE = np.dtype([(name, np.int64) for name in (
    "weight", "frequency", "required", "leads", "drives", "text_bound", "bound", "order"
)])  # fmt: skip
Factors: TypeAlias = Annotated[Array, np.float32]  # PageRank and boosts multiply a score; 0 rules a document out
Winners: TypeAlias = Annotated[Array, WINNER]
States: TypeAlias = Annotated[Array, STATE]


@inline
def idf(documents: int, frequency: int) -> float:
    return math.log(1 + (max(documents - frequency, 0) + 0.5) / (frequency + 0.5))


@Kernel
def locate(sources: Sources, terms: Ints, live: Factors, cursors: Cursors, numbers: IntGrid, frequencies: Ints) -> None:
    """Find each term in each source. Count the live documents that have it: at 2n in text, at 2n + 1 in anchor text."""
    cursor = cursors[0]
    for s in range(len(sources)):
        source = sources[s]
        for t in range(len(terms)):
            numbers[s, t] = find(source, terms[t])
            count = start(cursor, source, numbers[s, t])
            while not source.whole and seek(cursor, cursor.last + 1) < END:
                for index in range(cursor.length):
                    count -= live[source.base + posting(cursor, index)[0]] == 0
            frequencies[2 * t + (s & 1)] += count


@Kernel
def count_forms(sources: Sources, words: IntGrid, allowed: Factors, cursors: Cursors, counts: Ints) -> None:
    """For each wordID and form, count the allowed documents whose text has it."""
    cursor = cursors[0]
    for s in range(0, len(sources), 2):
        for w in range(len(words)):
            start(cursor, sources[s], find(sources[s], words[w, 0]))
            while seek(cursor, cursor.document + 1) < END:
                if allowed[sources[s].base + cursor.document]:
                    (at, end), style = hitlist(cursor), 0
                    while at < end:
                        at, _, style = read_hit(at, 0, style)
                        if style >> 2 & 31 == words[w, 1]:
                            counts[w] += 1
                            break


@inline
def _score(weight: int, side: int, count: int, prominence: int, norm: float) -> int:
    if side:
        return int(weight * ANCHOR_WEIGHT * prominence / (prominence + ANCHOR_K))
    frequency = count + PROMINENCE_WEIGHT * prominence * norm
    return int(weight * frequency / (frequency + K1 * norm))


@helper
def _block_bound(block: int, weight: int, side: int, slope: float) -> int:
    """A length can be no less than count times spacing, and then the score rises with the count."""
    _, spacing, count, prominence = header(block)
    return _score(weight, side, count, prominence, 1 - B + slope * spacing * count) + 1


@inline
def _window_bound(cursor: Record, low: int, high: int, weight: int, side: int, slope: float) -> int:
    """The most that a list can add to a document from `low` to `high`, or 0 if it has none of them."""
    bound = int(seek(cursor, low) < high)
    if bound and weight:
        for block in range(cursor.block, cursor.stop, 16):
            bound = max(bound, _block_bound(block, weight, side, slope))
            if header(block)[0] >= high - 1:
                break
    return bound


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


@inline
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
def _as_phrase(document: int, norm: float, states: States, cursors: Cursors, times: int) -> tuple[int, int]:
    """The score if no term counts more often than the phrase occurs; and `times`, cut to what its terms allow."""
    for t in range(len(states)):
        if states[t].required and seek(cursors[2 * t], document) == document:
            times = min(times, max(posting(cursors[2 * t], cursors[2 * t].index)[1], 1))
    score = 0
    for c in range(len(cursors)):
        if seek(cursors[c], document) == document:
            _, count, prominence = posting(cursors[c], cursors[c].index)
            score += _score(states[c >> 1].weight, c & 1, min(count, times), prominence, norm)
    return score, times


@inline
def _worse(score: float, key: int, other: Record) -> bool:
    return bool(score < other.score or (score == other.score and key > other.key))


@helper
def _replace_worst(heap: Winners, score: float, key: int, number: int, text: int) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and _worse(heap[child + 1].score, heap[child + 1].key, heap[child]):
            child += 1
        if _worse(score, key, heap[child]):
            break
        heap[at], at = heap[child], child
    heap[at].score, heap[at].key, heap[at].number, heap[at].text = score, key, number, text


@inline
def _sort(heap: Winners) -> int:
    """Heapsort. Rows that were never used score -1 and end up last; gives the number of the others."""
    used = 0
    for size in range(len(heap) - 1, -1, -1):
        last = heap[size]
        score, key, number, text = last.score, last.key, last.number, last.text
        heap[size] = heap[0]
        used += heap[size].score >= 0
        if size:
            _replace_worst(heap[:size], score, key, number, text)
    return used


@Kernel
def best(
    sources: Sources,
    numbers: IntGrid,
    frequencies: Ints,
    weights: Floats,
    conditions: Conditions,
    phrase: bool,
    documents: int,
    average_length: float,
    lengths: Factors,
    keys: Annotated[Array, np.uint64],
    factors: Factors,
    best_factor: float,
    states: States,
    cursors: Cursors,
    checkers: Cursors,
    readers: Readers,
    scratch: IntGrid,
    heap: Winners,
    matches: Ints,
) -> tuple[int, int]:
    """Fill `heap`, best first, and `matches`, and give their lengths. Nothing is pruned until `matches` is full."""
    scores, candidates, seen = scratch[0], scratch[1], scratch[2]
    slope, matched = B / average_length, 0
    for winner in heap:
        winner.score = -1
    for t in range(len(states)):
        state = states[t]
        state.frequency = max(frequencies[2 * t], frequencies[2 * t + 1])
        state.weight = UNIT * (K1 + 1) * weights[t] * idf(documents, state.frequency)
        state.order, state.required, state.leads = t, 0, 0
    lead_cost = _choose_leads(conditions, states)
    for s in range(0, len(sources), 2):
        base, size, high = sources[s].base, sources[s].documents, 0
        for c in range(len(cursors)):
            start(cursors[c], sources[s + (c & 1)], numbers[s + (c & 1), c >> 1])
            checkers[c] = cursors[c]
        while True:
            low = high if lead_cost < 0 else END  # with no terms to match, every document is a candidate
            for c in range(len(cursors)):
                if states[c >> 1].leads:
                    low = min(low, seek(cursors[c], high))
            if low >= size:
                break
            high, total, possible = min(low + WINDOW, size), 0, True
            need = int(heap[0].score / best_factor) - 2 if matched == len(matches) else 0
            for c in range(len(cursors)):
                state = states[c >> 1]
                bound = _window_bound(cursors[c], low, high, state.weight * (need > 0), c & 1, slope)
                state.text_bound, state.bound = (state.text_bound, state.text_bound + bound) if c & 1 else (bound, 0)
                possible &= not (c & 1 and state.required and not state.bound)
                total += bound
            if total < need or not possible:
                continue
            rest = _choose_drivers(states, need, lead_cost)

            for word in range(WINDOW >> 6):
                seen[word] = -(lead_cost < 0)
            for c in range(len(cursors)):
                cursor, state = cursors[c], states[c >> 1]
                others = total - (state.bound - state.text_bound if c & 1 else state.text_bound)
                while state.drives and cursor.document < high:
                    if _block_bound(cursor.block, state.weight, c & 1, slope) + others >= need:
                        for index in range(cursor.index, cursor.length):
                            document, count, prominence = posting(cursor, index)
                            if document >= high:
                                break
                            slot, norm = document - low, 1 - B + slope * lengths[base + document]
                            before = scores[slot] & -(seen[slot >> 6] >> (slot & 63) & 1)
                            scores[slot] = before + _score(state.weight, c & 1, count, prominence, norm)
                            seen[slot >> 6] |= 1 << (slot & 63)
                    seek(cursor, min(cursor.last + 1, high))
            found = 0
            for word in range(WINDOW >> 6):
                bits = seen[word]
                while bits:
                    slot, bits = 64 * word + bit_length(bits & -bits) - 1, bits & (bits - 1)
                    scores[slot] *= lead_cost >= 0
                    candidates[found] = slot
                    found += scores[slot] + rest >= need and low + slot < high and factors[base + low + slot] > 0

            for i in range(len(states) - 1, -1, -1):
                t = states[i].order
                state, kept = states[t], 0
                if state.drives or not state.bound or not (state.weight or state.required):
                    continue
                rest -= state.bound
                for n in range(found):
                    slot, present = candidates[n], False
                    for side in range(2):
                        cursor = cursors[2 * t + side]
                        if seek(cursor, low + slot) == low + slot:
                            _, count, prominence = posting(cursor, cursor.index)
                            norm, present = 1 - B + slope * lengths[base + low + slot], True
                            scores[slot] += _score(state.weight, side, count, prominence, norm)
                    candidates[kept] = slot
                    kept += scores[slot] + rest >= need and (present or not state.required)
                found = kept

            for n in range(found):
                number, text = base + low + candidates[n], scores[candidates[n]]
                norm, times = 1 - B + slope * lengths[number], 1
                if phrase:
                    text, times = _as_phrase(number - base, norm, states, checkers, 255)
                if matched == len(matches) and (text + 1.0) * factors[number] < heap[0].score:
                    continue
                times = meets(number - base, conditions, checkers, readers, times)
                if times and phrase:
                    text = _as_phrase(number - base, norm, states, checkers, times)[0]
                if times and matched < len(matches):
                    matches[matched], matched = number, matched + 1
                score = (text + 1.0) * factors[number]
                if times and not _worse(score, keys[number], heap[0]):
                    _replace_worst(heap, score, keys[number], number, text)
    return _sort(heap), matched
