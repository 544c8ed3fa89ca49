"""The second stage's evidence, read from the hitlists of the best few documents.

Each signal is a sum over query terms, weighted by their idf, so that all are in the units of the first-stage score.
Proximity follows Metzler and Croft's sequential dependence model (2005); sections and passages follow Callan (1994).
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from invindex.analysis.folding import INNER
from invindex.barrels.postings import (
    BODY,
    HEAD,
    Cursors,
    Sources,
    case_of,
    form_of,
    hitlist,
    list_of,
    read_hit,
    run,
    runs_of,
    seek,
    start_all,
)
from invindex.kernels.kernel import Array, FloatGrid, Floats, IntGrid, Ints, Kernel, Record, helper, inline, record

SIGNALS = ("title", "url", "heading", "member", "section", "proximity", "phrase", "form", "case")
TITLE, URL, HEADING, MEMBER, SECTION, PROXIMITY, PHRASE, FORM, CASE = range(len(SIGNALS))

MOST_TERMS = 60  # one bit each
NEAR = 8  # positions
STRIDE = 16  # a passage is two strides long
LEAD = 5  # words quoted before the first hit
QUOTED = 2 * STRIDE + LEAD
SECTION_LENGTH = 120  # a section of this many words is neither long nor short
HEADING_HITS = 3.0  # a hit in a heading is worth this many in its section
HEADING_PULL = 2.0  # in choosing the section to show: a definition beats a mention
ANOTHER_NAME = 0.6  # and the fragment `os.path.join` is not what `os.path` asks for
WHOLE_NAME = 1.25  # and one with every word is: even a stop word may be a name, as in `List.of`
PARTS_ONLY = 0.3  # and a section on `get_user_id` is not what `get_group_id` asks for
TITLED = 0.3  # and a word that the title has tells little, for every section is about it

TERM = record(
    weight=np.float64, form=np.int64, case=np.int64, word=np.int64, marked=np.int64, times=np.int64,
    first=np.int64, stop=np.int64,
)  # fmt: skip
PAIR = record(left=np.int64, right=np.int64, distance=np.int64, weight=np.float64, exact_weight=np.float64)
# For each run: the weight of the terms in it, how many it has, the weight of the query's words that it adds to the
# title's, and whether it `ends` in one. For a section's text: the section's scores, the part of them that is for words
# which the title has too, and a bit for each of its terms.
TALLY = record(
    weight=np.float64, words=np.float64, new=np.float64, ends=np.bool_,
    score=np.float64, nearness=np.float64, titled=np.float64, terms=np.int64,
)  # fmt: skip
# `run` is the text of the best section and `position` starts its best passage. `hits` has a bit for each word from
# there that is to be marked, `terms` one for each term that the document has, and `held` for those of that section.
FOCUS = record(run=np.int64, position=np.int64, hits=np.int64, terms=np.int64, held=np.int64)
PLACE = record(position=np.int64, run=np.int64)  # of a hit; a term's are those from its `first` to its `stop`
Places: TypeAlias = Annotated[Array, PLACE]
Terms: TypeAlias = Annotated[Array, TERM]
Tallies: TypeAlias = Annotated[Array, TALLY]


@inline
def _text_run(number: int) -> int:
    """The run that holds the text of the section that this run is part of."""
    return HEAD - 1 if number < HEAD else number + 2 - (number - HEAD) % 3


@inline
def _add_passage(passages: Floats, position: int, done: int, weight: float) -> int:
    """Add weight to the two passages that hold a position, unless they are `done`. Gives the last."""
    last = position // STRIDE
    for passage in range(max(last - 1, done + 1), min(last + 1, len(passages))):
        passages[passage] += weight
    return last


@helper
def _read(
    cursor: Record,
    term: Record,
    bit: int,
    source: Record,
    first: int,
    tallies: Tallies,
    passages: Floats,
    places: Places,
    row: Floats,
) -> None:
    """Tally one term's hits run by run, and note where they are."""
    (at, end), position, style = hitlist(cursor), 0, 0
    number, section, passage, boundary, typed, cased, hits = -1, -1, -1, 0, 0, 0, 0
    best = frequency = per_hit = 0.0
    width = kind = times = 0
    titled = False
    weight, form, case = term.weight, term.form, term.case
    while at < end:
        at, position, style = read_hit(at, position, style)
        if position >= boundary and number + 1 < len(tallies):
            while position >= boundary and number + 1 < len(tallies):
                number += 1
                begin, width, kind = run(source, first + number)
                boundary = begin + width + 1
            if _text_run(number) != section:
                _add_section(tallies, section, weight, frequency, titled, bit)
                section, frequency = _text_run(number), 0.0
            heading = HEADING_HITS if number >= HEAD else 1.0
            times, best, per_hit = 0, 0.0, 2 / (1 + width / SECTION_LENGTH) if kind == BODY else heading
        inner, exact = case_of(style) == INNER, form_of(style) == form
        worth = 0.3 if inner else (1.0 if exact else 0.8) * (1.0 if case_of(style) == case or not case else 0.9)
        typed, cased, hits = typed + (exact and not inner), cased + (case_of(style) == case), hits + 1
        frequency += worth * per_hit
        if kind != BODY:
            tallies[number].weight += weight * max(worth - best, 0.0)
            tallies[number].words += term.word * max(worth - best, 0.0)
            times += not inner
            tallies[number].ends |= position + 2 == boundary and not inner and times <= term.times
            if term.word and not inner and not titled and best < 0.5:
                tallies[number].new += weight
            best, titled = max(best, worth), titled or (number == 1 and not inner)
        if number >= HEAD - 1 and position // STRIDE > passage:
            passage = _add_passage(passages, position, passage, weight)
        if term.stop < len(places):
            places[term.stop].position, places[term.stop].run = position, number
            term.stop += 1
    _add_section(tallies, section, weight, frequency, titled, bit)
    row[FORM] += weight * typed / (typed + 0.2 * (hits - typed) + 0.2)
    row[CASE] += weight * (case > 0) * cased / (cased + 0.2 * (hits - cased) + 0.2)


@inline
def _add_section(tallies: Tallies, section: int, weight: float, frequency: float, titled: bool, bit: int) -> None:
    if 0 <= section < len(tallies):
        tally, score = tallies[section], weight * frequency / (frequency + 1.2)
        tally.score, tally.titled, tally.terms = tally.score + score, tally.titled + score * titled, tally.terms | bit
        tallies[1].terms |= bit * titled


@helper
def _pair(pair: Record, terms: Terms, places: Places, tallies: Tallies, passages: Floats, row: Floats) -> None:
    """Score how closely one query term is followed by the next."""
    left, right = terms[pair.left], terms[pair.right]
    j, near, exact, section, passage, best = right.first, 0.0, 0, -1, -1, 0.0
    for i in range(left.first, left.stop if right.stop > right.first else left.first):
        ideal = places[i].position + pair.distance
        while j + 1 < right.stop and abs(places[j + 1].position - ideal) <= abs(places[j].position - ideal):
            j += 1
        apart = abs(places[j].position - ideal)
        if apart > NEAR or places[i].run != places[j].run:
            continue
        nearness = 2 / (2 + apart)
        near, exact = near + nearness, exact + (apart == 0)
        if _text_run(places[i].run) != section:
            section, best = _text_run(places[i].run), 0.0
        if nearness > best:
            tallies[section].nearness += pair.weight * (nearness - best)
            best = nearness
        if apart == 0 and places[i].run >= HEAD - 1:
            passage = _add_passage(passages, places[i].position, passage, pair.weight / 2)
    row[PROXIMITY] += pair.weight * near / (near + 1.5)
    row[PHRASE] += pair.exact_weight * exact / (exact + 0.5)


@inline
def _fit(tally: Record, width: int, total: float) -> float:
    """How nearly a short run is the query and nothing else."""
    return float(tally.weight * tally.weight / total * math.sqrt(min(tally.words / max(width, 1), 1.0)))


@Kernel
def measure(
    sources: Sources,
    numbers: IntGrid,
    terms: Terms,
    pairs: Annotated[Array, PAIR],
    documents: Ints,
    cursors: Cursors,
    all_tallies: Tallies,
    all_passages: Floats,
    places: Places,
    rows: FloatGrid,
    foci: Annotated[Array, FOCUS],
) -> None:
    """Fill a row of SIGNALS and a focus for each of `documents`, which must rise."""
    s, total, words, typed = -2, 1e-9, 1e-9, 0
    for term in terms:
        total, words, typed = total + term.weight, words + term.weight * term.word, typed + term.word
    for d in range(len(documents)):
        while s < 0 or documents[d] >= sources[s].base + sources[s].documents:
            s += 2
            start_all(cursors, sources, s, numbers)
        source, row, focus = sources[s], rows[d], foci[d]
        document = documents[d] - source.base
        first, stop = runs_of(source, document)
        begin, width, _ = run(source, stop - 1)
        tallies, passages = all_tallies[: stop - first], all_passages[: (begin + width) // STRIDE + 1]
        for tally in tallies:
            tally.weight = tally.words = tally.new = tally.ends = 0
            tally.score = tally.nearness = tally.titled = tally.terms = 0
        for p in range(len(passages)):
            passages[p] = 0
        used = wholes = 0
        for t in range(len(terms)):
            terms[t].first = terms[t].stop = used
            if seek(cursors[list_of(t, 0)], document) == document:
                focus.terms |= 1 << t
                wholes |= (terms[t].marked > terms[t].word) << t
                _read(cursors[list_of(t, 0)], terms[t], 1 << t, source, first, tallies, passages, places, row)
            elif seek(cursors[list_of(t, 1)], document) == document:
                focus.terms |= 1 << t
            used = terms[t].stop
        for pair in pairs:
            _pair(pair, terms, places, tallies, passages, row)
        _judge(source, first, total, words, typed, wholes, tallies, passages, row, focus)
        _quote(source, first, terms, places, focus)


@helper
def _judge(
    source: Record,
    first: int,
    total: float,
    words: float,
    typed: int,
    wholes: int,
    tallies: Tallies,
    passages: Floats,
    row: Floats,
    focus: Record,
) -> None:
    """Find the best section, and the best passage in it. `wholes` has a bit for each identifier that is found."""
    row[URL] = _fit(tallies[0], run(source, first)[1], total)
    row[TITLE] = _fit(tallies[1], run(source, first + 1)[1], total)
    # A query that the title answers leads to the top of the page, unless a heading is the very query.
    best, named = -1.0, tallies[1].weight > 0.75 * total
    for n in range(HEAD - 1, len(tallies), 3):
        tally, heading, member = tallies[n], 0.0, 0.0
        if not tally.score and best >= 0:
            continue
        if n >= HEAD and tallies[n - 2].weight + tallies[n - 1].weight:
            for name in range(n - 2, n):  # its fragment and its title
                width = run(source, first + name)[1]
                heading = max(heading, _fit(tallies[name], width, total))
                if tallies[name].new and tallies[1].new:
                    share = (tallies[name].new + tallies[1].new) / words
                    member = max(member, total * share**6 * math.sqrt(min(tallies[name].words / max(width, 1), 1.0)))
        score = tally.score + tally.nearness / 2
        row[SECTION] = max(row[SECTION], score)
        row[HEADING] = max(row[HEADING], heading**3 / total**2)  # a long page has a heading for half of anything
        row[MEMBER], heading = max(row[MEMBER], member), max(heading, member)
        if heading and tallies[n - 2].weight and not tallies[n - 2].ends:
            heading *= ANOTHER_NAME
        elif heading and tallies[n - 2].words > typed - 0.5:
            heading *= WHOLE_NAME
        if named and n <= HEAD + 2 and score > 0:
            heading = max(heading, 0.9 * total)
        pull = score - (1 - TITLED) * tally.titled + HEADING_PULL * (heading + heading**3 / total**2)
        if wholes & ~tally.terms and not member:
            pull *= PARTS_ONLY
        if pull > best and (score > 0 or n == len(tallies) - 1 or run(source, first + n)[1]):
            best, focus.run, focus.held = pull, n, tally.terms | tallies[1].terms
    begin, width, _ = run(source, first + focus.run)
    best = 0.0
    for p in range(len(passages)):
        if passages[p] > best and begin // STRIDE <= p <= (begin + width) // STRIDE:
            best, focus.position = passages[p], p * STRIDE


@helper
def _quote(source: Record, first: int, terms: Terms, places: Places, focus: Record) -> None:
    """Start the passage just before its first hit, and note which of its words are hits."""
    begin = run(source, first + focus.run)[0]
    earliest = end = focus.position + 2 * STRIDE
    for term in terms:
        for place in places[term.first : term.stop if term.marked else term.first]:
            if place.run == focus.run and focus.position <= place.position < earliest:
                earliest = place.position
    focus.position = begin if earliest == end or end <= begin + QUOTED else max(earliest - LEAD, begin)
    for term in terms:
        for place in places[term.first : term.stop if term.marked else term.first]:
            if place.run == focus.run and focus.position <= place.position < focus.position + QUOTED:
                focus.hits |= 1 << (place.position - focus.position)
