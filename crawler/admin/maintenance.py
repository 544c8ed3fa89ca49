"""Looking after all the stores of a data folder: check, compact and backup."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec import DecodeError
from xxhash import xxh3_64_intdigest
from zstandard import ZstdError

from crawler.frontier.lmdb import queues
from crawler.run.backend import lost_frontier
from invindex import BusyError, DamageError, Index, InputError, WriteError, warm_up
from invindex.storage.scratch import scratch_folder
from invindex.storage.store import Store, Transaction
from invindex.storage.table import pack
from pipelines.indexer.process import announce_compiling
from pipelines.repository import repository
from pipelines.repository.compacting import compact_repository
from pipelines.repository.folder import DataFolder
from pipelines.repository.repository import ANCHORS, PAGES, RECORDS, RESPONSES
from pipelines.repository.writer import writing
from pipelines.support.terminal import say

LISTED = 5  # faults of one store


def check(folder: DataFolder) -> list[str]:
    """Every fault, with the way out of it."""
    with Index(folder.index) as index:
        faults = _check_pages(folder) + index.vectors.check()
    if not faults and (lag := folder.lag()):
        say(lag)
    return faults


def _check_pages(folder: DataFolder) -> list[str]:
    """A folder that is being written is checked as a snapshot."""
    with ExitStack() as stack:
        try:
            stack.enter_context(folder.lock())
        except BusyError:
            copy = stack.enter_context(scratch_folder(folder.path, "check-")) / "copy"
            _copy(folder, DataFolder(copy), vectors=False)
            return [fault.replace(str(copy), str(folder.path)) for fault in _check_stores(DataFolder(copy))]
        return _check_stores(folder)


def _check_stores(folder: DataFolder) -> list[str]:
    faults = _check_store(folder.repository.store, _repository_faults)
    if (frontier := _frontier(folder)).exists():
        faults += _check_store(frontier, _frontier_faults)
    elif not faults and (lost := lost_frontier(folder)):
        faults.append(lost)
    with folder.open_index() as index:
        return faults + (index.check() or ([] if faults else _disagreements(folder, index)))


def compact(folder: DataFolder) -> None:
    with folder.borrow(), folder.open_index() as index:
        frontier, pages = _frontier(folder), folder.repository
        for store in (index.store, *filter(Store.exists, (frontier, pages.store))):
            store.require_sound()
        warm_up(announce_compiling)
        index.compact()
        if _has_sound_vectors(index):
            index.prune_vectors()
            index.vectors.compact()
        if frontier.exists():
            frontier.compact()
        if pages.store.exists():
            compact_repository(pages)


def backup(folder: DataFolder, destination: Path) -> None:
    """Safe beside a crawl. The destination appears only when it is whole."""
    if destination.exists() and (not destination.is_dir() or any(destination.iterdir())):
        raise InputError(f"{destination} is in the way: a backup goes into a new or empty folder")
    try:
        with scratch_folder(destination.absolute().parent, ".firkin-", holding="data") as scratch:
            _copy(folder, DataFolder(scratch / "data"), vectors=True)
            try:
                DataFolder(scratch / "data").open_index().require_whole()
            except DamageError as error:  # the pages are still worth having
                say(str(error).replace(str(scratch.resolve() / "data"), str(folder.path)))
            (scratch / "data").rename(destination)
    except OSError as error:
        raise WriteError(f"could not write the backup in {destination}: {error.strerror}") from error


def _copy(folder: DataFolder, copy: DataFolder, vectors: bool) -> None:
    """The repository is copied last, so it holds all that the other copies rest on."""
    for file in [*folder.path.glob("*/*.note"), *folder.path.glob("*.json"), *folder.signed_out.glob("*")]:
        (target := copy.path / file.relative_to(folder.path)).parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):  # it has just been applied, or has expired
            shutil.copyfile(file, target)
    index, indexed = Index(folder.index), folder.indexed() or 0
    if folder.index.exists():
        copy.index.mkdir(parents=True)
    if vectors and _has_sound_vectors(index):
        index.vectors.store.copy(copy.vectors)
    for store in (_frontier(folder), index.store, folder.repository.store):
        if store.exists():
            store.copy(copy.path / store.folder.name)
    with copy.repository.store.write() as txn, writing(txn) as writer:
        writer.totals.indexed = indexed  # the index may have moved on since it was copied
        writer.totals.relinks += writer.totals.pages  # and so the last link pass may have missed it
    copy.repository.store.close()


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
        body = response.body if response and "fingerprint" not in record.edited else b""
        if body and xxh3_64_intdigest(body) != record.fingerprint:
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
    """An index that a crash left trailing the log is sound."""
    with index.searcher() as searcher:
        keys, checkpoint = set(searcher.keys()), searcher.checkpoint
    wrong = 0
    for record in folder.repository.records():
        wrong += record.logged <= checkpoint and (record.indexed and record.size > 0) != (record.id in keys)
        keys.discard(record.id)
    if wrong or keys or checkpoint > folder.repository.totals().head:
        return [f"the index in {folder.index} disagrees with the repository: run `firkin reindex`"]
    return []
