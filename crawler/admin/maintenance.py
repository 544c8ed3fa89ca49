"""Looking after all the stores of a data folder: check, compact and backup."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import DecodeError
from xxhash import xxh3_64_intdigest
from zstandard import ZstdError

from crawler.frontier.lmdb import queues
from invindex import BusyError, DamageError, Index, InputError, WriteError, warm_up
from invindex.storage.store import Store, Transaction
from invindex.storage.table import pack
from pipelines.indexer.process import announce_compiling
from pipelines.repository import repository
from pipelines.repository.folder import DataFolder
from pipelines.repository.repository import ANCHORS, PAGES, RECORDS, RESPONSES
from pipelines.repository.writer import writing
from pipelines.support.terminal import say

LISTED = 5  # faults of one store


def check(folder: DataFolder) -> list[str]:
    """Every fault, with the way out of it."""
    with Index(folder.index) as index:
        return _check_pages(folder) + index.vectors.check()


def _check_pages(folder: DataFolder) -> list[str]:
    """A folder that is being written is checked as a snapshot."""
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.lock())
        except BusyError:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=folder.path, prefix="check-")))
            backup(folder, scratch / "copy", vectors=False)
            return [
                fault.replace(str(scratch / "copy"), str(folder.path))
                for fault in _check_pages(DataFolder(scratch / "copy"))
            ]
        faults = _check_store(folder.repository.store, _repository_faults)
        if (frontier := _frontier(folder)).exists():
            faults += _check_store(frontier, _frontier_faults)
        with Index(folder.index) as index:
            return faults + (index.check() or ([] if faults else _disagreements(folder, index)))


def compact(folder: DataFolder) -> None:
    with folder.borrow(), Index(folder.index) as index:
        warm_up(announce_compiling)
        index.compact()
        if _has_sound_vectors(index):
            index.prune_vectors()
            index.vectors.compact()
        for store in (folder.repository.store, _frontier(folder)):
            if store.exists():
                store.compact()


def backup(folder: DataFolder, destination: Path, vectors: bool = True) -> None:
    """Safe beside a crawl. The repository is copied last, so it holds all that the other copies rest on."""
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} is in the way: a backup goes into a new or empty folder")
    try:
        destination.absolute().parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=destination.absolute().parent, prefix=".firkin-") as scratch:
            copy = DataFolder(Path(scratch, "data"))
            for file in [*folder.path.glob("*/*.note"), *folder.path.glob("*.json")]:
                (target := copy.path / file.relative_to(folder.path)).parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):  # it has just been applied
                    shutil.copyfile(file, target)
            index = Index(folder.index)
            if vectors and _has_sound_vectors(index):
                index.vectors.store.copy(copy.vectors)
            for store in (_frontier(folder), index.store, folder.repository.store):
                if store.exists():
                    store.copy(copy.path / store.folder.name)
            with copy.repository.store.write() as txn, writing(txn) as writer:
                writer.totals.relinks += writer.totals.pages  # the last link pass may have missed the copied index
            copy.repository.store.close()
            copy.path.rename(destination)
    except OSError as error:
        raise WriteError(f"could not write the backup in {destination}: {error.strerror}") from error


def _has_sound_vectors(index: Index) -> bool:
    """Damaged ones are passed over, with a warning: they can be made again."""
    if faults := index.vectors.check():
        say(faults[0])
    return index.vectors.store.exists() and not faults


def _frontier(folder: DataFolder) -> Store:
    return Store(folder.frontier, queues.FORMAT)


def _check_store(store: Store, contents: Callable[[Transaction], Iterator[str]]) -> list[str]:
    try:
        if not (faults := store.verify()):  # only a sound file is safe to read
            with store.read() as txn:
                faults = list(contents(txn))
    except DamageError as error:
        return [str(error)]
    except DecodeError as error:
        faults = [str(error)]
    more = [f"and {len(faults) - LISTED} more faults"] if len(faults) > LISTED else []
    return [str(store.damaged(fault)) for fault in faults[:LISTED] + more]


def _repository_faults(txn: Transaction) -> Iterator[str]:
    indexed = 0
    for key, record in RECORDS.items(txn):
        indexed += record.indexed
        try:
            response, page, _ = RESPONSES.get(txn, key), PAGES.get(txn, key), ANCHORS.get(txn, key)
        except (DecodeError, ZstdError):
            yield f"the page {record.url!r} cannot be read"
            continue
        if record.size and not page:
            yield f"the page {record.url!r} is missing"
        if response and "fingerprint" not in record.edited and xxh3_64_intdigest(response.body) != record.fingerprint:
            yield f"the bytes of {record.url!r} do not match their fingerprint"
        if record.indexed and repository.LOG.get(txn, pack(record.logged)) != record.id:
            yield f"the log lacks {record.url!r}"
    if indexed != (counted := repository.totals(txn).pages):
        yield f"it counts {counted} pages and holds {indexed}"


def _frontier_faults(txn: Transaction) -> Iterator[str]:
    for key, row in queues.ROWS.items(txn):
        if row.place and key not in (queues.QUEUES.get(txn, row.place), queues.CALENDARS.get(txn, row.place)):
            yield f"{row.entry.url!r} is missing from its queue"


def _disagreements(folder: DataFolder, index: Index) -> list[str]:
    """An index that only trails the log is sound: the next writer catches it up."""
    with index.searcher() as searcher:
        keys, checkpoint = set(searcher.keys()), searcher.checkpoint
    wrong = 0
    for record in folder.repository.records():
        wrong += record.logged <= checkpoint and (record.indexed and record.size > 0) != (record.id in keys)
        keys.discard(record.id)
    if wrong or keys or checkpoint > folder.repository.totals().head:
        return [f"the index in {folder.index} disagrees with the repository: run `firkin reindex`"]
    return []
