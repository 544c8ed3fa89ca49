"""One open LMDB environment. It closes when its last store and its last transaction are gone."""

import mmap
import os
import resource
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import lmdb

MAP_SIZE = 1 << 40  # address space, not disk: resizing a map would crash its readers
SMALLEST_MAP = 1 << 24

_environments: WeakValueDictionary[tuple[int, int], Any] = WeakValueDictionary()  # LMDB allows one handle a file
_opening = threading.Lock()


class Generation:
    def __init__(self, path: Path) -> None:
        self.file = path / "data.mdb"
        stat = self.file.stat()
        if stat.st_size < 2 * mmap.PAGESIZE:  # LMDB would start afresh
            raise lmdb.InvalidError("its data file is cut short")
        self._identity = stat.st_dev, stat.st_ino
        with _opening:
            self.env: Any = _environments.get(self._identity)
            if self.env is None:
                self.env = _environments[self._identity] = _open(path)
        self.writable: bool = not self.env.flags()["readonly"]
        self.registered: bool = self.env.flags()[
            "lock"
        ]  # whether a writer knows of its readers, and spares their pages
        # Touching a page past the end kills the process. Free pages may lie there, so look before refusing.
        page = self.env.stat()["psize"]
        needed = (self.env.info()["last_pgno"] + 1) * page
        self.size = self.file.stat().st_size
        if self.size < needed and (self.size % page or not self._holds_every_live_page()):
            raise lmdb.InvalidError("its data file is cut short")
        self.env.reader_check()

    def is_in_place(self) -> bool:
        """False if another file has its name now, as when a backup is put back."""
        known, stat = self.size, self.file.stat()  # in this order, since another thread may see the file grow
        if (stat.st_dev, stat.st_ino) != self._identity:
            return False
        if stat.st_size < known:
            raise lmdb.InvalidError("its data file is cut short")
        self.size = stat.st_size
        return True

    def live_size(self) -> int:
        """The bytes of the pages that are in use."""
        stat = self.env.stat()
        return int(stat["psize"] * (2 + stat["branch_pages"] + stat["leaf_pages"] + stat["overflow_pages"]))

    def _holds_every_live_page(self) -> bool:
        copy = (
            f"import lmdb,os,sys; env = lmdb.open(sys.argv[1], readonly=True, lock={self.registered});"
            "env.copyfd(os.open(os.devnull, os.O_WRONLY), compact=True)"
        )
        return not subprocess.run([sys.executable, "-c", copy, self.file.parent], capture_output=True).returncode


def _open(path: Path) -> Any:
    """With as many rights as its files give, and as large a map as the machine gives."""
    lock = path / "lock.mdb"
    registered = os.access(lock if lock.exists() else path, os.W_OK, effective_ids=True)
    writable = registered and os.access(path / "data.mdb", os.W_OK, effective_ids=True)
    if registered:
        _allocate(lock)
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]  # under `ulimit -v` each store gets a share
    size = MAP_SIZE if limit == resource.RLIM_INFINITY else min(MAP_SIZE, limit // 8 >> 20 << 20)
    while True:
        try:
            return lmdb.open(
                str(path),
                size,
                readonly=not writable,
                lock=registered,
                create=False,
                max_readers=1024,
                max_spare_txns=0,
            )
        except lmdb.MemoryError:  # a kernel with 39-bit addresses, as on a Raspberry Pi, has 512 GiB in all
            if (size := size // 2) < SMALLEST_MAP:
                raise


def _allocate(lock: Path) -> None:
    """LMDB maps its lock file with holes in it, and to touch a hole on a full disk kills the process."""
    if sys.platform == "linux" and not (lock.exists() and lock.stat().st_blocks):
        with lock.open("ab") as file:
            os.posix_fallocate(file.fileno(), 0, mmap.PAGESIZE)
