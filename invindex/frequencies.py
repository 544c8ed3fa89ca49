"""How many documents have a term. Deleted ones never count, so no score depends on when barrels were merged."""

from invindex.kernel import Factors, IntGrid, Ints, Kernel
from invindex.postings import END, Cursors, Sources, find, hitlist, layout, posting, read_hit, seek, start


@Kernel
def locate(sources: Sources, terms: Ints, live: Factors, cursors: Cursors, numbers: IntGrid, frequencies: Ints) -> None:
    """Find each term in each source. Count the live documents that have it: at 2n in text, at 2n + 1 in anchor text."""
    cursor = cursors[0]
    for n in range(len(frequencies)):
        frequencies[n] = 0
    for s in range(len(sources)):
        source = sources[s]
        for t in range(len(terms)):
            numbers[s, t] = find(source, terms[t])
            count = start(cursor, source, numbers[s, t])
            while not source.whole and seek(cursor, cursor.last + 1) < END:
                for index in range(cursor.length):
                    count -= live[source.base + posting(layout(cursor), index)[0]] == 0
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
