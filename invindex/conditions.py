"""Whether a document meets a plan's conditions. Hitlists are read only for phrases and fields, and only at the end."""

from typing import Annotated, TypeAlias

import numpy as np

from invindex.kernel import Array, helper, inline
from invindex.postings import BODY, Cursors, hitlist, read_hit, seek

# A row for each term of each pattern of each clause. A term has two cursors: 2n in the text, 2n + 1 in anchor text.
CONDITION = np.dtype([(name, np.int64) for name in ("clause", "negated", "pattern", "term", "offset", "field")])
READER = np.dtype([(name, np.int64) for name in ("at", "end", "position", "style")])  # a place in a hitlist
Conditions: TypeAlias = Annotated[Array, CONDITION]
Readers: TypeAlias = Annotated[Array, READER]


@helper
def meets(document: int, conditions: Conditions, cursors: Cursors, readers: Readers) -> bool:
    """Documents must be asked about in rising order."""
    first, held = 0, False
    while first < len(conditions):
        row, stop = conditions[first], pattern_end(conditions, first)
        held = held or _holds(document, conditions, first, stop, cursors, readers)
        if stop == len(conditions) or conditions[stop].clause != row.clause:
            if held == bool(row.negated):
                return False
            held = False
        first = stop
    return True


@inline
def pattern_end(conditions: Conditions, first: int) -> int:
    row, stop = conditions[first], first + 1
    while stop < len(conditions) and conditions[stop].pattern == row.pattern and conditions[stop].clause == row.clause:
        stop += 1
    return stop


@inline
def _holds(document: int, conditions: Conditions, first: int, stop: int, cursors: Cursors, readers: Readers) -> bool:
    sides = 3  # a bit for the text and one for anchor text, while it has every term so far
    for row in range(first, stop):
        here = 0
        for side in range(2):
            here |= (seek(cursors[2 * conditions[row].term + side], document) == document) << side
        if not here:
            return False
        sides &= here
    if conditions[first].offset < 0:
        return True
    for side in range(2):
        if sides >> side & 1:
            for row in range(first, stop):
                reader = readers[row]
                reader.at, reader.end = hitlist(cursors[2 * conditions[row].term + side])
                reader.at, reader.position, reader.style = read_hit(reader.at, 0, 0)
            if _aligned(conditions, first, stop, readers):
                return True
    return False


@inline
def _aligned(conditions: Conditions, first: int, stop: int, readers: Readers) -> bool:
    """Each list in turn catches up with the latest place at which the phrase could start."""
    row, start, agreed, field = first, 0, 0, conditions[first].field
    while agreed < stop - first:
        reader, wanted = readers[row], start + conditions[row].offset
        at, position, style = reader.at, reader.position, reader.style
        while position < wanted or (field != BODY and style >> 7 != field):
            if at >= reader.end:
                return False
            at, position, style = read_hit(at, position, style)
        reader.at, reader.position, reader.style = at, position, style
        agreed = agreed + 1 if position == wanted else 1
        start += position - wanted
        row = row + 1 if row + 1 < stop else first
    return True
