"""The frontier of one machine.

Leases live in memory only. A leased URL is still in its queue on disk, so after a crash it is simply next.
"""

import math
import time
from collections.abc import AsyncIterator, Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import count as counting, islice, takewhile
from pathlib import Path

from msgspec.structs import replace

from crawler.frontier.entry import Entry, State, robots_target
from crawler.frontier.lmdb.hosts import Host, HostHeap
from crawler.frontier.lmdb.queues import (
    CALENDARS,
    COUNTS,
    FORMAT,
    GATES,
    KEPT,
    MEMOS,
    PAUSES,
    ROWS,
    TOTALS,
    QueueWriter,
    Totals,
    head,
    hosts_with_queues,
)
from crawler.frontier.offers import Links, merge
from crawler.frontier.protocol import BUSY, Lease, LeaseBatch, Pace, Report
from invindex.storage.store import Store, Transaction
from invindex.storage.table import pack, unpack
from pipelines.repository.commits import Batcher, Committer

CHUNK = 2000  # entries in one step of a long job


class LmdbFrontier:
    """See `Frontier`. Only the holder of the data folder's lock may open it."""

    def __init__(self, folder: Path) -> None:
        self.store = Store(folder, FORMAT)
        self._committer = Committer(self.store)
        self._counts = Batcher(self._count, size=64)
        self._weights: Mapping[str, float] = {}
        self._heap = HostHeap()
        self._tokens = counting(1)
        self._leased: dict[bytes, int] = {}
        self._connected: set[int] = set()
        self._paced: set[int] = set()  # hosts whose pause is not on disk yet
        self._queued = 0

    async def open(self, weights: Mapping[str, float]) -> None:
        self._weights = dict(weights)
        with self.store.read() as txn:
            totals, now = TOTALS.get(txn) or Totals(), time.time()
            for key, (until, delay) in PAUSES.items(txn):
                # A crash may have cut a request short a moment ago.
                self._heap.hosts[unpack(key)] = Host(max(until, now + delay * totals.running), delay=delay)
            self._line_up(txn, hosts_with_queues(txn))
        if totals.weights != self._weights:
            await self._write(partial(_set_totals, weights={}))
            async for entries in self.entries():
                await self._rewrite({entry.key: {} for entry in entries if entry.state == State.QUEUED})
        await self._write(partial(_set_totals, weights=self._weights, running=True))

    async def close(self) -> None:
        try:
            await self._write(partial(_set_totals, running=bool(self._connected)))
        finally:
            self._committer.close()
            self.store.close()

    async def offer(self, batch: Sequence[Links]) -> None:
        offers = merge(batch)
        await self._write(lambda writer: list(map(writer.offer, offers)))

    async def lease(self, count: int) -> LeaseBatch:
        leases: list[Lease] = []
        with self.store.read() as txn:
            now = time.time()
            while len(leases) < count and (id := self._heap.next(now)) is not None:
                host = self._heap.hosts[id]
                if (best := head(txn, id, self._leased, host.place)) and (row := ROWS.get(txn, best[1])):
                    leases.append(self._grant(row.entry, now))
                    best = head(txn, id, self._leased, best[0])
                self._heap.enter(id, best[0] if best else None, now)
        return LeaseBatch(leases, max(self._heap.wait(now), 0), len(self._leased), self._queued)

    async def claim(self, entries: Sequence[Entry], count: int) -> LeaseBatch:
        leases, wait, now = list[Lease](), math.inf, time.time()
        with self.store.read() as txn:
            for wanted in entries:
                robots = robots_target(wanted.url).key
                row = ROWS.get(txn, robots if GATES.has(txn, robots) else wanted.key)
                host = self._heap.hosts[(entry := row.entry if row else wanted).host]
                if len(leases) >= count or entry.key in self._leased or host.busy >= host.connections:
                    wait = min(wait, BUSY)
                elif host.ready_at > now:
                    wait = min(wait, host.ready_at - now)
                else:
                    leases.append(self._grant(entry, now))
                    self._line_up(txn, [entry.host])
        return LeaseBatch(leases, wait, len(self._leased), self._queued)

    async def release(self, lease: Lease, pace: Pace | None) -> None:
        if lease.token in self._connected:
            self._connected.remove(lease.token)
            id, now = lease.entry.host, time.time()
            host = self._heap.hosts[id]
            host.release(lease.token, pace, now)
            self._heap.enter(id, host.place, now)
            if pace:
                self._paced.add(id)

    async def finish(self, reports: Sequence[Report]) -> None:
        live = {r.entry.key: r for r in reports if self._leased.get(r.entry.key) == r.lease.token}
        for key in live:
            self._leased[key] = 0  # ended, but not to be leased before that is durable
        offers = merge(links for report in live.values() for links in report.links)

        def change(writer: QueueWriter) -> None:
            for key, report in live.items():
                if row := ROWS.get(writer.txn, key):
                    writer.move(row, replace(report.entry, signals=row.entry.signals))
                writer.touched.add(report.lease.entry.host)
            for offer in offers:
                writer.offer(offer)

        await self._write(change, ending=live.values())

    async def requeue(self, keys: Sequence[bytes]) -> None:
        if keys:
            await self._write(lambda writer: list(map(writer.requeue, keys)))

    async def promote(self, state: State, before: float) -> int:
        total = 0
        while True:
            with self.store.read() as txn:
                due = takewhile(lambda place: unpack(place[:16]) <= before * 1000, CALENDARS.keys(txn, pack(state)))
                keys = [place[16:] for place in islice(due, CHUNK)]
            if not keys:
                return total
            await self.requeue(keys)
            total += len(keys)

    async def assign(self, signal: str, values: Mapping[bytes, float]) -> None:
        await self._rewrite({key: {signal: value} for key, value in values.items()})

    async def get(self, keys: Sequence[bytes]) -> list[Entry | None]:
        with self.store.read() as txn:
            return [row.entry if (row := ROWS.get(txn, key)) else None for key in keys]

    async def entries(self, home: int | None = None) -> AsyncIterator[list[Entry]]:
        under, start = b"" if home is None else pack(home), b""
        while True:
            with self.store.read() as txn:
                entries = [row.entry for _, row in islice(ROWS.items(txn, under, start), CHUNK)]
            if not entries:
                return
            start = entries[-1].key + b"\0"
            yield entries

    async def kept(self, names: Sequence[str]) -> list[int]:
        with self.store.read() as txn:
            return [KEPT.get(txn, name.encode()) or 0 for name in names]

    def has_kept(self) -> bool:
        with self.store.read() as txn:
            return bool(KEPT.get(txn))

    async def count(self, site: int, features: Sequence[int], most: int) -> list[int]:
        return await self._counts.submit(([pack(site, feature) for feature in features], most))

    async def recall(self, name: str) -> bytes | None:
        with self.store.read() as txn:
            return MEMOS.get(txn, name.encode())

    async def remember(self, name: str, value: bytes, replacing: bytes | None = None) -> bool:
        if replacing not in (None, await self.recall(name) or b""):
            return False
        await self._write(lambda writer: MEMOS.put(writer.txn, name.encode(), value))
        return True

    async def _count(self, batch: list[tuple[list[bytes], int]]) -> list[list[int]]:
        def add(txn: Transaction, key: bytes, most: int) -> int:
            if (before := COUNTS.get(txn, key) or 0) < most:
                COUNTS.put(txn, key, before + 1)
            return before

        return await self._committer.run(lambda txn: [[add(txn, key, most) for key in keys] for keys, most in batch])

    def _grant(self, entry: Entry, now: float) -> Lease:
        token = self._leased[entry.key] = next(self._tokens)
        self._connected.add(token)
        self._heap.hosts[entry.host].occupy(token, now)
        return Lease(token, entry)

    async def _rewrite(self, signals: Mapping[bytes, Mapping[str, float]]) -> None:
        def change(writer: QueueWriter) -> None:
            for key, new in signals.items():
                if row := ROWS.get(writer.txn, key):
                    writer.move(row, replace(row.entry, signals={**row.entry.signals, **new}))

        await self._write(change)

    async def _write(self, change: Callable[[QueueWriter], object], ending: Iterable[Report] = ()) -> None:
        pauses = {id: (self._heap.hosts[id].paused_until, self._heap.hosts[id].delay) for id in self._paced}
        self._paced.clear()

        def write(txn: Transaction) -> QueueWriter:
            writer = QueueWriter(txn, self._weights)
            change(writer)
            writer.close()
            for id, pause in pauses.items():
                PAUSES.put(txn, pack(id), pause)
            return writer

        writer = await self._committer.run(write)
        self._queued = writer.totals.queued
        for report in ending:
            await self.release(report.lease, None)
            del self._leased[report.entry.key]
        with self.store.read() as txn:
            self._line_up(txn, writer.touched)

    def _line_up(self, txn: Transaction, ids: Iterable[int]) -> None:
        now = time.time()
        for id in ids:
            best = head(txn, id, self._leased, b"")
            self._heap.hosts[id].place = b""
            self._heap.enter(id, best[0] if best else None, now)


def _set_totals(writer: QueueWriter, **values: object) -> None:
    writer.totals = replace(writer.totals, **values)
