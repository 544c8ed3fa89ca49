"""Where the item pipelines send pages: a data folder here, or the shards of a cluster."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Protocol

from pipelines.items.page import Page
from pipelines.repository.bans import Bans
from pipelines.repository.commands import Command
from pipelines.repository.holds import Losses, RemovalLimits
from pipelines.repository.record import Change, Record


class Sink(Protocol):
    bans: Bans

    async def start(self, on_error: Callable[[BaseException], None]) -> None:
        """`on_error` hears of failures in the background."""

    async def close(self, settle: bool) -> None:
        """With `settle`, templates and links are brought up to date first."""

    async def seen(self, record: Record) -> bool:
        """The content-seen test: whether another URL has these bytes. From now on this one has."""

    async def store(self, change: Change) -> bool:
        """Returns when the change is durable. False if the page reads as it did."""

    async def apply(self, command: Command) -> None: ...

    async def invert(self) -> None:
        """Have what is stored turned into hitlists. It waits only if the indexer is far behind."""

    def publish(self) -> None:
        """Have the hitlists written into a barrel soon."""

    async def settle(self) -> None:
        """The crawl is idle for now."""

    def holds(self, id: int) -> bool:
        """False if a "not modified" would be of no use, because the page is not stored."""

    async def losses(self) -> list[Losses]:
        """What each site would lose if the staged changes were applied."""

    async def decide(self, limits: RemovalLimits, skip: frozenset[str]) -> list[Losses]:
        """See `holds.decide`."""

    def pages(self) -> Iterator[tuple[Record, Page]]:
        """The stored pages, oldest first."""

    async def ranks(self, seeds: Sequence[int]) -> Mapping[int, float]:
        """PageRank by docID on the graph so far, for URLs not yet fetched too. The surfer jumps to the seeds."""
