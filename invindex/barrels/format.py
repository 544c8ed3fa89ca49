"""The index's format, and the little that can be read of an index without loading NumPy and Numba."""

from contextlib import suppress
from pathlib import Path

from msgspec import msgpack

from invindex.errors import FirkinError
from invindex.storage.manifest import read_manifest
from invindex.storage.store import Format, Store

FORMAT = Format("index", 2, "run `firkin reindex` to rebuild it")


def stored_checkpoint(folder: Path) -> int:
    """0 if there is no index, or none that can be read."""
    if (store := Store(folder, FORMAT)).exists():
        with suppress(FirkinError), store.read() as txn:
            if manifest := read_manifest(txn, store.damaged):
                return int(msgpack.decode(manifest)["checkpoint"])
    return 0
