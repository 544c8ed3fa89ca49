"""One committed state of the vector store, joined to one snapshot of the index.

Like a snapshot it holds addresses inside LMDB's map, so whoever uses it keeps a transaction open on both stores.
The next one takes over what this one has worked out, and reads only the blocks that are new.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from xxhash import xxh32_intdigest

from invindex.barrels.barrel import Barrel
from invindex.kernels.kernel import Array, address, record
from invindex.retrieval.snapshot import Snapshot
from invindex.storage.store import Transaction
from invindex.vectors import codes
from invindex.vectors.blocks import PAGE, Manifest
from invindex.vectors.codes import ADDRESSES, PAGE_SIMILARITY, PASSAGE, PASSAGE_SIMILARITY, SPAN, Probe
from invindex.vectors.embedder import QueryVector

SHORTLIST = 200  # pages that are chosen by their signs, and then compared by their codes
NEIGHBOUR = record(key=np.uint64, number=np.int64, distance=np.int64, similarity=np.float64)


class Similarities(NamedTuple):
    pages: Array  # a PAGE_SIMILARITY for each document; its `count` is 0 if it has no vectors
    passages: Array  # a PASSAGE_SIMILARITY for each vector; a page's are the `count` from its `offset`


class Vectors:
    """`pages` and `spans` have a row for each stored page, and an empty one at the end. `places` has each document's.

    A span is empty if its document has changed. If the document is gone, its number is -1 too.
    """

    def __init__(self, txn: Transaction, snapshot: Snapshot, earlier: "Vectors | None") -> None:
        self.snapshot, self.manifest = snapshot, (manifest := Manifest.read(txn))
        self._data = [manifest.data(txn, meta) for meta in manifest.blocks]
        sizes = np.array([(meta.pages, meta.passages) for meta in manifest.blocks], np.int64).reshape(-1, 2)
        self._addresses = np.empty(len(sizes), ADDRESSES)
        self._addresses["passages"] = np.fromiter(map(address, self._data), np.int64) + sizes[:, 0] * PAGE.itemsize
        self._addresses["signs"] = self._addresses["passages"] + sizes[:, 1] * PASSAGE.itemsize
        self._addresses["codes"] = self._addresses["signs"] + sizes[:, 1] * manifest.dimensions // 8

        known, joined = (earlier._pages, earlier._spans) if earlier else ({}, {})
        if earlier and earlier.snapshot is snapshot:
            self._documents: _Documents = earlier._documents
        else:
            self._documents, joined = _Documents(snapshot), {}
        self._pages: dict[int, bytes] = {
            meta.name: known.get(meta.name) or manifest.block(meta, data, whole=False).pages.tobytes()
            for meta, data in zip(manifest.blocks, self._data, strict=True)
        }
        self._spans: dict[int, bytes] = {
            name: joined.get(name) or self._documents.spans(np.frombuffer(pages, PAGE)).tobytes()
            for name, pages in self._pages.items()
        }
        self.spans = np.frombuffer(bytearray().join([*self._spans.values(), bytes(SPAN.itemsize)]), SPAN)
        self.spans["block"][:-1] = np.repeat(np.arange(len(sizes)), sizes[:, 0])
        places = np.full(len(snapshot.keys) + 1, -1, np.int32)
        places[self.spans["number"][:-1]] = np.arange(len(self.spans) - 1)
        self.places = places[:-1]

    @cached_property
    def pages(self) -> Array:
        return np.frombuffer(b"".join([*self._pages.values(), bytes(PAGE.itemsize)]), PAGE)

    def compare(self, query: QueryVector, numbers: Array) -> Similarities:
        """How like the query these documents are, and each of their passages."""
        return self._compare(self._probe(query), self.spans.take(self.places[numbers]))

    def neighbours(self, query: QueryVector, allowed: Array) -> Array:
        """The shortlist, among the documents for which `allowed` is not 0. `nearest` picks from it."""
        if not (probe := self._probe(query)):
            return np.empty(0, NEIGHBOUR)
        places, distances = np.empty((2, len(self.spans)), np.int64)
        count = codes.measure_distances(
            self._addresses, self.spans, allowed, probe.signs, probe.strong, places, distances
        )
        farthest = np.searchsorted(np.cumsum(np.bincount(distances[:count])), SHORTLIST)
        near = np.flatnonzero(distances[:count] <= farthest)
        found = np.zeros(len(near), NEIGHBOUR)
        found["number"], found["distance"] = self.spans["number"][places[near]], distances[near]
        found["key"] = self.snapshot.keys[found["number"]]
        found = _shortlist(found)
        pages = self._compare(probe, self.spans.take(self.places[found["number"]])).pages
        found["similarity"] = (pages["first"] + pages["best"]) / 2  # the best alone would favour long pages
        return found

    def locate(self, number: int, passage: int) -> tuple[int, int] | None:
        """A passage's run and position, if the document has the very same text there. The first one has no place."""
        span = self.spans[self.places[number]]
        if not 0 < passage < span["count"]:
            return None
        at = self.manifest.blocks[span["block"]].pages * PAGE.itemsize + (span["first"] + passage) * PASSAGE.itemsize
        _, run, position, start, end, check, _ = np.frombuffer(self._data[span["block"]], PASSAGE, 1, at).item()
        barrel, number = self.snapshot.place(number)
        origin = barrel.text_starts[number]
        return (run, position) if xxh32_intdigest(barrel.stream(origin + start, origin + end)) == check else None

    def stored(self, number: int) -> dict[int, tuple[Array, Array, int]]:
        """The signs, codes and square of each vector that a document has, or had before it changed, by its hash."""
        if (place := self.places[number]) < 0:
            return {}
        span = self.spans[place]
        block = self.manifest.block(self.manifest.blocks[span["block"]], self._data[span["block"]])
        rows = range(span["first"], span["first"] + self.pages["count"].item(place))
        hashes, squares = block.passages["hash"], block.passages["square"]
        return {hashes.item(row): (block.signs[row], block.codes[row], squares.item(row)) for row in rows}

    def _probe(self, query: QueryVector) -> Probe | None:
        size = len(query.values) // 4
        if query.model != self.manifest.model or not size or codes.padded(size) != self.manifest.dimensions:
            return None
        probe = codes.probe(np.frombuffer(query.values, "<f4", size))
        return probe if probe.values.any() else None

    def _compare(self, probe: Probe | None, spans: Array) -> Similarities:
        pages = np.zeros(len(spans), PAGE_SIMILARITY)
        passages = np.empty(spans["count"].sum() if probe else 0, PASSAGE_SIMILARITY)
        if probe:
            codes.measure_similarities(self._addresses, spans, probe.values, pages, passages)
        return Similarities(pages, passages)


def nearest(neighbours: Array, k: int) -> Array:
    """The k most similar, best first. Several shards' neighbours together give what one index of them all would."""
    found = _shortlist(neighbours)
    return found[np.lexsort((found["key"], -found["similarity"]))[:k]]


def fingerprints(barrel: Barrel) -> Array:
    """For each document, a hash of its sizes and its MinHash. It misses only a small edit that changes no size."""

    def work() -> Array:
        rows, hashes = barrel.rows, np.diff(barrel.arrays["first_runs"]).astype(np.uint64)
        for column in rows["text"], rows["length"], rows["title"], *rows["sketch"].copy().view(np.uint64).T:
            hashes = (hashes ^ hashes >> 32) * np.uint64(0x9E3779B97F4A7C15) + column
        return hashes

    return barrel.remember("fingerprints", work)


def _shortlist(neighbours: Array) -> Array:
    return neighbours[np.lexsort((neighbours["key"], neighbours["distance"]))[:SHORTLIST]]


class _Documents:
    """A snapshot's live documents in order of key, and then one that stands for none."""

    def __init__(self, snapshot: Snapshot) -> None:
        live = np.flatnonzero(snapshot.live)
        live = live[np.argsort(snapshot.keys[live])]
        self._keys, self._numbers = snapshot.keys[live], np.append(live, -1)
        self._fingerprints = np.concatenate([*map(fingerprints, snapshot.barrels), np.zeros(1, np.uint64)])
        self._keys_by_number = np.append(snapshot.keys, np.uint64(0))

    def spans(self, pages: Array) -> Array:
        numbers = self._numbers[np.searchsorted(self._keys, pages["key"])]
        numbers[self._keys_by_number[numbers] != pages["key"]] = -1
        current = (numbers >= 0) & (self._fingerprints[numbers] == pages["fingerprint"])
        spans = np.zeros(len(pages), SPAN)
        spans["number"], spans["first"] = numbers, np.cumsum(pages["count"]) - pages["count"]
        spans["count"], spans["norm"] = current * pages["count"], pages["norm"]
        spans["complete"] = current & (pages["count"] == pages["total"])
        return spans
