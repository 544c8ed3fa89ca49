"""Changing a data folder from a command: at once if its lock is free, and otherwise by a note to whoever holds it."""

import time
from collections.abc import Iterable
from pathlib import Path

from invindex import BusyError, warm_up
from pipelines.indexer.indexer import indexing
from pipelines.indexer.process import announce_compiling
from pipelines.repository.commands import Note, obey
from pipelines.repository.folder import DataFolder
from pipelines.repository.writer import editing


def deliver(folder: DataFolder, notes: Iterable[Note], patience: float = float("inf")) -> bool:
    """True once searches show the notes. If `patience` seconds run out first, they are still durable."""
    try:
        lock = folder.lock()
    except BusyError:
        return _wait(folder, [folder.notes.send(note) for note in notes], time.monotonic() + patience)
    with lock:
        apply(folder, notes)
    return True


def apply(folder: DataFolder, notes: Iterable[Note] = ()) -> None:
    """Obey any notes that were left and then these, and bring the index up to date. The caller holds the lock."""
    left = []
    for file, note in folder.notes.read():
        _obey(folder, note)
        left.append(file)
    try:
        for note in notes:
            _obey(folder, note)
    finally:  # what was stored before a bad file is still indexed
        warm_up(announce_compiling)
        with indexing(folder) as indexer:
            indexer.settle()
    for file in left:
        file.unlink()


def _obey(folder: DataFolder, note: Note) -> None:
    with folder.repository.store.write() as txn, editing(txn) as editor:
        obey(editor, note)


def _wait(folder: DataFolder, files: list[Path], deadline: float) -> bool:
    while any(file.exists() for file in files):
        if time.monotonic() > deadline:
            return False
        if not folder.locked():  # the writer ended without reading them
            deliver(folder, [])
        time.sleep(0.05)
    return True
