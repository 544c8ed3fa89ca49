"""The one value that lists all else in a store, kept behind its checksum."""

from collections.abc import Callable

from xxhash import xxh3_64_digest

from invindex.errors import DamageError
from invindex.storage.store import Transaction
from invindex.storage.structure import put

MANIFEST_KEY = b"manifest"


def read_manifest(txn: Transaction, damaged: Callable[[str], DamageError]) -> bytes | None:
    """None in a new store. `damaged` is given the end of a sentence about the manifest."""
    stored: bytes | None = txn.get(MANIFEST_KEY)
    if stored is None:
        if txn.stat()["entries"] > 1:
            raise damaged("is lost")
        return None
    if xxh3_64_digest(stored[8:]) != stored[:8]:
        raise damaged("has a wrong checksum")
    return stored[8:]


def write_manifest(txn: Transaction, data: bytes) -> None:
    put(txn, MANIFEST_KEY, xxh3_64_digest(data) + data)


def mapped_state(txn: Transaction) -> object:
    """Equal for two transactions with buffers if they see the same commit, mapped at the same place."""
    import numpy as np  # a crawl reads a manifest, and has no other use for it

    manifest = np.frombuffer(txn.get(MANIFEST_KEY, b""), np.uint8)
    return txn.id(), manifest.ctypes.data, manifest[:8].tobytes()
