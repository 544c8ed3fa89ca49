"""Whether a document meets a plan's conditions. Hitlists are read only for phrases and fields, and only at the end."""

from typing import Annotated, TypeAlias

import numpy as np

from invindex.barrels.postings import BODY, Cursors, hitlist, kind_of, list_of, read_hit, seek
from invindex.kernels.kernel import Array, helper, inline

# A row for each term of each pattern of each clause.
CONDITION = np.dtype([(name, np.int64) for name in ("clause", "negated", "pattern", "term", "offset", "field")])
READER = np.dtype([(name, np.int64) for name in ("at", "end", "position", "style", "offset")])  # in a hitlist
Conditions: TypeAlias = Annotated[Array, CONDITION]
Readers: TypeAlias = Annotated[Array, READER]


@helper
def meets(document: int, conditions: Conditions, cursors: Cursors, readers: Readers, enough: int) -> int:
    """0 if not; else how often its first clause holds, up to `enough`. Ask about documents in rising order."""
    first, held, times = 0, 0, 0
    while first < len(conditions):
        row, stop = conditions[first], pattern_end(conditions, first)
        held = held or _holds(document, conditions, first, stop, cursors, readers, 1 if first else enough)
        if stop == len(conditions) or conditions[stop].clause != row.clause:
            if bool(held) == bool(row.negated):
                return 0
            held, times = 0, times or held
        first = stop
    return times or 1


@inline
def shape(conditions: Conditions) -> tuple[bool, bool]:
    """Whether they only ask for all of their terms, and whether they only ask for any one."""
    every = either = True
    for n in range(len(conditions)):
        row, before = conditions[n], conditions[max(n - 1, 0)]
        simple = row.offset < 0 and not row.negated
        every &= simple and (row.clause != before.clause or row.pattern == before.pattern)
        either &= simple and row.clause == before.clause and (n == 0 or row.pattern != before.pattern)
    return every, either


@inline
def pattern_end(conditions: Conditions, first: int) -> int:
    row, stop = conditions[first], first + 1
    while stop < len(conditions) and conditions[stop].pattern == row.pattern and conditions[stop].clause == row.clause:
        stop += 1
    return stop


@inline
def _holds(
    document: int, conditions: Conditions, first: int, stop: int, cursors: Cursors, readers: Readers, enough: int
) -> int:
    sides = 3  # a bit for the text and one for anchor text, while it has every term so far
    for row in range(first, stop):
        here = 0
        for side in range(2):
            here |= (seek(cursors[list_of(conditions[row].term, side)], document) == document) << side
        if not here:
            return 0
        sides &= here
    if conditions[first].offset < 0:
        return 1
    for side in range(2):
        if sides >> side & 1:
            for row in range(first, stop):
                at, end = hitlist(cursors[list_of(conditions[row].term, side)])
                _add_reader(readers, row - first, at, end, conditions[row].offset)
            times = _aligned(readers, stop - first, conditions[first].field, enough)
            if times:
                return times
    return 0


@inline
def _add_reader(readers: Readers, n: int, at: int, end: int, offset: int) -> None:
    """Put it among the first `n`, which are in order of length."""
    while n and readers[n - 1].end - readers[n - 1].at > end - at:
        readers[n], n = readers[n - 1], n - 1
    reader = readers[n]
    reader.end, reader.offset = end, offset
    reader.at, reader.position, reader.style = read_hit(at, 0, 0)


@inline
def _aligned(readers: Readers, words: int, field: int, enough: int) -> int:
    """Count a phrase. A list is read only as far as a place where all the shorter ones agree that it could start."""
    n = start = times = 0
    while times < enough:
        reader = readers[n]
        at, position, style, wanted = reader.at, reader.position, reader.style, start + reader.offset
        while position < wanted or (field != BODY and kind_of(style) != field):
            if at >= reader.end:
                return times
            at, position, style = read_hit(at, position, style)
        reader.at, reader.position, reader.style = at, position, style
        n, start = n + 1 if position == wanted or not n else 0, start + position - wanted
        if n == words:
            n, start, times = 0, start + 1, times + 1
    return times
