"""Folders for work in progress. One that a killed process left is cleared by the next to work in that place."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from invindex.storage.locks import take


@contextmanager
def scratch_folder(parent: Path, prefix: str, holding: str = "*") -> Iterator[Path]:
    """It is locked before it holds anything. So an unlocked one with a name like `holding` in it is abandoned."""
    parent.mkdir(parents=True, exist_ok=True)
    with suppress(OSError):  # another process is clearing them
        for other in {path.parent for path in parent.glob(f"{prefix}*/{holding}")}:
            with _locking(other) as abandoned:
                if abandoned:
                    shutil.rmtree(other, ignore_errors=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as name, _locking(name):
        yield Path(name)


@contextmanager
def _locking(folder: Path | str) -> Iterator[bool]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield take(descriptor)
    finally:
        os.close(descriptor)
