"""Changing a data folder from a command: at once if its lock is free, and otherwise through its spool."""

import time
from collections.abc import Iterable
from pathlib import Path

from invindex import BusyError, warm_up
from pipelines.indexer.indexer import indexing
from pipelines.indexer.process import announce_compiling
from pipelines.repository.commands import Command, apply
from pipelines.repository.folder import DataFolder
from pipelines.repository.writer import writing


def deliver(folder: DataFolder, commands: Iterable[Command], patience: float = float("inf")) -> bool:
    """True once searches show the commands. If `patience` seconds run out first, they are still durable."""
    try:
        lock = folder.lock()
    except BusyError:
        return _wait(folder, [folder.commands.send(command) for command in commands], time.monotonic() + patience)
    with lock:
        apply_all(folder, commands)
    return True


def apply_all(folder: DataFolder, commands: Iterable[Command] = ()) -> None:
    """Apply any commands that were left and then these, and bring the index up to date. The caller holds the lock."""
    left = []
    for file, command in folder.commands.read():
        _apply(folder, command)
        left.append(file)
    try:
        for command in commands:
            _apply(folder, command)
    finally:  # what was stored before a bad file is still indexed
        warm_up(announce_compiling)
        with indexing(folder) as indexer:
            indexer.settle()
    for file in left:
        file.unlink()


def _apply(folder: DataFolder, command: Command) -> None:
    with folder.repository.store.write() as txn, writing(txn) as writer:
        apply(writer, command)


def _wait(folder: DataFolder, files: list[Path], deadline: float) -> bool:
    while any(file.exists() for file in files):
        if time.monotonic() > deadline:
            return False
        if not folder.locked():  # the writer ended without reading them
            deliver(folder, [])
        time.sleep(0.05)
    return True
