"""Bring the vectors up to date with the index, a batch at a time.

Every page gets its first vector before any gets a second, and important pages go first. A passage is embedded only
if its page has no vector for the same text yet.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import TypeAlias

import numpy as np
from xxhash import xxh3_64_intdigest, xxh32_intdigest

from invindex.barrels.barrel import Barrel
from invindex.barrels.manifest import Manifest
from invindex.indexing.anchors import INLINKS
from invindex.kernels.kernel import Array
from invindex.results import VectorProgress
from invindex.retrieval.snapshot import Snapshot
from invindex.storage.store import Transaction
from invindex.storage.table import pack
from invindex.vectors.blocks import PAGE, Block
from invindex.vectors.codes import PASSAGE, quantise, restore
from invindex.vectors.embedder import Embedder
from invindex.vectors.passages import chosen_anchors, cut
from invindex.vectors.progress import measure, wanted
from invindex.vectors.reader import Vectors, fingerprints
from invindex.vectors.store import VectorStore

BATCH_SECONDS = 2.0
BATCH_PAGES = 256

Latest: TypeAlias = Callable[[], AbstractContextManager[tuple[Transaction, Snapshot]]]  # opens the index


def embed(latest: Latest, store: VectorStore, embedder: Embedder) -> Iterator[VectorProgress]:
    """Yields before each batch and at the end. Each batch sees the latest commit of the index."""
    while True:
        with latest() as (txn, snapshot):
            store.adopt(embedder.stamp, embedder.languages)
            prune(store, snapshot)
            with store.read(snapshot) as vectors:
                progress, batch = measure(snapshot, vectors, embedder), _Batch(txn, vectors, embedder)
                due, whole = batch.due()
                yield progress
                pages, deadline = [], time.monotonic() + BATCH_SECONDS
                for number in due[:BATCH_PAGES].tolist():
                    pages.append(batch.page(number, whole))
                    if time.monotonic() > deadline:
                        break
            if not pages:
                return store.compact(only_if_wasteful=True)
            store.put(snapshot, embedder.stamp, pages)


def prune(store: VectorStore, snapshot: Snapshot) -> None:
    """Erase the vectors of pages that are gone, or are now in a language that the model lacks."""
    with store.read(snapshot) as vectors:
        kept = np.append(wanted(snapshot, vectors.manifest.languages), False)[vectors.spans["number"][:-1]]
        keys = vectors.pages["key"][:-1][~kept].tolist()
    if keys:
        store.erase(snapshot, keys)


class _Batch:
    def __init__(self, txn: Transaction, vectors: Vectors, embedder: Embedder) -> None:
        self._txn, self._vectors, self._snapshot, self._embedder = txn, vectors, vectors.snapshot, embedder
        self._edition = Manifest.read(txn).edition
        self._digests = np.concatenate([np.empty(0, np.uint64), *map(self._digests_of, self._snapshot.barrels)])

    def due(self) -> tuple[Array, bool]:
        """The documents to work on, in order, and whether they are to get all their vectors or only the first."""
        vectors, snapshot = self._vectors, self._snapshot
        spans, pages = vectors.spans.take(vectors.places), vectors.pages.take(vectors.places)
        needed = wanted(snapshot, vectors.manifest.languages)
        unseen = needed & ((spans["count"] == 0) | (pages["digest"] != self._digests))
        due = np.flatnonzero(unseen if unseen.any() else needed & ~spans["complete"])
        return due[np.lexsort((-snapshot.importance[due], spans["count"][due] > 0))], not unseen.any()

    def page(self, number: int, whole: bool) -> Block:
        barrel, place = self._snapshot.place(number)
        passages, known = cut(barrel, place, self._anchors(barrel, place)), self._vectors.stored(number)
        new = {p.hash: p.text for p in (passages if whole else passages[:1]) if p.hash not in known}
        if new:
            known |= zip(new, zip(*quantise(self._embedder.embed([*new.values()])), strict=True), strict=True)
        data, kept = barrel.read(place), [passage for passage in passages if passage.hash in known]
        signs, codes, squares = map(np.array, zip(*(known[passage.hash] for passage in kept), strict=True))
        rows = [
            (p.hash, p.run, p.position, p.start, p.end, xxh32_intdigest(data[p.start : p.end]), square)
            for p, square in zip(kept, squares, strict=True)
        ]
        norm = np.linalg.norm(restore(codes, squares).sum(axis=0)) or 1
        identity = self._snapshot.keys[number], fingerprints(barrel)[place], self._digests[number]
        return Block(
            np.array([(*identity, len(kept), len(passages), norm)], PAGE), np.array(rows, PASSAGE), signs, codes
        )

    def _anchors(self, barrel: Barrel, number: int) -> list[str]:
        links = INLINKS.get(self._txn, pack(self._edition, barrel.rows["key"].item(number)))
        return chosen_anchors(links.anchors, barrel.stored_fields(number).title) if links else []

    def _digests_of(self, barrel: Barrel) -> Array:
        """A hash of each document's text and anchor text, each read once for as long as its barrel lasts."""

        def hashes(read: Callable[[int], bytes]) -> Array:
            return np.array([xxh3_64_intdigest(read(number)) for number in range(len(barrel.rows))], np.uint64)

        texts = barrel.remember("digests", lambda: hashes(barrel.read))
        anchors = barrel.remember(
            ("anchor digests", barrel.anchors.parts.name if barrel.anchors else 0),
            lambda: hashes(lambda number: "\n".join(self._anchors(barrel, number)).encode()),
        )
        digests: Array = texts ^ anchors
        return digests
