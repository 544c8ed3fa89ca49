"""How vectors are stored: in immutable blocks of whole pages, which a manifest lists.

A block is one LMDB value, and is large enough that rounding it up to whole pages of the file wastes little. A page
stands in one block only: to change or erase it, that block is written again.
"""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct, field, msgpack
from xxhash import xxh3_64_intdigest

from invindex.errors import DamageError
from invindex.kernels.kernel import Array, record
from invindex.storage.manifest import read_manifest, write_manifest
from invindex.storage.store import Format, Transaction
from invindex.storage.table import pack
from invindex.vectors.codes import PASSAGE

FORMAT = Format("vector store", 1, "run `firkin embed` to make it again")
BLOCK_SIZE = 1024  # passages

# `fingerprint` is what a search can tell of the document at a glance, and `digest` a hash of all that was cut up.
# It has vectors for `count` of its `total` passages, and `norm` is the length of their sum.
PAGE = record(key=np.uint64, fingerprint=np.uint64, digest=np.uint64, count=np.uint16, total=np.uint16, norm=np.float32)


class Block(NamedTuple):
    """Some pages' vectors. All arrays but the first have a row for each passage."""

    pages: Array
    passages: Array
    signs: Array
    codes: Array

    def split(self) -> Iterator["Block"]:
        """A block for each page."""
        for n, end in enumerate(np.cumsum(self.pages["count"]).tolist()):
            rows = slice(end - self.pages["count"].item(n), end)
            yield Block(self.pages[n : n + 1], self.passages[rows], self.signs[rows], self.codes[rows])


class BlockMeta(Struct, array_like=True, gc=False):
    name: int
    pages: int
    passages: int
    tables_checksum: int  # of what must be verified before use. Signs and codes are safe to read even if damaged.
    checksum: int

    @property
    def key(self) -> bytes:
        return b"b" + pack(self.name)

    @property
    def tables_size(self) -> int:
        return self.pages * PAGE.itemsize + self.passages * PASSAGE.itemsize


class Manifest(Struct):
    model: str = ""  # its stamp
    languages: list[str] = field(default_factory=list)
    dimensions: int = 0  # with padding
    blocks: list[BlockMeta] = field(default_factory=list)

    @classmethod
    def read(cls, txn: Transaction) -> "Manifest":
        if (stored := read_manifest(txn, lambda fault: damaged(f"its list of blocks {fault}"))) is None:
            return cls()
        return msgpack.decode(stored, type=cls)

    def commit(self, txn: Transaction) -> None:
        write_manifest(txn, msgpack.encode(self))

    def size(self, meta: BlockMeta) -> int:
        return meta.tables_size + meta.passages * (self.dimensions // 8 + self.dimensions // 2)

    def data(self, txn: Transaction, meta: BlockMeta) -> Array:
        """A view of a block's bytes, valid while a transaction on this snapshot is open."""
        data = txn.get(meta.key)
        if data is None or len(data) != self.size(meta):
            raise damaged(f"block {meta.name:x} is lost")
        return np.frombuffer(data, np.uint8)

    def block(self, meta: BlockMeta, data: Array, whole: bool = True) -> Block:
        """Verified: all of it, or only its tables."""
        checked, checksum = (data, meta.checksum) if whole else (data[: meta.tables_size], meta.tables_checksum)
        if xxh3_64_intdigest(checked.data) != checksum:
            raise damaged(f"block {meta.name:x} has a wrong checksum")
        rows, signs_end = meta.passages, meta.tables_size + meta.passages * self.dimensions // 8
        pages, passages, signs, codes = np.split(data, [meta.pages * PAGE.itemsize, meta.tables_size, signs_end])
        return Block(pages.view(PAGE), passages.view(PASSAGE), signs.reshape(rows, -1), codes.reshape(rows, -1))

    def load(self, txn: Transaction, meta: BlockMeta) -> Block:
        return self.block(meta, self.data(txn, meta))

    def add(self, txn: Transaction, pages: Sequence[Block]) -> None:
        """Store these pages in as few blocks as they fill."""
        for chosen in _filled(pages):
            data = b"".join([array.tobytes() for arrays in zip(*chosen, strict=True) for array in arrays])
            passages = sum(len(page.passages) for page in chosen)
            meta = BlockMeta(int.from_bytes(os.urandom(8)), len(chosen), passages, 0, xxh3_64_intdigest(data))
            meta.tables_checksum = xxh3_64_intdigest(data[: meta.tables_size])
            txn.put(meta.key, data)
            self.blocks.append(meta)
            self.dimensions = 2 * chosen[0].codes.shape[1]

    def drop(self, txn: Transaction, meta: BlockMeta) -> None:
        txn.delete(meta.key)
        self.blocks.remove(meta)


def _filled(pages: Sequence[Block]) -> Iterator[Sequence[Block]]:
    first = size = 0
    for end, page in enumerate(pages, 1):
        size += len(page.passages)
        if size >= BLOCK_SIZE or end == len(pages):
            yield pages[first:end]
            first, size = end, 0


def damaged(cause: str) -> DamageError:
    return DamageError(f"the {FORMAT.name} is damaged ({cause}): {FORMAT.remedy}")
