"""The one folder that holds everything. It has one writer and any number of readers."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from invindex import BusyError, WriteError
from pipelines.repository.bans import Bans
from pipelines.repository.commands import Command
from pipelines.repository.repository import Repository
from pipelines.repository.spool import Spool

SUPERVISED, WANTED = "lock.supervised", "lock.wanted"
EMBEDDER, EMBEDDING = "lock.embedder", "lock.embedding"  # a server's background process, and `firkin embed`


class DataFolder:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.index = self.path / "index"
        self.vectors = self.index / "vectors"
        self.frontier = self.path / "frontier"
        self.repository = Repository(self.path / "repository")
        self.commands = Spool[Command](self.path / "notes", Command)
        self.submitted = Spool[list[str]](self.path / "submitted", list[str])  # URLs for a crawl to fetch

    def bans(self) -> Bans:
        with self.repository.read() as txn:
            return Bans.load(txn)

    def disk_use(self) -> dict[str, int]:
        """Bytes in each store."""
        stores = self.repository.store.folder, self.index, self.frontier, self.vectors
        files = {store.name: store / "current/data.mdb" for store in stores}
        return {name: file.stat().st_size if file.exists() else 0 for name, file in files.items()}

    def lock(self, name: str = "lock") -> IO[bytes]:
        """The right to write, until the file is closed or its process ends. Other names are signals: see `borrow`."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            file = (self.path / name).open("ab")
        except OSError as error:
            reason = "it is a file" if self.path.is_file() else error.strerror
            raise WriteError(f"could not write to the data folder {self.path}: {reason}") from error
        for _ in range(10):  # `locked` holds it for an instant, and a killed writer's children for a few more
            if _take(file, fcntl.LOCK_EX):
                return file
            time.sleep(0.02)
        file.close()
        raise BusyError(f"the data folder {self.path} is in use by another crawl or command")

    def locked(self, name: str = "lock") -> bool:
        try:
            with (self.path / name).open("rb") as file:
                return not _take(file, fcntl.LOCK_SH)
        except FileNotFoundError:
            return False

    @contextmanager
    def borrow(self) -> Iterator[None]:
        """The lock, which a supervised crawl gives up for as long as it is wanted."""
        with self.lock(WANTED):
            while self.locked(SUPERVISED) and self.locked():
                time.sleep(0.1)
            with self.lock():
                yield


def _take(file: IO[bytes], mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
