"""The repository: the truth from which the index is derived (Brin and Page, 1998, section 4.2.2).

Every change that the index must follow is numbered in a log. A page stands in the log once, under its last change,
so reading on from any number brings an index up to date, and reading from 0 builds one.
"""

from array import array
from collections import Counter
from collections.abc import Iterator, Set
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import zstandard
from msgspec import DecodeError, Struct, msgpack
from xxhash import xxh3_64_intdigest

from invindex.storage.store import FORMAT_KEY, Format, Store, Transaction
from invindex.storage.table import Table, pack, unpack
from pipelines.boilerplate.template import Template
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import site_of
from pipelines.repository.packs import Packs
from pipelines.repository.record import Change, Dates, Record
from pipelines.repository.rows import Part, Row, Rows

FORMAT = Format("repository", 2, "restore a backup, or move the data folder aside and crawl again")


class Totals(Struct):
    head: int = 0  # the number of the last change
    pages: int = 0  # indexed
    relinks: int = 0  # changes to the link graph since the last link pass
    linked: int = 0  # pages at the last link pass
    # What shows that another store is missing or behind, and not just new.
    indexed: int = 0  # a checkpoint that the index has reached
    crawled: bool = False  # there is a frontier


class Site(Struct):
    name: str
    pages: int = 0
    changes: int = 0  # since its template was learnt
    learnt: int = 0  # pages at that time


class Staged(Struct):
    change: Change
    held: bool = False


class Blobs(Table[bytes]):
    """Bytes as they are."""

    def __init__(self, prefix: bytes) -> None:
        self.prefix = prefix

    def encode(self, value: bytes) -> bytes:
        return value

    def decode(self, data: bytes) -> bytes:
        return data


class Frames(Blobs):
    """How format 1 compressed a value."""

    def decode(self, data: bytes) -> bytes:
        return zstandard.decompress(data)


# Under a docID:
RECORDS = Table[Record](b"r", Record)
CONTENTS = Rows(Packs(b"k"), former=[Frames(b"b"), Frames(b"p")])
RESPONSES = Part(CONTENTS, 0, msgpack.Decoder(Fetched).decode)
PAGES = Part(CONTENTS, 1, msgpack.Decoder(Page).decode)
OUTLINES = Rows(Blobs(b"o"), former=[Blobs(b"g"), Frames(b"a"), Blobs(b"h")])  # apart, since passes read them all
TARGETS = Part[bytes](OUTLINES, 0, bytes)  # the link graph
ANCHORS = Part(OUTLINES, 1, msgpack.Decoder(list[str]).decode)
HASHES = Part[bytes](OUTLINES, 2, bytes)
DATES = Table[Dates](b"d", Dates)  # a listing may come before or after the pages that it dates
# Sets of docIDs:
COPIES = Table[None](b"c", None)  # under a fingerprint: the content-seen test
POINTERS = Table[None](b"i", None)  # under the docID that they redirect to, or name as canonical
MEMBERS = Table[None](b"m", None)  # the indexed pages, under their site
# Under a site:
SITES = Table[Site](b"s", Site)
TEMPLATES = Table[Template](b"e", Template)
STAGED = Table[Staged](b"w", Staged)  # and a docID

LOG = Table[int](b"l", int)  # number: docID
BANS = Table[str](b"x", str)
GROWTH = Table[int](b"n", int)  # time: pages
TOTALS = Table[Totals](b"t", Totals)


def site_key(site: str) -> bytes:
    return pack(xxh3_64_intdigest(site.encode()))


def totals(txn: Transaction) -> Totals:
    return TOTALS.get(txn) or Totals()


def ids(table: Table[None], txn: Transaction, under: bytes) -> Iterator[int]:
    return map(unpack, table.keys(txn, under))


def store_rows(txn: Transaction, record: Record, outline: Row, content: Row) -> int:
    """Gives the record's `size`."""
    if txn.get(FORMAT_KEY) != (version := b"%8d" % FORMAT.version):  # an older Firkin would not find these rows
        txn.put(FORMAT_KEY, version)
    key, site = pack(record.id), site_key(site_of(record.url))
    outlined, size = OUTLINES.put(txn, key, site, outline), CONTENTS.put(txn, key, site, content)
    return size and size + outlined


class Repository:
    """Reads. Changes go through a `RepositoryWriter`."""

    def __init__(self, folder: Path) -> None:
        self.store = Store(folder, FORMAT)

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        try:
            with self.store.read() as txn:
                yield txn
        except (DecodeError, zstandard.ZstdError) as error:
            raise self.store.damaged(error) from error

    def record(self, id: int) -> Record | None:
        with self.read() as txn:
            return RECORDS.get(txn, pack(id))

    def page(self, id: int) -> Page | None:
        with self.read() as txn:
            return PAGES.get(txn, pack(id))

    def response(self, id: int) -> Fetched | None:
        with self.read() as txn:
            return RESPONSES.get(txn, pack(id))

    def records(self) -> Iterator[Record]:
        """All of them, without holding one snapshot for long: that would keep the file from reusing its pages."""
        start = b""
        while True:
            with self.read() as txn:
                records = [record for _, record in islice(RECORDS.items(txn, start=start), 1000)]
            if not records:
                return
            yield from records
            start = pack(records[-1].id) + b"\0"

    def links_to(self, targets: Set[int]) -> Iterator[tuple[int, str]]:
        """Each of these docIDs, with the URL of each page that links to it."""
        with self.read() as txn:
            for key in RECORDS.keys(txn) if targets else ():
                found = targets & set(array("Q", TARGETS.get(txn, key) or b""))
                if found and (source := RECORDS.get(txn, key)):
                    yield from ((id, source.url) for id in found)

    def held(self) -> Counter[str]:
        """How many changes are held for each site."""
        with self.read() as txn:
            return Counter(site_of(staged.change.record.url) for _, staged in STAGED.items(txn) if staged.held)

    def totals(self) -> Totals:
        with self.read() as txn:
            return totals(txn)
