"""The first stage: the best documents, without scoring them all.

It is MaxScore (Turtle and Flood, 1995) over windows of documents, with bounds from the blocks in each window. A few
lists are essential: they are read in full and name the candidates. The others are probed only for candidates that can
still win. The result is exactly that of scoring everything.

A query that is one phrase is scored as one term, with the weight of all its words. It occurs no more often than any of
them, so each word's posting bounds its score, and hitlists are read only if the least of those bounds could win.
"""

from typing import Annotated, NamedTuple

import numpy as np

from invindex.barrels.postings import END, Cursors, Sources, layout, list_of, posting, seek, start_all, term_of
from invindex.kernels.kernel import Array, Factors, Floats, IntGrid, Ints, Kernel, helper, inline
from invindex.retrieval.bm25 import UNIT, score, term_weight
from invindex.retrieval.conditions import Conditions, Readers, meets, pattern_end, shape
from invindex.retrieval.heap import TopK, replace_worst, sort, worse
from invindex.retrieval.window import (
    PHRASE_HITS,
    SCRATCH,
    WINDOW,
    States,
    add_essential,
    list_candidates,
    probe,
    set_bounds,
)

FIRST_WINDOW = 256  # nothing can be pruned until some documents have set the threshold


class Documents(NamedTuple):
    """A snapshot as one set of filters leaves it."""

    sources: Sources
    lengths: Factors
    keys: Annotated[Array, np.uint64]
    factors: Factors  # what multiplies each score, or 0 to rule a document out
    filtered: bool  # whether any is ruled out
    best_factor: float


class Terms(NamedTuple):
    numbers: IntGrid  # of each term in each source
    frequencies: Ints
    weights: Floats
    conditions: Conditions
    phrase: bool


class Scratch(NamedTuple):
    states: States
    cursors: Cursors
    checkers: Cursors
    readers: Readers
    window: Annotated[Array, SCRATCH]


@Kernel
def best(
    documents: Documents, count: int, total_length: int, terms: Terms, scratch: Scratch, heap: TopK, matches: Ints
) -> tuple[int, int]:
    """Fill `heap`, best first, and `matches`, and give their lengths. Nothing is pruned until `matches` is full."""
    sources, lengths, keys, factors, filtered, best_factor = documents
    numbers, frequencies, weights, conditions, phrase = terms
    states, cursors, checkers, readers, windows = scratch
    window, matched, width = windows[0], 0, FIRST_WINDOW
    window.scale, window.phrase = (count + 1) / (total_length + 1), phrase
    for row in heap:
        row.score = -1
    lead_cost = _prepare(states, conditions, frequencies, weights, count, phrase)
    every, either = shape(conditions)
    for s in range(0, len(sources), 2):
        window.base, window.high = sources[s].base, 0
        start_all(cursors, sources, s, numbers)
        for c in range(len(cursors)):
            checkers[c] = cursors[c]
        while True:
            window.low = window.high if lead_cost < 0 else END  # with no terms to match, everything is a candidate
            for c in range(len(cursors)):
                if states[term_of(c)].leads:
                    window.low = min(window.low, seek(cursors[c], window.high))
            if window.low >= sources[s].documents:
                break
            window.high, width = min(window.low + width, sources[s].documents), min(2 * width, WINDOW)
            window.threshold = int(heap[0].score / best_factor) - 2 if matched == len(matches) else 0
            if not set_bounds(window, states, cursors, lead_cost):
                continue
            window.rest = 0 if phrase else _choose_essential(states, window.threshold, -1 if every else lead_cost)
            settled = every or either  # a candidate that survives must be a match
            for state in states:
                settled &= every or state.leads >= state.essential
            add_essential(window, states, cursors, lengths, lead_cost < 0)
            list_candidates(window, factors, filtered)
            for i in range(len(states) - 1, -1, -1):
                probe(window, states[states[i].order], cursors, states[i].order, lengths)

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
                    text = min(text, _phrase_score(checkers, first, document, states[first].weight, length, times))
                if matched < len(matches):
                    matches[matched], matched = number, matched + 1
                if not worse((text + 1.0) * factors[number], keys[number], heap[0]):
                    replace_worst(heap, len(heap), (text + 1.0) * factors[number], keys[number], number, text)
    for row in heap:
        row.score /= UNIT
    return sort(heap), matched


@helper
def _prepare(
    states: States, conditions: Conditions, frequencies: Ints, weights: Floats, documents: int, phrase: bool
) -> int:
    for t in range(len(states)):
        state = states[t]
        state.frequency = max(frequencies[list_of(t, 0)], frequencies[list_of(t, 1)])
        state.weight = weights[t] * term_weight(documents, state.frequency)
        state.order, state.required, state.leads = t, 0, 0
    lead_cost = _choose_leads(conditions, states)
    if phrase:
        weight = 0
        for state in states:
            weight += state.weight * state.required
        for state in states:
            state.weight, state.essential = weight * state.required, state.leads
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
def _choose_essential(states: States, threshold: int, lead_cost: int) -> int:
    """Mark the leads, or the terms without which no document scores `threshold`. Gives the others' total bound."""
    for i in range(1, len(states)):
        moving = states[i].order
        while i and states[states[i - 1].order].bound > states[moving].bound:
            states[i].order, i = states[i - 1].order, i - 1
        states[i].order = moving
    total = cost = rest = 0
    for i in range(len(states)):
        state = states[states[i].order]
        total += state.bound
        state.essential = total >= threshold
        cost += state.frequency * state.essential
    for state in states:
        if threshold <= 0 or cost > lead_cost:
            state.essential = state.leads
        rest += 0 if state.essential else state.bound
    return rest


@inline
def _phrase_score(cursors: Cursors, term: int, document: int, weight: int, length: float, times: int) -> int:
    """What a term's two lists give a document, counting at most `times` hits in its body."""
    total = 0
    for anchor in range(2):
        cursor = cursors[list_of(term, anchor)]
        if seek(cursor, document) == document:
            _, count, prominence = posting(layout(cursor), cursor.index)
            total += score(weight, anchor, min(count, times), prominence, length)
    return total
