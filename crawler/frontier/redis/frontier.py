"""The frontier of a cluster.

All of its state is in Redis, and only the Lua script beside this file changes entries, hosts and leases. A worker
renews its leases for as long as it lives. When it stops they run out, and the next call for leases queues them again.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from redis.asyncio import Redis

from crawler.frontier.entry import Entry, State, robots_target
from crawler.frontier.offers import Links
from crawler.frontier.protocol import BUSY, Lease, LeaseBatch, Pace, Report
from crawler.frontier.redis.rows import binary, decode_entry, encode_offers, encode_report
from crawler.frontier.redis.script import Script
from crawler.frontier.signals import SIGNALS
from invindex import FirkinError, WriteError
from invindex.storage.table import pack

T = TypeVar("T")

CHUNK = 1000  # entries in one step of a long job; Redis serves nobody else meanwhile
HOSTS_A_SCAN = 50
CLOSING_SECONDS = 5.0


class RedisFrontier:
    """See `Frontier`. Its keys start with `prefix`. The caller owns the client, and reading needs no `open`."""

    def __init__(self, client: Redis, *, prefix: str = "web", lease_seconds: float = 30) -> None:
        self._client: Any = client
        self._prefix = f"{prefix}:frontier:".encode()
        self._script = Script(client, self._prefix.decode())
        self._lease_seconds = lease_seconds
        self._held: set[int] = set()
        self._renewer: asyncio.Task[None] | None = None

    async def open(self, weights: Mapping[str, float]) -> None:
        terms = [(name, weight, SIGNALS[name].half) for name, weight in sorted(weights.items())]
        if await self._script.run("weigh", terms):
            async for entries in self.entries():
                queued = [entry for entry in entries if entry.state == State.QUEUED]
                await self._script.run("assign", [(binary(entry.key), {}) for entry in queued])
            await self._script.run("ranked", terms)
        self._renewer = self._renewer or asyncio.create_task(self._renew())

    async def close(self) -> None:
        if self._renewer:
            self._renewer.cancel()
            with suppress(TimeoutError, WriteError):  # the leases will run out instead
                await asyncio.wait_for(self._script.run("leave"), CLOSING_SECONDS)
        self._renewer = None
        self._script.close()

    async def offer(self, batch: Sequence[Links]) -> None:
        await self._script.run("offer", encode_offers(batch))

    async def lease(self, count: int) -> LeaseBatch:
        return self._batch(await self._script.run("lease", count, self._lease_seconds), {})

    async def claim(self, entries: Sequence[Entry], count: int) -> LeaseBatch:
        keys = [(binary(entry.key), binary(robots_target(entry.url).key)) for entry in entries]
        reply = await self._script.run("claim", keys, count, self._lease_seconds, BUSY)
        return self._batch(reply, {entry.key: entry for entry in entries})

    async def release(self, lease: Lease, pace: Pace | None) -> None:
        await self._script.run("release", lease.token, binary(pack(lease.entry.host)), pace)

    async def finish(self, reports: Sequence[Report]) -> None:
        live = {report.lease.token: report for report in reports}
        self._held -= live.keys()
        while live:
            offers = encode_offers(links for report in live.values() for links in report.links)
            if not (ended := await self._script.run("finish", list(map(encode_report, live.values())), offers)):
                return
            for token in ended:
                del live[token]

    async def requeue(self, keys: Sequence[bytes]) -> None:
        for chunk in _chunks(keys, CHUNK):
            await self._script.run("requeue", list(map(binary, chunk)))

    async def promote(self, state: State, before: float) -> int:
        total = 0
        while promoted := await self._script.run("promote", state, before, CHUNK):
            total += promoted
        return total

    async def assign(self, signal: str, values: Mapping[bytes, float]) -> None:
        for chunk in _chunks(list(values), CHUNK):
            await self._script.run("assign", [(binary(key), {signal: float(values[key])}) for key in chunk])

    async def get(self, keys: Sequence[bytes]) -> list[Entry | None]:
        pipeline = self._client.pipeline(transaction=False)
        for key in keys:
            pipeline.hget(self._prefix + b"rows:" + key[:8], key[8:])
        rows = await pipeline.execute()
        return [decode_entry(key, row) if row else None for key, row in zip(keys, rows, strict=True)]

    async def entries(self, home: int | None = None) -> AsyncIterator[list[Entry]]:
        homes = [pack(home)] if home is not None else sorted(await self._client.smembers(self._prefix + b"homes"))
        for group in _chunks(homes, HOSTS_A_SCAN):
            cursors = dict.fromkeys(group, 0)
            while cursors:
                pipeline = self._client.pipeline(transaction=False)
                for host, cursor in cursors.items():
                    pipeline.hscan(self._prefix + b"rows:" + host, cursor, count=CHUNK // len(cursors))
                scans = dict(zip(cursors, await pipeline.execute(), strict=True))
                cursors = {host: cursor for host, (cursor, _) in scans.items() if cursor}
                found = [decode_entry(host + id, row) for host, (_, rows) in scans.items() for id, row in rows.items()]
                if found:
                    yield found

    async def kept(self, names: Sequence[str]) -> list[int]:
        counts = await self._client.hmget(self._prefix + b"kept", names) if names else []
        return [int(count or 0) for count in counts]

    async def count(self, site: int, features: Sequence[int], most: int) -> list[int]:
        return list(await self._script.run("count", binary(pack(site)), binary(pack(*features)), most))

    async def recall(self, name: str) -> bytes | None:
        value: bytes | None = await self._client.hget(self._prefix + b"memos", name)
        return value

    async def remember(self, name: str, value: bytes, replacing: bytes | None = None) -> bool:
        expected = [] if replacing is None else [binary(replacing)]
        return bool(await self._script.run("remember", name, binary(value), *expected))

    def _batch(self, reply: Any, unstored: Mapping[bytes, Entry]) -> LeaseBatch:
        granted, wait, leased, queued = reply
        leases = [Lease(token, decode_entry(key, row) if row else unstored[key]) for token, key, row in granted]
        self._held.update(lease.token for lease in leases)
        return LeaseBatch(leases, float(wait), leased, queued)

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(self._lease_seconds / 3)
            if self._held:
                with suppress(FirkinError):  # the crawl's own next step will report it
                    await self._script.run("renew", self._held, self._lease_seconds)


def _chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
