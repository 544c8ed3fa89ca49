"""The list of barrels that make up the index. A barrel counts from the transaction that lists it."""

import os
from collections.abc import Mapping
from typing import Self

import numpy as np
from msgspec import Struct, field, msgpack
from pyroaring import BitMap
from xxhash import xxh3_64_intdigest

from invindex.barrels.format import FORMAT
from invindex.errors import DamageError
from invindex.kernels.kernel import Array
from invindex.storage.manifest import read_manifest, write_manifest
from invindex.storage.store import FORMAT_KEY, Transaction


class Parts(Struct, array_like=True):
    """Where a barrel is stored, and the size and checksum of each of its arrays."""

    name: int = field(default_factory=lambda: int.from_bytes(os.urandom(8)))
    checks: dict[str, tuple[int, int]] = {}

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.checks.values())

    def write(self, txn: Transaction, arrays: dict[str, Array]) -> Self:
        """Add these. It empties `arrays` as it goes, so that they are not in memory twice."""
        while arrays:
            name, array = arrays.popitem()
            data = np.ascontiguousarray(array).view(np.uint8).data
            txn.put(part_key(self.name, name), data)
            self.checks[name] = len(data), xxh3_64_intdigest(data)
        return self


class BarrelMeta(Struct, array_like=True):
    parts: dict[str, Parts]  # "text", and "anchors" once there are links
    documents: int
    live: int
    deleted: bytes = BitMap().serialize()
    analyzer: tuple[str, str] = ("porter", "1")  # the name and version of what made its terms

    @property
    def name(self) -> int:
        return self.parts["text"].name

    @property
    def size(self) -> int:
        """About the bytes that its live documents take."""
        return self.parts["text"].size * self.live // self.documents


class Manifest(Struct):
    barrels: list[BarrelMeta] = field(default_factory=list)
    checkpoint: int = 0
    edition: int = 0  # of the stored inlinks, or 0 if there are none

    @classmethod
    def read(cls, txn: Transaction) -> "Manifest":
        if (stored := read_manifest(txn, lambda fault: damaged(f"its list of barrels {fault}"))) is None:
            return cls()
        return msgpack.decode(_upgraded(stored) if int(bytes(txn.get(FORMAT_KEY, b""))) == 1 else stored, type=cls)

    def commit(self, txn: Transaction) -> None:
        """Store it, and erase every barrel that it does not list: those replaced, and any that are half written."""
        write_manifest(txn, msgpack.encode(self))
        txn.put(FORMAT_KEY, b"%8d" % FORMAT.version)
        listed = {part_key(parts.name, "") for entry in self.barrels for parts in entry.parts.values()}
        cursor = txn.cursor()
        cursor.set_range(b"b")
        while (barrel := bytes(cursor.key()[: len(part_key(0, ""))])).startswith(b"b"):
            if barrel in listed:
                cursor.set_range(barrel + b"\xff")
            else:
                cursor.delete()


def _upgraded(stored: bytes) -> bytes:
    """Format 1 had exactly two parts, and no analyzer but Porter's."""
    manifest = msgpack.decode(stored)
    manifest["barrels"] = [
        [{"text": text} | ({"anchors": anchors} if anchors else {}), *rest]
        for text, anchors, *rest in manifest["barrels"]
    ]
    return msgpack.encode(manifest)


def part_key(barrel: int, part: str) -> bytes:
    return b"b%016x%s" % (barrel, part.encode())


def encode_labels(labels: Mapping[str, Mapping[str, BitMap]]) -> Array:
    stored = {name: {v: documents.serialize() for v, documents in values.items()} for name, values in labels.items()}
    return np.frombuffer(msgpack.encode(stored), np.uint8)


def damaged(cause: str) -> DamageError:
    return DamageError(f"the index is damaged ({cause}): {FORMAT.remedy}")
