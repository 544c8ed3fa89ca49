"""The link pass: PageRank and anchor text for every page, from one snapshot of the link graph.

A link to a copy or a redirect counts for the page that stands for it. A copy's own links count for nothing.
"""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from invindex import Inlinks
from invindex.store import Transaction
from invindex.table import pack
from pipelines.pagerank import pagerank
from pipelines.record import Verdict
from pipelines.repository import ANCHORS, RECORDS, TARGETS

LINKS_A_SWEEP = 4_000_000  # anchor texts are gathered for some of the pages at a time, to bound memory
MOST_ANCHORS = 200  # different texts for one page


class LinkGraph:
    """Pages are numbered in docID order. With `unfetched`, so is every URL that they link to."""

    def __init__(self, txn: Transaction, unfetched: bool = False) -> None:
        self._txn = txn
        known, leaders, self._sources = array("Q"), array("Q"), array("Q")
        for _, record in RECORDS.items(txn):
            if leader := record.id if record.verdict == Verdict.NOINDEX else record.leader:
                known.append(record.id)
                leaders.append(leader)
                if leader == record.id:
                    self._sources.append(record.id)
        self._known, stands_for = np.array(known, np.uint64), np.array(leaders, np.uint64)
        if unfetched:
            linked = np.concatenate([self._known, *map(self._targets, self._sources)])
            self._known, first = np.unique(linked, return_index=True)
            linked[: len(known)] = stands_for
            stands_for = linked[first]
        self.ids, numbers = np.unique(stands_for, return_inverse=True)
        self._numbers = numbers.astype(np.int32)

    def ranks(self, seeds: Sequence[int] = ()) -> NDArray[np.float64]:
        """PageRank in the order of `ids`, with a mean of 1."""
        sources, targets = array("i"), array("i")
        for _, source, linked in self._links():
            distinct = np.unique(linked[linked >= 0])
            targets.frombytes(distinct.tobytes())
            sources += array("i", [source]) * len(distinct)
        self._edges = len(targets)
        starts = np.unique(self._numbers[np.isin(self._known, np.array(seeds, np.uint64))]).tolist()
        return pagerank(np.frombuffer(sources, np.int32), np.frombuffer(targets, np.int32), len(self.ids), starts)

    def inlinks(self) -> Iterator[Inlinks]:
        ranks = self.ranks()
        sweeps = self._edges // LINKS_A_SWEEP + 1
        for sweep in range(sweeps):
            anchors = self._anchors(sweep, sweeps)
            for number in range(sweep, len(self.ids), sweeps):
                texts = sorted(anchors.pop(number, []), key=lambda text: (-text[1], text[0]))[:MOST_ANCHORS]
                yield Inlinks(int(self.ids[number]), float(ranks[number]), texts)

    def _anchors(self, sweep: int, sweeps: int) -> dict[int, list[tuple[str, int]]]:
        uses: Counter[tuple[int, str]] = Counter()
        for id, _, linked in self._links():
            wanted = (linked >= 0) & (linked % sweeps == sweep)
            texts = ANCHORS.get(self._txn, pack(id)) or []
            uses.update(set(compress(zip(linked.tolist(), texts, strict=False), wanted.tolist())))
        anchors = defaultdict(list)
        for (number, text), count in uses.items():
            if text:
                anchors[number].append((text, count))
        return anchors

    def _links(self) -> Iterator[tuple[int, int, NDArray[np.int32]]]:
        """Each page's docID and number, and the number that each of its links leads to, or -1."""
        for id, source in zip(self._sources, self.ids.searchsorted(self._sources).tolist(), strict=True):
            targets = self._targets(id)
            at = self._known.searchsorted(targets) % len(self._known)
            linked = self._numbers[at]
            linked[(self._known[at] != targets) | (linked == source)] = -1
            yield id, source, linked

    def _targets(self, id: int) -> NDArray[np.uint64]:
        return np.frombuffer(TARGETS.get(self._txn, pack(id)) or b"", np.uint64)
