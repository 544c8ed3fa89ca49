"""The `Backend` of a cluster. It keeps nothing of its own, so a worker may come and go."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from msgspec import DecodeError, json
from msgspec.structs import replace
from scrapy.settings import BaseSettings

from crawler.cluster.sink import ShardSink
from crawler.cluster.streams import START_URLS, Client, Streams
from crawler.frontier.protocol import Frontier
from crawler.frontier.redis.client import PATIENCE, connect
from crawler.frontier.redis.frontier import RedisFrontier
from pipelines.items.urls import resolve
from pipelines.repository.commands import Command, Hold, Put
from pipelines.sinks.sink import Sink

T = TypeVar("T")

logger = logging.getLogger(__name__)

COMMAND_PATIENCE = 30.0  # seconds for which a command waits for Redis, or for a shard


class ClusterBackend:
    shared = True

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self._settings = BaseSettings(settings)

    def connect(self, patience: float = PATIENCE) -> Client:
        return connect(self._settings, patience)

    def open(self) -> tuple[Frontier, Sink]:
        self._client = self.connect()
        return RedisFrontier(self._client), ShardSink(self._client)

    async def inbox(self) -> AsyncIterator[list[str]]:
        for pushed in await self._client.lrange(START_URLS, 0, 999):
            if url := _start_url(pushed):
                yield [url]
            else:
                logger.warning("%s holds %a, which is not an http, https or ftp URL", START_URLS, pushed[:200])
            await self._client.lrem(START_URLS, 1, pushed)

    async def close(self) -> None:
        await self._client.aclose()

    def ask(self, question: Callable[[Frontier], Awaitable[T]]) -> T:
        return self._once(lambda client: question(RedisFrontier(client)))

    def submit(self, urls: Sequence[str]) -> None:
        if urls:
            self._once(lambda client: client.rpush(START_URLS, *urls))

    def send(self, commands: Iterable[Command]) -> None:
        """Commands are made outside the event loop, since making one may run another."""
        client, loop = self.connect(COMMAND_PATIENCE), asyncio.new_event_loop()
        try:
            streams = loop.run_until_complete(Streams.open(client, COMMAND_PATIENCE))
            for command in commands:
                loop.run_until_complete(streams.send(_parts(command)))
        finally:
            loop.run_until_complete(client.aclose())
            loop.close()

    def _once(self, work: Callable[[Client], Awaitable[T]]) -> T:
        async def connected() -> T:
            async with self.connect(COMMAND_PATIENCE) as client:
                return await work(client)

        return asyncio.run(connected())


def _parts(command: Command) -> Sequence[Command]:
    """A message for each page, since a stream's length is what holds a sender back."""
    if isinstance(command, Put | Hold):
        return [replace(command, changes=[change]) for change in command.changes]
    return [command]


def _start_url(pushed: bytes) -> str | None:
    """A URL, or scrapy-redis's {"url": ...}."""
    try:
        text = json.decode(pushed)["url"] if pushed.lstrip().startswith(b"{") else pushed.decode()
        return resolve(text.strip())
    except (DecodeError, KeyError, AttributeError, UnicodeError):
        return None
