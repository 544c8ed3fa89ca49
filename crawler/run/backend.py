"""Where a collection keeps its frontier and its pages: in one data folder, or in a cluster."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

from crawler.frontier.lmdb.frontier import LmdbFrontier
from crawler.frontier.protocol import Frontier
from invindex import BusyError
from pipelines.repository.commands import Command
from pipelines.repository.folder import DataFolder
from pipelines.sinks.local import LocalSink
from pipelines.sinks.sink import Sink

T = TypeVar("T")


class Backend(Protocol):
    """A crawl opens it. The last three methods are for commands, and work beside a crawl."""

    shared: bool  # other workers change the frontier too

    def open(self) -> tuple[Frontier, Sink]:
        """Fails at once if they are in use or out of reach."""

    def inbox(self) -> AsyncIterator[list[str]]:
        """The URLs that were submitted. Each list is dropped when the next is asked for."""

    async def close(self) -> None: ...

    def ask(self, question: Callable[[Frontier], Awaitable[T]]) -> T:
        """Read the frontier."""

    def submit(self, urls: Sequence[str]) -> None:
        """Put URLs in the inbox."""

    def send(self, commands: Iterable[Command], patience: float = ...) -> None:
        """To whoever writes the pages. They are durable even if `patience` seconds run out."""


def open_backend(data: Path, settings: Mapping[Any, Any] | None = None) -> Backend:
    """The cluster that Scrapy's `settings` or the variable REDIS_URL name, or else the data folder."""
    named = {name: value for name, value in (settings or {}).items() if name.startswith("REDIS_") and value}
    redis = {"REDIS_URL": os.environ.get("REDIS_URL"), **named}
    if not (redis["REDIS_URL"] or redis.get("REDIS_HOST")):
        return LocalBackend(DataFolder(data))
    from crawler.cluster.backend import ClusterBackend

    return ClusterBackend(redis)


class LocalBackend:
    shared = False

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder

    def open(self) -> tuple[Frontier, Sink]:
        sink = LocalSink(self._folder)  # it takes the lock
        return LmdbFrontier(self._folder.frontier), sink

    async def inbox(self) -> AsyncIterator[list[str]]:
        for file, urls in self._folder.submitted.read():
            yield urls
            file.unlink(missing_ok=True)

    async def close(self) -> None:
        pass

    def ask(self, question: Callable[[Frontier], Awaitable[T]]) -> T:
        with asyncio.Runner() as runner:
            return runner.get_loop().run_until_complete(question(LmdbFrontier(self._folder.frontier)))

    def submit(self, urls: Sequence[str]) -> None:
        self._folder.submitted.send(list(urls))

    def send(self, commands: Iterable[Command], patience: float = float("inf")) -> None:
        from pipelines.sinks.writing import deliver

        if not deliver(self._folder, commands, patience):
            path = self._folder.path
            raise BusyError(f"{path} is busy; the change is saved, and takes effect when its writer gets to it")
