"""A versioned LMDB environment, replaced whole by switching one pointer.

A store is a folder of generations and a symbolic link, `current`, to the one in use. A generation is complete
before the link names it, so a crash leaves either the old one or the new one. Readers follow the link each
time they take a snapshot, and never wait.
"""

import mmap
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from weakref import WeakValueDictionary

import lmdb
from lmdb.verify import VerifyError, verify

from invindex.errors import DamageError, FormatError, WriteError

Transaction: TypeAlias = "lmdb.Transaction[Any]"

MAP_SIZE = 1 << 40  # address space, not disk: resizing a map would crash its readers
FORMAT_KEY = b"\0format\0"
DAMAGE = (lmdb.CorruptedError, lmdb.PageNotFoundError, lmdb.InvalidError, lmdb.PanicError, lmdb.VersionMismatchError)


@dataclass(frozen=True)
class Format:
    """What a store holds, the version that this code writes, and what to do if it is damaged."""

    name: str
    version: int
    remedy: str


_environments: WeakValueDictionary[tuple[int, int], Any] = WeakValueDictionary()  # LMDB allows one handle a file
_opening = threading.Lock()


class _Generation:
    """An open environment. It closes when its last store and last transaction are gone."""

    def __init__(self, path: Path) -> None:
        self.file = path / "data.mdb"
        stat = self.file.stat()
        if stat.st_size < 2 * mmap.PAGESIZE:  # LMDB would start afresh
            raise lmdb.InvalidError("its data file is cut short")
        with _opening:
            self.env: Any = _environments.get((stat.st_dev, stat.st_ino))
            if self.env is None:
                self.env = lmdb.open(str(path), map_size=_map_size(), max_readers=1024, max_spare_txns=0, create=False)
                _environments[stat.st_dev, stat.st_ino] = self.env
        # Touching a page past the end kills the process. Free pages may lie there, so look before refusing.
        page = self.env.stat()["psize"]
        needed = (self.env.info()["last_pgno"] + 1) * page
        self.size = self.file.stat().st_size
        if self.size < needed and (self.size % page or not self._holds_every_live_page()):
            raise lmdb.InvalidError("its data file is cut short")
        self.env.reader_check()

    def _holds_every_live_page(self) -> bool:
        copy = "import lmdb,os,sys; lmdb.open(sys.argv[1],readonly=True).copyfd(os.open(os.devnull,1),compact=True)"
        return not subprocess.run([sys.executable, "-c", copy, self.file.parent], capture_output=True).returncode

    def check_size(self) -> None:
        known = self.size  # first, since another thread may see the file grow meanwhile
        if (size := self.file.stat().st_size) < known:
            raise lmdb.InvalidError("its data file is cut short")
        self.size = size


class Store:
    """Transactions over the current generation. It is created on first use."""

    def __init__(self, folder: Path, format: Format) -> None:
        self.folder, self.format = folder.resolve(), format
        self._pointer = str(self.folder / "current")
        self._open: tuple[str, _Generation] | None = None

    def exists(self) -> bool:
        return os.path.lexists(self._pointer)

    def size(self) -> int:
        """The bytes of its data file."""
        return self._current().size

    def version(self) -> tuple[Path, int]:
        """What every commit changes."""
        generation = self._current()
        return generation.file, generation.env.info()["last_txnid"]

    def close(self) -> None:
        self._open = None

    @contextmanager
    def read(self, buffers: bool = False) -> Iterator[Transaction]:
        """One snapshot. With `buffers`, values are views that must not outlive the block."""
        try:
            generation = self._current()
            with generation.env.begin(buffers=buffers) as txn:
                yield txn
        except DAMAGE as error:
            raise self.damaged(error) from error

    @contextmanager
    def write(self, buffers: bool = False) -> Iterator[Transaction]:
        """All of the block's changes are durable when it ends, or none are. Stay on one thread."""
        try:
            generation = self._current()
            with generation.env.begin(write=True, buffers=buffers) as txn:
                yield txn
        except DAMAGE as error:
            raise self.damaged(error) from error
        except lmdb.Error as error:
            raise self._unwritable(error) from error

    @contextmanager
    def rebuild(self) -> Iterator["Store"]:
        """An empty store that replaces this one when the block ends. This one serves until then."""
        with self._scratch() as scratch:
            fresh = Store(scratch, self.format)
            fresh._current()
            yield fresh
            fresh.close()
            self._adopt((scratch / "current").resolve())

    def compact(self) -> None:
        """Give free pages back to the disk. The caller keeps other writers out."""
        with self._scratch() as scratch:
            self.copy(scratch)
            self._adopt((scratch / "current").resolve())

    def copy(self, folder: Path) -> None:
        """Write one snapshot as a new store in `folder`. Safe beside a writer."""
        generation = self._current()
        target = Store(folder, self.format)
        with target._scratch() as scratch:
            (scratch / "copy").mkdir()
            generation.env.copy(str(scratch / "copy"), compact=True)
            target._adopt(scratch / "copy")

    def verify(self) -> list[str]:
        """Faults in the structure of the data file. The caller keeps writers out."""
        try:
            return list(verify(f"{self._pointer}/data.mdb")) if self.exists() else []  # type: ignore[no-untyped-call]
        except (VerifyError, OSError) as error:
            return [str(error)]

    def _current(self) -> _Generation:
        while True:
            try:
                name = os.readlink(self._pointer)  # noqa: PTH115 (once a query, so no Path)
            except FileNotFoundError:
                self._create()
                continue
            except OSError as error:
                raise self.damaged(f"{self._pointer} is not a symbolic link") from error
            try:
                opened = self._open
                if opened is None or opened[0] != name:
                    opened = self._open = name, self._load(self.folder / name)
                opened[1].check_size()
                return opened[1]
            except (OSError, lmdb.Error) as error:
                if str(Path(self._pointer).readlink()) != name:
                    continue  # replaced while we looked
                if isinstance(error, (FileNotFoundError, *DAMAGE)):
                    raise self.damaged(error) from error
                raise self._unwritable(error) from error

    def _load(self, path: Path) -> _Generation:
        generation = _Generation(path)
        with generation.env.begin() as txn:
            stored = txn.get(FORMAT_KEY, b"").strip()
        if not (version := int(stored) if stored.isdigit() else 0):
            raise lmdb.InvalidError("it records no format")
        if version > self.format.version:
            raise FormatError(
                f"the {self.format.name} in {self.folder} has format {version}, "
                f"and this Firkin reads up to {self.format.version}: upgrade Firkin"
            )
        return generation

    def _create(self) -> None:
        """Whoever links first wins, so a reader and a writer may start together."""
        with self._scratch() as scratch:
            with lmdb.open(str(scratch / "new")) as env, env.begin(write=True) as txn:
                txn.put(FORMAT_KEY, b"%8d" % self.format.version)
            path = self._settle(scratch / "new")
            try:
                Path(self._pointer).symlink_to(path.name)
            except FileExistsError:
                shutil.rmtree(path)
            sync(self.folder)

    def _adopt(self, generation: Path) -> None:
        path = self._settle(generation)
        link = path / "link"
        link.symlink_to(path.name)
        link.replace(self._pointer)
        sync(self.folder)
        for old in self.folder.glob("gen-*"):
            if old != path:
                shutil.rmtree(old, ignore_errors=True)  # its readers keep their map

    def _settle(self, generation: Path) -> Path:
        sync(generation / "data.mdb")
        sync(generation)
        return generation.rename(self.folder / f"gen-{os.urandom(4).hex()}")

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if self.exists():
                for abandoned in self.folder.glob("scratch-*"):
                    shutil.rmtree(abandoned, ignore_errors=True)
            prefix = "scratch-" if self.exists() else "first-"
            with tempfile.TemporaryDirectory(prefix=prefix, dir=self.folder) as scratch:
                yield Path(scratch)
        except (OSError, lmdb.Error) as error:
            raise self._unwritable(error) from error

    def damaged(self, cause: object) -> DamageError:
        return DamageError(f"the {self.format.name} in {self.folder} is damaged ({cause}): {self.format.remedy}")

    def _unwritable(self, cause: Exception) -> WriteError:
        # LMDB reports a write that a full disk cut short as an I/O error.
        full = self.folder.exists() and shutil.disk_usage(self.folder).free < 1 << 20
        reason = "No space left on device" if full else cause
        return WriteError(f"could not write the {self.format.name} in {self.folder}: {reason}")


def _map_size() -> int:
    """Under `ulimit -v` a store can grow only to its share of the address space."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return MAP_SIZE if limit == resource.RLIM_INFINITY else min(MAP_SIZE, limit // 8 >> 20 << 20)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
