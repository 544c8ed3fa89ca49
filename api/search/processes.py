"""Searching in processes of their own.

Much of a search holds the GIL, so this is what lets searches use every core, and keeps a flood of requests from
starving them. They share the index through the page cache. One that dies or hangs fails only its own questions.
"""

import asyncio
import logging
import pickle
from collections import deque
from collections.abc import Callable
from typing import Any

from api.search.engine import Engine
from api.search.source import Question, Source, T
from api.search.worker import serve
from invindex import FirkinError
from pipelines.support.child import Child

log = logging.getLogger(__name__)

PATIENCE = 3.0  # seconds for which a process that owes an answer may make no progress
LONGEST = 30.0  # seconds for one answer


class Processes(Engine):
    def __init__(self, source: Source, count: int, capacity: int) -> None:
        super().__init__(capacity)
        self._source = source
        self.workers = [_Worker() for _ in range(count)]
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        self._tasks = self._tasks or [asyncio.create_task(self._keep(worker)) for worker in self.workers]

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _answer(self, question: Question[T]) -> T:
        self.start()  # an app that is mounted in another hears of no start-up
        worker = min(self.workers, key=lambda worker: (not worker.warm.is_set(), len(worker.jobs)))
        answer: T = await worker.submit(pickle.dumps(question))
        return answer

    async def _keep(self, worker: "_Worker") -> None:
        if worker is not self.workers[0]:
            await self.workers[0].warm.wait()  # only one compiles
        while True:
            try:
                reason = await worker.live(self._source, self.warm.set)
            except OSError as error:
                reason = f"could not start: {error}"
            log.warning("a search process %s; starting another", reason)
            while worker.jobs:
                worker.settle(FirkinError(f"a search process {reason}; `firkin check` looks for damage"), None)
            await asyncio.sleep(1)


class _Worker:
    """One process at a time, and the answers that it owes. Questions go out at once, so it never idles between two."""

    def __init__(self) -> None:
        self.jobs: deque[tuple[bytes, asyncio.Future[Any]]] = deque()
        self.warm = asyncio.Event()
        self.process: Child | None = None

    def submit(self, question: bytes) -> asyncio.Future[Any]:
        self.jobs.append((question, answer := asyncio.get_running_loop().create_future()))
        if self.process and self.warm.is_set():
            self.process.send(question)
        return answer

    def settle(self, error: Exception | None, result: object) -> None:
        if (answer := self.jobs.popleft()[1]).cancelled():
            return
        if error:
            answer.set_exception(error)
        else:
            answer.set_result(result)

    async def live(self, source: Source, when_warm: Callable[[], None]) -> str:
        """Start a process and pass on its answers until it ends. Gives its fate."""
        self.process = child = Child(serve, source)
        try:
            await child.connect()
            child.watch(lambda: self.jobs or not self.warm.is_set(), PATIENCE, LONGEST)
            if await child.receive() is not None:
                for question, _ in self.jobs:
                    child.send(question)
                self.warm.set()
                when_warm()
            while (reply := await child.receive()) is not None:
                self.settle(*pickle.loads(reply))
        finally:
            self.warm.clear()
            fate = child.fate()
        return fate
