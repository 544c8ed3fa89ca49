"""The one writer of an index. Documents wait in memory up to a budget, then land in one transaction.

They make one barrel for each analyzer that they need.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from pyroaring import BitMap

from invindex.analysis.analyzer import Analyzer
from invindex.analysis.languages import FIRST, analyzer_for, analyzer_named
from invindex.barrels.barrel import KEYS, Barrel
from invindex.barrels.manifest import BarrelMeta, Manifest, Parts, part_key
from invindex.barrels.text import COMPACT_LEVEL, LEVEL
from invindex.document import Document, Inlinks
from invindex.errors import BusyError, InputError, WriteError
from invindex.indexing import merge
from invindex.indexing.anchors import INLINKS, erase_editions, store_edition, write_anchors
from invindex.indexing.build import Prepared, build_barrel, prepare
from invindex.kernels.kernel import Array
from invindex.storage.locks import open_lock, take
from invindex.storage.store import Store, Transaction
from invindex.storage.table import pack

BUDGET = 112 << 20  # bytes of waiting text; inverting it takes about four times as much
COPIED = 32 << 20  # bytes in one transaction, which holds what it writes in memory


def lock(folder: Path) -> IO[bytes]:
    """The write lock, held until the file is closed or its process ends."""
    try:
        file = open_lock(folder / "write.lock")
    except OSError as error:
        raise WriteError(f"could not write the index in {folder}: {error.strerror}") from error
    if not take(file):
        file.close()
        raise BusyError(f"the index in {folder} already has a writer")
    return file


class Writer:
    """Use it from one thread at a time. As a context manager it commits on exit, unless the block failed."""

    def __init__(self, store: Store, budget: int = BUDGET) -> None:
        self._store, self._budget = store, budget
        self._waiting: dict[int, tuple[Analyzer, Prepared] | None] = {}  # None deletes
        self._size = 0
        self._memos: dict[int, dict[Hashable, Any]] = {}
        self._lock = lock(store.folder)
        try:
            with store.read() as txn:
                manifest = Manifest.read(txn)
        except BaseException:
            self._lock.close()
            raise
        # An index that was begun without languages stays without them, so that its pages do not change one by one.
        self.knows_languages = all(entry.analyzer[0] != FIRST.name for entry in manifest.barrels)
        # The caller's own mark of progress, stored with each commit.
        self.checkpoint = self._stored = manifest.checkpoint

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._lock.close()
        self.close()

    def add(self, document: Document) -> None:
        """It replaces any document with the same key."""
        self._require_open()
        usual = analyzer_for(document.lang) if self.knows_languages else FIRST
        analyzer, prepared = analyzer_named(document.analyzer) if document.analyzer else usual, prepare(document)
        self._waiting[document.key] = analyzer, prepared
        self._size += prepared.size
        if self._size >= self._budget:
            self.commit()

    def delete(self, key: int) -> None:
        self._require_open()
        if 0 <= key < 1 << 64:
            self._waiting[key] = None

    def set_inlinks(self, inlinks: Iterable[Inlinks]) -> None:
        """Replace all anchor text and PageRank, and commit. They also apply to documents that are added later."""
        self.commit()
        manifest = self._sweep()
        stored = store_edition(self._store, manifest.edition + 1, inlinks)
        manifest.edition = manifest.edition + 1 if stored else 0
        for entry in manifest.barrels:
            with self._store.write(buffers=True) as txn:
                self._link(txn, manifest, entry)
        with self._store.write() as txn:
            manifest.commit(txn)
            erase_editions(txn, but=manifest.edition)

    def commit(self) -> None:
        """Make every change so far durable and visible. If this fails they are still waiting."""
        self._require_open()
        if not self._waiting and self.checkpoint == self._stored:
            return
        documents = defaultdict(list)
        for analyzer, document in filter(None, self._waiting.values()):
            documents[analyzer].append(document)
        barrels = {(a.name, a.version): build_barrel(some, a) for a, some in documents.items()}
        with self._store.write(buffers=True) as txn:
            manifest = self._manifest(txn)
            self._delete(txn, manifest, np.fromiter(self._waiting, np.uint64))
            for made_by, arrays in barrels.items():
                self._append(txn, manifest, len(arrays["rows"]), Parts().write(txn, arrays), made_by)
            manifest.checkpoint = self.checkpoint
            manifest.commit(txn)
        self._waiting, self._size, self._stored = {}, 0, manifest.checkpoint
        del documents
        while chosen := merge.due(manifest.barrels):
            self._merge(self._store, manifest, chosen, LEVEL)

    def compact(self) -> None:
        """Commit, merge as far as possible and give free pages back to the disk.

        The work is done in a new generation, so a failure leaves the files no larger than they were.
        """
        self.commit()
        self._store.require_room()
        while True:
            with self._store.read() as txn:
                manifest = self._manifest(txn)
            if not (groups := merge.compactable(manifest.barrels)):
                break
            merged = [entry for group in groups for entry in group]
            kept = [parts for entry in manifest.barrels if entry not in merged for parts in entry.parts.values()]
            with self._store.rebuild() as fresh:
                _copy(self._store, fresh, INLINKS.prefix + pack(manifest.edition))
                for parts in kept:
                    _copy(self._store, fresh, part_key(parts.name, ""))
                for group in groups:
                    self._merge(fresh, manifest, group, COMPACT_LEVEL)
        self._sweep()
        self._store.compact()

    def shrink(self) -> None:
        """The cheap part of `compact`: merge the small barrels, and give back free pages if they are many."""
        self._require_open()
        with self._store.read() as txn:
            manifest = self._manifest(txn)
        for group in merge.small(manifest.barrels):
            self._merge(self._store, manifest, group, LEVEL)
        self._store.shrink()

    def close(self) -> None:
        """Commit, and let another writer in."""
        if not self._lock.closed:
            with self._lock:
                self.commit()

    def _require_open(self) -> None:
        if self._lock.closed:
            raise InputError("this writer is closed")

    def _manifest(self, txn: Transaction) -> Manifest:
        if (manifest := Manifest.read(txn)).checkpoint != self._stored:
            raise self._store.damaged("it was replaced while it was being written")
        return manifest

    def _sweep(self) -> Manifest:
        """Erase what a failed merge or link pass left. It gives a new index the manifest that all else needs."""
        with self._store.write() as txn:
            manifest = self._manifest(txn)
            manifest.commit(txn)
            erase_editions(txn, but=manifest.edition)
        return manifest

    def _open(self, txn: Transaction, entry: BarrelMeta) -> Barrel:
        return Barrel(txn, entry, self._memos.setdefault(entry.name, {}), KEYS)

    def _delete(self, txn: Transaction, manifest: Manifest, keys: Array) -> None:
        for entry in list(manifest.barrels):
            if numbers := self._open(txn, entry).numbers(keys).tolist():
                entry.deleted = (BitMap.deserialize(entry.deleted) | BitMap(numbers)).serialize()
                entry.live -= len(numbers)
            if not entry.live:
                self._drop(manifest, entry)

    def _append(self, txn: Transaction, manifest: Manifest, size: int, text: Parts, analyzer: tuple[str, str]) -> None:
        manifest.barrels.append(BarrelMeta({"text": text}, size, size, analyzer=analyzer))
        self._link(txn, manifest, manifest.barrels[-1])

    def _link(self, txn: Transaction, manifest: Manifest, entry: BarrelMeta) -> None:
        """Give a barrel the anchor text and PageRank of the current edition."""
        entry.parts.pop("anchors", None)
        if manifest.edition:
            barrel = self._open(txn, entry)
            entry.parts["anchors"] = write_anchors(txn, manifest.edition, barrel.rows["key"].tolist(), barrel.analyzer)

    def _drop(self, manifest: Manifest, entry: BarrelMeta) -> None:
        manifest.barrels.remove(entry)
        self._memos.pop(entry.name, None)

    def _merge(self, target: Store, manifest: Manifest, chosen: list[BarrelMeta], level: int) -> None:
        parts = Parts()
        with self._store.read(buffers=True) as old:
            for arrays in merge.merge([self._open(old, entry) for entry in chosen], level):
                with target.write() as txn:  # a transaction holds all that it writes in memory
                    parts.write(txn, arrays)
        with target.write(buffers=True) as txn:
            for entry in chosen:
                self._drop(manifest, entry)
            self._append(txn, manifest, sum(entry.live for entry in chosen), parts, chosen[0].analyzer)
            manifest.commit(txn)


def _copy(source: Store, target: Store, prefix: bytes) -> None:
    with source.read(buffers=True) as old:
        cursor = old.cursor()
        cursor.set_range(prefix)
        while cursor.key()[: len(prefix)] == prefix:
            with target.write() as txn:
                room = COPIED
                while room > 0 and cursor.key()[: len(prefix)] == prefix:
                    txn.put(*cursor.item())
                    room -= len(cursor.value())
                    cursor.next()
