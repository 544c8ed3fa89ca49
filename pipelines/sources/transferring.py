"""Another data folder, as the commands that would store the same again. Nothing is parsed, so nothing can be lost.

A shard's folder gives the pages that it has whole. What every shard has, each gives, and to take it twice does no harm.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from invindex.storage.store import Transaction
from invindex.storage.table import pack, unpack
from pipelines.repository.commands import Ban, Command, Date, Hold, Put
from pipelines.repository.folder import DataFolder
from pipelines.repository.record import Change, Record, Verdict
from pipelines.repository.repository import BANS, CONTENTS, DATES, OUTLINES, RECORDS, STAGED
from pipelines.sources.importing import BATCH, BATCH_BYTES, Tally


def is_data_folder(path: Path) -> bool:
    return any(path.glob("repository/*/data.mdb"))


def transfer(path: Path, tally: Tally) -> Iterator[Command]:
    with DataFolder(path).repository.read() as txn:
        yield from (Ban(pattern) for _, pattern in BANS.items(txn))
        dates = DATES.items(txn)
        while some := {unpack(key): said for key, said in islice(dates, 20 * BATCH)}:
            yield Date(some)
        changes, size = [], 0
        for _, record in RECORDS.items(txn):
            if _is_whole(record):
                changes.append(change := stored_change(txn, record))
                tally.added += record.verdict == Verdict.PAGE
                if (size := size + len(change.page) + len(change.response)) > BATCH_BYTES or len(changes) == BATCH:
                    yield Put(changes)
                    changes, size = [], 0
        yield Put(changes)
        for held in (True, False):  # last, since a page that is put takes the place of what is staged for it
            rows = (row for key, row in STAGED.items(txn) if _is_whole(RECORDS.get(txn, key[8:])))
            staged = (row.change for row in rows if row.held == held)
            while changes := list(islice(staged, BATCH)):
                yield Hold(changes, decided=held)


def stored_change(txn: Transaction, record: Record) -> Change:
    """The change that stored a record, without what the repository made of it."""
    targets, anchors, hashes = map(bytes, OUTLINES.get(txn, key := pack(record.id)))
    response, page = map(bytes, CONTENTS.get(txn, key))
    return Change(replace(record, representative=0, aliases=[], logged=0), targets, anchors, hashes, page, response)


def _is_whole(record: Record | None) -> bool:
    return bool(record and (record.size or record.verdict == Verdict.REDIRECT))
