"""Where searches run.

The event loop never searches, and never queues without bound: a question is either admitted at once or
refused at once, so that under overload the admitted ones stay fast (Welsh, Culler and Brewer, SEDA, 2001).
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from typing import Any, Protocol, TypeVar

from fastapi import HTTPException

from invindex import FirkinError, SearchConfig, warm_up
from pipelines.config import config_path, load_table
from pipelines.indexer_process import announce_compiling

T = TypeVar("T")

log = logging.getLogger(__name__)


class Source(Protocol):
    """One index, which gives a `Searcher`, or a cluster, which gives its like."""

    def searcher(self) -> AbstractContextManager[Any]: ...


class Watched:
    """A source that follows edits to `[search]`. A faulty edit is reported, and the last good settings stay."""

    def __init__(self, open: Callable[[SearchConfig], Source]) -> None:
        self._open, self._file = open, config_path()
        self._stamp, self._checked = self._modified(), time.monotonic()
        self._source = open(load_table("search", SearchConfig))

    def searcher(self) -> AbstractContextManager[Any]:
        if (now := time.monotonic()) > self._checked + 0.5:
            self._checked = now
            if (stamp := self._modified()) != self._stamp:
                self._stamp = stamp
                try:
                    self._source = self._open(load_table("search", SearchConfig))
                except FirkinError as error:
                    log.warning("keeping the earlier search settings: %s", error)
        return self._source.searcher()

    def _modified(self) -> int | None:
        try:
            return self._file.stat().st_mtime_ns
        except OSError:
            return None


class Engine:
    def __init__(self, source: Source, *, capacity: int, threads: int) -> None:
        self.source, self.capacity = source, capacity
        self.busy = 0  # touched only on the event loop
        self.warm = threading.Event()
        self._threads = ThreadPoolExecutor(threads, "search")

    def start(self) -> None:
        """Load or compile the kernels while the server already answers."""
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()

    async def ready(self) -> bool:
        """Whether the kernels are loaded, after a short wait: long enough to load them, not to compile them."""
        return self.warm.is_set() or await asyncio.to_thread(self.warm.wait, 2)

    async def ask(self, question: Callable[[Any], T]) -> T:
        """Answer from one snapshot."""
        if self.busy >= self.capacity:
            raise HTTPException(503, "the server is busy: try again in a moment", {"Retry-After": "1"})
        self.busy += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self._threads, self._answer, question)
        finally:
            self.busy -= 1

    async def documents(self) -> int:
        """Outside the queue, so that an overloaded server can still be watched."""
        return await asyncio.to_thread(self._answer, lambda searcher: searcher.documents)

    def _answer(self, question: Callable[[Any], T]) -> T:
        with self.source.searcher() as searcher:
            return question(searcher)

    def _warm_up(self) -> None:
        warm_up(announce_compiling)
        with suppress(FirkinError):  # /healthz reports it
            self._answer(lambda searcher: searcher.search("warming up the stemmer and the spellling"))
        self.warm.set()
