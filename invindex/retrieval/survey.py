"""How each site of a snapshot uses a word: on how many pages, and whether it calls itself by it."""

from typing import Annotated, NamedTuple

import numpy as np

from invindex.analysis.scanner import tokenize
from invindex.barrels.barrel import Barrel
from invindex.barrels.postings import CURSOR, END, HEAD, Cursors, Sources, layout, posting, seek, start
from invindex.kernels.kernel import Array, IntGrid, Ints, Kernel
from invindex.retrieval.matching import count_terms, locate
from invindex.retrieval.snapshot import Snapshot, remembered

LONGEST_NAME = 200  # characters of a title or heading


class Site(NamedTuple):
    pages: int
    front: tuple[int, float, int]  # its front page has the fewest words in its path, then the most importance
    names: frozenset[str]  # the words of the host, and of that page's title and first heading


class Survey:
    """It is kept with its snapshot, and so must not refer to it."""

    def __init__(self, snapshot: Snapshot) -> None:
        kinds, described = snapshot.kinds
        hosts, places = np.unique([host for host, _, _ in described], return_inverse=True)
        self.hosts: list[str] = hosts.tolist()
        self._sites = np.where(snapshot.live, places[kinds], len(hosts)).astype(np.int32)  # the dead come last
        self._pages = np.bincount(self._sites, minlength=len(hosts) + 1)
        widths = [barrel.arrays["runs"]["width"][barrel.arrays["first_runs"][:-1]] for barrel in snapshot.barrels]
        self._widths = np.concatenate([np.empty(0, np.uint32), *widths])
        least = np.full(len(hosts) + 1, self._widths.max(initial=0))
        np.minimum.at(least, self._sites, self._widths)
        self._shortest = np.flatnonzero(self._widths == least[self._sites])
        self.live: list[int] = np.flatnonzero(self._pages[:-1]).tolist()  # the places in `hosts` of those with pages
        self._described: dict[int, Site] = {}

    def frequencies(self, snapshot: Snapshot, spelling: str) -> list[int]:
        """For each of `hosts`, the pages that have a word."""
        counts = np.zeros(len(self._pages), np.int64)
        sources, ids = snapshot.sources, [vocabulary.ids([spelling]) for vocabulary in snapshot.vocabularies]
        if len(self.hosts) == 1:
            counts[0] = count_terms(snapshot, sources, ids)[:, 0].sum()
        else:
            _tally(sources, locate(sources, ids)[0], self._sites, np.empty(1, CURSOR), counts)
        found: list[int] = counts.tolist()
        return found

    def site(self, snapshot: Snapshot, place: int) -> Site:
        if place not in self._described:
            numbers = self._shortest[self._sites[self._shortest] == place]
            number = numbers.item(np.lexsort((snapshot.keys[numbers], -snapshot.importance[numbers]))[0])
            front = self._widths.item(number), -snapshot.importance.item(number), snapshot.keys.item(number)
            names = _words(self.hosts[place], *_titles(*snapshot.place(number)))
            self._described[place] = Site(self._pages.item(place), front, names)
        return self._described[place]


@remembered
def survey_of(snapshot: Snapshot) -> Survey:
    return Survey(snapshot)


@remembered
def site_frequencies(snapshot: Snapshot, spelling: str) -> list[int]:
    return survey_of(snapshot).frequencies(snapshot, spelling)


def _titles(barrel: Barrel, number: int) -> tuple[str, str]:
    starts = barrel.table("runs", number)["byte"][HEAD + 1 : HEAD + 3].tolist()
    heading = barrel.read(number, starts[1])[starts[0] :] if starts else b""
    return barrel.stored_fields(number).title, heading.decode()


def _words(*texts: str) -> frozenset[str]:
    data = " ".join(text[:LONGEST_NAME] for text in texts).encode()
    return frozenset(data[start:end].decode().lower() for start, end, _, _ in tokenize(data).tolist())


@Kernel
def _tally(
    sources: Sources, numbers: IntGrid, sites: Annotated[Array, np.int32], cursors: Cursors, counts: Ints
) -> None:
    cursor = cursors[0]
    for s in range(0, len(sources), 2):
        start(cursor, sources[s], numbers[s, 0])
        while seek(cursor, cursor.last + 1) < END:
            block = layout(cursor)
            for index in range(cursor.length):
                counts[sites[sources[s].base + posting(block, index)[0]]] += 1
