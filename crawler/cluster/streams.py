"""One Redis stream for each shard.

A page goes whole to the shard that its docID maps to. The others get its outline: its record, links and block hashes,
without its text. So each shard elects the same copies, learns the same templates and computes the same PageRank as one
machine would, with the same code.
"""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any, TypeAlias

from msgspec import Struct, field, msgpack
from msgspec.structs import replace

from pipelines.repository.commands import Ban, Command, Put, Unban
from pipelines.repository.holds import RemovalLimits
from pipelines.repository.record import Change

logger = logging.getLogger(__name__)

Client: TypeAlias = Any  # redis.asyncio.Redis, whose own types cannot say that every reply is bytes

LAYOUT = "web:shards"  # a hash: "of", and for each number the identity of its data folder
START_URLS = "web:start_urls"  # as scrapy-redis names it
BANS = "web:bans"
HELD = "web:held"
LOSSES = "web:losses"
RANKS = "web:ranks"
RANKS_WANTED = "web:ranks:wanted"
GROUP = "shard"
LONGEST = 1000  # entries in a stream, at which senders wait


class Crawled(Struct, tag="Crawled"):
    change: Change


class Decide(Struct, tag="Decide"):
    """A run or a window has ended."""

    limits: RemovalLimits = field(name="guard")
    skip: frozenset[str]


Message: TypeAlias = Crawled | Decide | Command


def stream(number: int) -> str:
    return f"web:shard:{number}"


class Streams:
    def __init__(self, client: Client, shards: int) -> None:
        self._client, self.shards = client, shards

    @classmethod
    async def open(cls, client: Client) -> "Streams":
        """Until a shard has registered, nobody knows how many there are."""
        if not await client.hexists(LAYOUT, "of"):
            logger.warning("Waiting for a shard to register; start one with `firkin shard`")
        while not (shards := await client.hget(LAYOUT, "of")):
            await asyncio.sleep(0.2)
        return cls(client, int(shards))

    async def send(self, messages: Sequence[Message]) -> None:
        """In one transaction, so that every shard sees all workers' messages in the same order."""
        await self._wait_for_room()
        async with self._client.pipeline(transaction=True) as pipe:
            for message in messages:
                for number in range(self.shards):
                    pipe.xadd(stream(number), {"m": msgpack.encode(self._share(message, number))})
                if isinstance(message, Ban | Unban):
                    (pipe.sadd if isinstance(message, Ban) else pipe.srem)(BANS, message.pattern)
            await pipe.execute()

    async def lengths(self) -> list[int]:
        async with self._client.pipeline(transaction=False) as pipe:
            for number in range(self.shards):
                pipe.xlen(stream(number))
            return list(await pipe.execute())

    async def _wait_for_room(self) -> None:
        waited = 0
        while max(lengths := await self.lengths()) >= LONGEST:
            if (waited := waited + 1) == 100:
                logger.warning("Waiting for shard %d, which is slow or down", lengths.index(max(lengths)))
            await asyncio.sleep(0.1)

    def _share(self, message: Message, number: int) -> Message:
        def part(change: Change) -> Change:
            if change.record.id % self.shards == number:
                return change
            return replace(change, record=replace(change.record, size=0), page=b"", response=b"")

        if isinstance(message, Crawled):
            return Crawled(part(message.change))
        return Put(list(map(part, message.changes))) if isinstance(message, Put) else message
