"""Writing the repository anew: in today's format, in full packs, with dictionaries from the pages that it has now."""

from itertools import islice

from msgspec.structs import replace

from invindex.storage.store import FORMAT_KEY
from invindex.storage.table import pack
from pipelines.repository.repository import CONTENTS, OUTLINES, RECORDS, Blobs, Repository, store_rows

# For one transaction, which holds what it writes in memory:
PAGES, KEYS = 500, 20_000

_ALL = Blobs(b"")
_REWRITTEN = FORMAT_KEY, RECORDS.prefix, *CONTENTS.prefixes, *OUTLINES.prefixes


def compact_repository(repository: Repository) -> None:
    """The caller keeps other writers out."""
    repository.store.require_room()
    with repository.store.rebuild() as fresh, repository.read() as old:
        copied = (key for key in _ALL.keys(old) if not key.startswith(_REWRITTEN))
        while keys := list(islice(copied, KEYS)):
            with fresh.write() as new:
                for key in keys:
                    new.put(key, old.get(key, b""))
        rewritten = (record for _, record in RECORDS.items(old))
        while records := list(islice(rewritten, PAGES)):
            with fresh.write() as new:
                for record in records:
                    key = pack(record.id)
                    size = store_rows(new, record, OUTLINES.get(old, key), CONTENTS.get(old, key))
                    RECORDS.put(new, key, replace(record, size=size))
    repository.store.shrink()  # LMDB's first transactions cannot reuse the pages that packing frees
