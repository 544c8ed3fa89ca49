"""The one writer of an index. Documents wait in memory up to a budget, then land as a barrel in one transaction."""

import fcntl
from collections.abc import Callable, Hashable, Iterable
from pathlib import Path
from typing import IO, Any, Self

import numpy as np
from pyroaring import BitMap

from invindex import merge
from invindex.barrel import Barrel
from invindex.build import Prepared, build_anchors, build_barrel, prepare, trim
from invindex.document import Document, Inlinks
from invindex.errors import BusyError, InputError, WriteError
from invindex.kernel import Array
from invindex.manifest import Entry, Manifest, Parts
from invindex.store import Store, Transaction
from invindex.table import Table, pack

BUDGET = 56 << 20  # bytes of waiting text; inverting it takes about six times as much
INLINKS: Table[Inlinks] = Table(b"i", Inlinks)


def lock(folder: Path) -> IO[str]:
    """The write lock, held until the file is closed or its process ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / "write.lock").open("a")
    except OSError as error:
        raise WriteError(f"could not write the index in {folder}: {error.strerror}") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise BusyError(f"the index in {folder} already has a writer") from None
    return file


class Writer:
    """Use it from one thread at a time. As a context manager it commits on exit, unless the block failed."""

    def __init__(self, store: Store, budget: int = BUDGET) -> None:
        self._store, self._budget = store, budget
        self._waiting: dict[int, Prepared | None] = {}  # None deletes
        self._size = 0
        self._memos: dict[int, dict[Hashable, Any]] = {}
        self._lock = lock(store.folder)
        try:
            with store.read() as txn:
                self._stored = Manifest.read(txn).checkpoint
        except BaseException:
            self._lock.close()
            raise
        self.checkpoint = self._stored  # the caller's own mark of progress, stored with each commit

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure:
            self._lock.close()
        self.close()

    def add(self, document: Document) -> None:
        """It replaces any document with the same key."""
        self._require_open()
        prepared = self._waiting[document.key] = prepare(document)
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
        with self._store.write(buffers=True) as txn:
            manifest, cursor = Manifest.read(txn), txn.cursor()
            cursor.set_range(INLINKS.prefix)
            while cursor.key()[:1] == INLINKS.prefix:
                cursor.delete()
            manifest.linked = False
            for links in inlinks:
                INLINKS.put(txn, pack(links.id), trim(links))
                manifest.linked = True
            for entry in manifest.barrels:
                keys = self._open(txn, entry).rows["key"].tolist()
                if entry.anchors:
                    entry.anchors.erase(txn)
                entry.anchors = _write_anchors(txn, keys) if manifest.linked else None
            manifest.write(txn)

    def commit(self) -> None:
        """Make every change so far durable and visible. If this fails they are still waiting."""
        self._require_open()
        if not self._waiting and self.checkpoint == self._stored:
            return
        documents = [document for document in self._waiting.values() if document]
        arrays = build_barrel(documents) if documents else None
        with self._store.write(buffers=True) as txn:
            manifest = Manifest.read(txn)
            self._delete(txn, manifest, np.fromiter(self._waiting, np.uint64))
            if arrays:
                _append(txn, manifest, arrays)
            manifest.checkpoint = self.checkpoint
            manifest.write(txn)
        self._waiting, self._size, self._stored = {}, 0, manifest.checkpoint
        del documents
        self._merge(merge.due)

    def compact(self) -> None:
        """Commit, merge as far as possible and give free pages back to the disk."""
        self.commit()
        self._merge(merge.compactable)
        self._store.compact()

    def close(self) -> None:
        """Commit, and let another writer in."""
        if not self._lock.closed:
            with self._lock:
                self.commit()

    def _require_open(self) -> None:
        if self._lock.closed:
            raise InputError("this writer is closed")

    def _open(self, txn: Transaction, entry: Entry) -> Barrel:
        return Barrel(txn, entry, self._memos.setdefault(entry.text.name, {}))

    def _delete(self, txn: Transaction, manifest: Manifest, keys: Array) -> None:
        for entry in list(manifest.barrels):
            if numbers := self._open(txn, entry).numbers(keys).tolist():
                entry.deleted = (BitMap.deserialize(entry.deleted) | BitMap(numbers)).serialize()
                entry.live -= len(numbers)
            if not entry.live:
                self._drop(txn, manifest, entry)

    def _drop(self, txn: Transaction, manifest: Manifest, entry: Entry) -> None:
        entry.erase(txn)
        manifest.barrels.remove(entry)
        self._memos.pop(entry.text.name, None)

    def _merge(self, policy: Callable[[list[Entry]], list[Entry]]) -> None:
        while True:
            with self._store.read(buffers=True) as txn:
                manifest = Manifest.read(txn)
                if not (chosen := policy(manifest.barrels)):
                    return
                arrays = merge.merge([self._open(txn, entry) for entry in chosen])
            with self._store.write(buffers=True) as txn:
                for entry in chosen:
                    self._drop(txn, manifest, entry)
                _append(txn, manifest, arrays)
                manifest.write(txn)


def _append(txn: Transaction, manifest: Manifest, arrays: dict[str, Array]) -> None:
    keys = arrays["rows"]["key"].tolist()
    anchors = _write_anchors(txn, keys) if manifest.linked else None
    manifest.barrels.append(Entry(Parts.write(txn, arrays), anchors, len(keys), len(keys)))


def _write_anchors(txn: Transaction, keys: list[int]) -> Parts:
    return Parts.write(txn, build_anchors(INLINKS.get(txn, pack(key)) for key in keys))
