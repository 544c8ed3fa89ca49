"""The indexer of a running crawl, in a process of its own.

It needs nothing but the repository's log. Apart from the crawl it has a core and a GIL to itself, and loading or
compiling its kernels holds up no fetch.
"""

import asyncio
import gc
import os
import pickle
from functools import partial
from pathlib import Path
from typing import IO, Any

from invindex import FirkinError
from pipelines.repository.folder import DataFolder
from pipelines.support.child import Child, Parent
from pipelines.support.terminal import say

PATIENCE = 15.0  # seconds for which it may make no progress
RESTARTS = 2  # for one call


class IndexerProcess:
    """Calls the methods of an `Indexer`, one at a time."""

    def __init__(self, folder: DataFolder, lock: IO[bytes]) -> None:
        self._folder, self._lock = folder, lock
        self._child: Child | None = None
        self._turn = asyncio.Lock()
        self._failure: FirkinError | None = None

    async def start(self) -> None:
        self._child = Child(_serve, self._folder.path, files=[self._lock])  # locked while either process lives
        await self._child.connect()
        self._child.watch(self._turn.locked, PATIENCE)

    async def call(self, method: str, *arguments: object) -> Any:
        """Once a call has failed, so does every other."""
        result = await asyncio.shield(self._call(method, arguments))  # an unread answer would go to the next caller
        if self._failure:
            raise self._failure
        return result

    def close(self) -> None:
        """Ends it at once. What it had not committed is still in the log."""
        if self._child:
            self._child.stop()

    async def _call(self, method: str, arguments: object) -> Any:
        async with self._turn:
            try:
                return await self._persist(method, arguments)
            except FirkinError as error:  # kept, since its caller may have been cancelled
                self._failure = self._failure or error

    async def _persist(self, method: str, arguments: object) -> Any:
        """One that hangs is replaced by another, which first reads the log as far as that one had."""
        restarts = 0
        while True:
            assert self._child
            try:
                while restarts and await self._ask("invert", ()):
                    pass
                return await self._ask(method, arguments)
            except FirkinError:
                if not self._child.hung or restarts == RESTARTS:
                    raise
            say(f"the indexer {self._child.hung}; starting another")
            await self.start()
            restarts += 1

    async def _ask(self, method: str, arguments: object) -> Any:
        assert self._child
        self._child.send(pickle.dumps((method, arguments)))
        if (reply := await self._child.receive()) is None:
            raise FirkinError(f"the indexer {self._child.fate()}; `firkin check` looks for damage")
        if isinstance(result := pickle.loads(reply), FirkinError):
            raise result
        return result


def announce_compiling() -> None:
    say("compiling the search kernels; this happens once, and takes up to a minute")


def _serve(parent: Parent, data: Path) -> None:
    gc.set_threshold(50_000)
    from invindex import warm_up
    from pipelines.embedding.upkeep import lacking_vectors
    from pipelines.indexer.indexer import indexing

    try:
        warm_up(announce_compiling)
        with indexing(folder := DataFolder(data)) as indexer:
            others = {"lacking_vectors": partial(lacking_vectors, folder)}  # here, where the library is loaded
            while True:
                method, arguments = pickle.loads(parent.receive())
                parent.send(pickle.dumps((others.get(method) or getattr(indexer, method))(*arguments)))
    except FirkinError as error:
        parent.send(pickle.dumps(error))
    os._exit(1)
