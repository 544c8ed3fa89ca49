"""The frontier: every URL seen, and the only judge of when a host may be asked.

It is Mercator's design (Heydon and Najork, 1999) with priorities: a queue for each host, and among the hosts that
are ready the best URL wins. A URL stays in its queue until its lease is finished, so a crash loses none.

A host is ready when it has a free connection, its pause is over, and none of its robots.txt entries is queued.
A robots.txt goes before everything else, and is held back only by connections and pauses.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from crawler.frontier.entry import Entry, State
from crawler.frontier.offers import Links

BUSY = 0.05  # seconds


class Lease(Struct):
    """The right to fetch one URL now. It holds one of the host's connections until it is released."""

    token: int
    entry: Entry


class LeaseBatch(Struct):
    leases: list[Lease]
    wait: float  # seconds until a paused host with work to do is ready; infinite if there is none
    leased: int  # unfinished leases of all workers, these included
    queued: int  # queued entries, leased or not


class Pace(Struct):
    """How to treat a host from the end of a response on. A new host gets one connection."""

    pause: float  # seconds until it may be asked again; a longer pause that is running stands
    delay: float  # least seconds between two leases
    connections: int


class Report(Struct):
    """The end of a lease. The entry's url, host, state, due, kept and visit replace those in the frontier."""

    lease: Lease
    entry: Entry
    links: Sequence[Links] = ()


class Frontier(Protocol):
    """Changes are atomic, and durable when the call returns."""

    async def open(self, weights: Mapping[str, float]) -> None:
        """Start work with these weights of signals. If they are new, the queues are ranked afresh."""

    async def close(self) -> None:
        """Stop work. Unfinished leases go back to their queues."""

    async def offer(self, batch: Sequence[Links]) -> None:
        """Queue the URLs that are new, and merge signals into all. Of equal priorities the oldest goes first."""

    async def lease(self, count: int) -> LeaseBatch:
        """Up to `count` URLs that may be fetched now, best first. It never waits."""

    async def claim(self, entries: Sequence[Entry], count: int) -> LeaseBatch:
        """Lease up to `count` of these out of turn, queued or not, if their hosts are ready. It never waits.

        The stored entry is leased, or its robots.txt if that is queued. One that is not stored stays so.
        The batch's `wait` is for these entries alone, and is BUSY for one that another lease holds up.
        """

    async def release(self, lease: Lease, pace: Pace | None) -> None:
        """Free the lease's connection. With no pace the host was not asked, and the lease costs it no delay."""

    async def finish(self, reports: Sequence[Report]) -> None:
        """End leases, releasing any that are not yet, and offer their links. A lease that has ended is ignored."""

    async def requeue(self, keys: Sequence[bytes]) -> None:
        """Queue known URLs again. Keys that are unknown or queued are ignored."""

    async def promote(self, state: State, before: float) -> int:
        """Queue the scheduled, or the parked, entries that are due by then. Gives their number."""

    async def assign(self, signal: str, values: Mapping[bytes, float]) -> None:
        """Overwrite one signal of the known entries among these keys."""

    async def get(self, keys: Sequence[bytes]) -> list[Entry | None]: ...

    def entries(self, home: int | None = None) -> AsyncIterator[list[Entry]]:
        """All entries, or one host's, some at a time. The caller may change the frontier in between."""

    async def kept(self, names: Sequence[str]) -> list[int]:
        """How many kept entries each `host_name` has. The empty name counts all."""

    async def count(self, site: int, features: Sequence[int], most: int) -> list[int]:
        """Add one to each of a site's counters, up to `most`. Gives what they were before."""

    async def recall(self, name: str) -> bytes | None:
        """What the crawl last remembered under this name."""

    async def remember(self, name: str, value: bytes, replacing: bytes | None = None) -> bool:
        """False if `replacing` is given and is not what is remembered now. No memory at all counts as empty."""
