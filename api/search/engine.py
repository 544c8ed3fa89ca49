"""Where searches run.

The event loop never searches, and never queues without bound: a question is either admitted at once or
refused at once, so that under overload the admitted ones stay fast (Welsh, Culler and Brewer, SEDA, 2001).
"""

import asyncio
import threading
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter

from fastapi import HTTPException

from api.search.source import Question, Source, T

BUSY = "the server is busy: try again in a moment"
RETRY = {"Retry-After": "1"}


class Engine(ABC):
    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.busy = 0  # touched only on the event loop
        self.warm = threading.Event()

    @abstractmethod
    def start(self) -> None:
        """Begin to load or compile the kernels. The server answers meanwhile."""

    @abstractmethod
    async def stop(self) -> None: ...

    @abstractmethod
    async def _answer(self, question: Question[T]) -> T: ...

    @property
    def full(self) -> bool:
        return self.busy >= self.capacity

    async def ask(self, question: Question[T]) -> T:
        """The question and its answer may cross to another process, so both must pickle."""
        if self.full:
            raise HTTPException(503, BUSY, RETRY)
        self.busy += 1
        try:
            return await self._answer(question)
        finally:
            self.busy -= 1

    async def documents(self) -> int:
        """Always admitted, so that an overloaded server can still be watched."""
        documents: int = await self._answer(attrgetter("documents"))
        return documents

    async def ready(self) -> bool:
        """Whether the kernels are loaded, after a short wait: long enough to load them, not to compile them."""
        return self.warm.is_set() or await asyncio.to_thread(self.warm.wait, 2)


class Threads(Engine):
    """Searches in this process. They share one core, unless they mostly wait for shards."""

    def __init__(self, source: Source, count: int, capacity: int) -> None:
        super().__init__(capacity)
        self._source, self._threads = source, ThreadPoolExecutor(count, "search")

    def start(self) -> None:
        threading.Thread(target=self._warm_up, name="warm-up", daemon=True).start()

    async def stop(self) -> None:
        self._threads.shutdown(wait=False)

    async def documents(self) -> int:
        documents: int = await asyncio.to_thread(self._source.answer, attrgetter("documents"))  # past the queue
        return documents

    async def _answer(self, question: Question[T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads, self._source.answer, question)

    def _warm_up(self) -> None:
        self._source.warm_up()
        self.warm.set()
