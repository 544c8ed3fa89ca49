"""A crawl's background work, and the failure that stops it."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from invindex import FirkinError

logger = logging.getLogger(__name__)


class Tasks:
    def __init__(self, on_failure: Callable[[], None]) -> None:
        self.error: str | None = None
        self.cause: BaseException | None = None
        self._on_failure = on_failure
        self._needed: dict[asyncio.Task[object], bool] = {}

    def spawn(self, work: Coroutine[Any, Any, object], needed: bool = True) -> None:
        """Work that is not `needed` is cancelled when the crawl closes."""
        self._needed[task := asyncio.ensure_future(work)] = needed
        task.add_done_callback(self._done)

    def fail(self, error: BaseException) -> None:
        """Stop the run. The first failure is the one reported."""
        if self.error is None:
            self.cause = error
            self.error = str(error) if isinstance(error, FirkinError) else f"the crawl failed: {error!r}"
            if not isinstance(error, FirkinError):
                logger.error("Unexpected failure", exc_info=error)
        self._on_failure()

    async def close(self) -> None:
        while self._needed:
            for task in [task for task, needed in self._needed.items() if not needed]:
                task.cancel()
            await asyncio.wait(self._needed)

    def _done(self, task: asyncio.Task[object]) -> None:
        del self._needed[task]
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
