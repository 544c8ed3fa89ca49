"""Where a crawl keeps its frontier and its pages."""

from collections.abc import AsyncIterator
from typing import Protocol

from crawler.frontier.lmdb.frontier import LmdbFrontier
from crawler.frontier.protocol import Frontier
from pipelines.repository.folder import DataFolder
from pipelines.sinks.local import LocalSink
from pipelines.sinks.sink import Sink


class Backend(Protocol):
    frontier: Frontier
    sink: Sink
    shared: bool  # other workers change the frontier too

    def inbox(self) -> AsyncIterator[list[str]]:
        """URLs that were submitted from outside. Each list is dropped when the next is asked for."""

    async def close(self) -> None: ...


class LocalBackend:
    """One data folder, locked from the moment that this is made."""

    shared = False

    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self.sink: Sink = LocalSink(folder)
        self.frontier: Frontier = LmdbFrontier(folder.frontier)

    async def inbox(self) -> AsyncIterator[list[str]]:
        for file, urls in self._folder.submitted.read():
            yield urls
            file.unlink(missing_ok=True)

    async def close(self) -> None:
        pass
