"""Scratch space on disk, for work whose size grows with the collection."""

import mmap
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from invindex import WriteError


class Spill:
    """Bytes are appended and then read back. They lie in the page cache, which the system can take, not in the heap."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def append(self, data: bytes) -> slice:
        """Gives their place in the `view`."""
        start = self._file.tell()
        self._file.write(data)
        return slice(start, start + len(data))

    def view(self) -> memoryview:
        self._file.flush()
        return memoryview(mmap.mmap(self._file.fileno(), 0, prot=mmap.PROT_READ) if self._file.tell() else b"")


@contextmanager
def spilling(folder: Path) -> Iterator[Spill]:
    """Its file has no name, so even a crash leaves nothing behind."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            yield Spill(file)
    except OSError as error:
        raise WriteError(f"could not write a scratch file in {folder}: {error.strerror}") from error
