"""How indexing grows with the collection: its time, its merges, the link pass, its heap and a small refresh.

    python benchmarks/growth.py DATA [--times 1 10] [--changed 100]

DATA is a crawled data folder, which is only read. For each size its pages are copied that many times, each copy on
hosts of its own with its links kept inside it. A new process indexes the result, and another takes in a few changed
pages. Times are CPU time, and the heap is the peak of anonymous memory (Linux only).
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from memory import peak_heap
from msgspec import msgpack
from msgspec.structs import replace

from invindex import Writer, warm_up
from invindex.storage.table import pack
from pipelines.indexer.indexer import Indexer
from pipelines.items.page import Block
from pipelines.repository import repository as tables
from pipelines.repository.commands import Put
from pipelines.repository.folder import DataFolder
from pipelines.repository.record import Change, Record
from pipelines.repository.writer import writing
from pipelines.sinks.writing import deliver
from pipelines.sources.transferring import stored_change


def stored(txn: Any, record: Record) -> Change:
    return replace(stored_change(txn, record), response=b"")


def copies(source: DataFolder, times: int) -> Iterator[Change]:
    with source.repository.read() as txn:
        for copy in range(times):
            salt = random.Random(copy).getrandbits(64)
            for _, record in tables.RECORDS.items(txn):
                change, url = stored(txn, record), record.url.replace("://", f"://copy{copy}.", 1)
                change.record = replace(change.record, id=record.id ^ salt, url=url)
                change.record.target = record.target and record.target ^ salt
                change.record.fingerprint = record.fingerprint and record.fingerprint ^ salt
                change.targets = (np.frombuffer(change.targets, np.uint64) ^ np.uint64(salt)).tobytes()
                yield change


def fill(folder: DataFolder, changes: Iterator[Change]) -> None:
    while batch := list(islice(changes, 2000)):
        with folder.repository.store.write() as txn, writing(txn) as writer:
            for change in batch:
                writer.put(change)


def revisions(folder: DataFolder, count: int) -> list[Change]:
    """Random pages, each with a new paragraph, and one fewer link."""
    changes = []
    with folder.repository.read() as txn:
        for record in islice((record for _, record in tables.RECORDS.items(txn) if record.indexed), count):
            change, page = (
                stored(txn, replace(record, digest=record.digest ^ 1)),
                tables.PAGES.get(txn, pack(record.id)),
            )
            assert page
            change.page = msgpack.encode(replace(page, blocks=[*page.blocks, Block(f"Revised as change {record.id}.")]))
            change.hashes, change.targets = change.hashes + pack(record.id << 26 & (1 << 64) - 1), change.targets[:-8]
            change.anchors = msgpack.encode((tables.ANCHORS.get(txn, pack(record.id)) or [])[:-1])
            changes.append(change)
    return changes


def index(folder: DataFolder, changed: int) -> None:
    """Bring the index up to date, and print where the time went."""
    spent = Counter[str]()

    def timed(owner: type, method: str) -> None:
        def run(*arguments: object) -> None:
            began = time.process_time()
            real(*arguments)
            spent[method] += time.process_time() - began

        real = getattr(owner, method)
        setattr(owner, method, run)

    timed(Writer, "_merge")
    timed(Indexer, "_link")
    warm_up()
    notes, began = [Put(revisions(folder, changed))], time.process_time()
    deliver(folder, notes)
    print(json.dumps([time.process_time() - began, spent["_merge"], spent["_link"]]))


def measure(folder: DataFolder, changed: int) -> list[float]:
    command = [sys.executable, __file__, str(folder.path), "--changed", str(changed), "--index"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        heap = peak_heap(process)
        if process.returncode:
            sys.exit("indexing failed")
        return [*json.loads(process.communicate()[0]), heap]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--times", type=int, nargs="+", default=[1, 10])
    parser.add_argument("--changed", type=int, default=100, help="pages in the refresh")
    parser.add_argument("--index", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    source = DataFolder(given.data)
    if given.index:
        index(source, given.changed)
        return
    warm_up()
    print("| Pages | Links | Indexing | Of which merges | And the link pass | Heap | Refresh |\n" + "|--:" * 7 + "|")
    for times in given.times:
        with tempfile.TemporaryDirectory() as scratch:
            fill(folder := DataFolder(Path(scratch)), copies(source, times))
            (whole, merges, linking, heap), (refresh, *_) = measure(folder, 0), measure(folder, given.changed)
            with folder.repository.read() as txn:
                pages = tables.totals(txn).pages
                links = sum(len(tables.TARGETS.get(txn, key) or b"") // 8 for key in tables.RECORDS.keys(txn))
            seconds = " | ".join(f"{part:.0f} s" for part in (whole, merges, linking))
            print(f"| {pages:,} | {links:,} | {seconds} | {heap / 1e6:.0f} MB | {refresh:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
