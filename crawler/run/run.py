"""One run of a crawl: its parts, and the state that they share.

A lease goes through the gate, Scrapy's downloader, `router`, the reader and the item pipelines to the ledger.
Any of them may end it early, but only at the ledger.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from typing import Any

from crawler.freshness.removals import RemovalGuard
from crawler.frontier.entry import Kind, key_of
from crawler.frontier.protocol import Lease, Report
from crawler.outcomes import READ
from crawler.politeness.health import Health
from crawler.politeness.pacing import Pacer
from crawler.politeness.robots_cache import RobotsCache
from crawler.run.backend import Backend
from crawler.run.housekeeping import Housekeeping
from crawler.run.setup import CrawlSetup
from crawler.scope.quotas import Quotas
from crawler.scope.scope import Scope
from crawler.scope.seed_store import SeedStore
from crawler.visit.admission import Admission
from crawler.visit.links import LinkFollower
from crawler.visit.processor import Hooks, PageProcessor
from crawler.visit.recorder import OutcomeRecorder
from crawler.visit.router import ResponseRouter
from invindex import FirkinError, InputError
from pipelines.extract.parser import Parser
from pipelines.items.urls import origin
from pipelines.support.terminal import say

logger = logging.getLogger(__name__)


class Run:
    def __init__(self, setup: CrawlSetup, backend: Backend, hooks: Hooks) -> None:
        config = self.config = setup.config
        self.setup, self.network, self.order, self.parser = setup, setup.network, setup.order, Parser(setup.extract)
        self.backend = backend
        self.frontier, self.sink = backend.open()
        self.robots = RobotsCache(self.frontier, not_before=time.time() if config.refresh == "all" else 0.0)
        self.pacer, self.health, self.quotas = Pacer(config), Health(), Quotas(self.frontier, config)
        self.recorder = OutcomeRecorder(self.frontier, self.sink, config, self._ended)
        self.admission, self.router, self.processor = Admission(self), ResponseRouter(self), PageProcessor(self, hooks)
        self.housekeeping, self.removals = Housekeeping(self), RemovalGuard(self.frontier, self.sink, config)
        self.seed_store = SeedStore(self.frontier, config, self._take_scope)
        self._take_scope(self.seed_store.scope)

        self.working: set[int] = set()  # the tokens of leases that are neither ended nor backing off
        self.outcomes = Counter[str]()
        self.pages_read = self.ended = self.queued = 0
        self.parked: dict[str, str] = {}  # origin: cause
        self.caught_up = False  # it is idle, and has seen to all that it does then
        self.error: str | None = None  # what stopped it
        self.on_count: Callable[[str], None] = lambda outcome: None
        self.changed = asyncio.Event()  # the frontier may have more to give
        self._tasks: set[asyncio.Task[object]] = set()
        self._waiting: set[asyncio.Task[object]] = set()  # tasks that need not finish
        self._closers = AsyncExitStack()

    async def start(self) -> None:
        self._closers.push_async_callback(self.backend.close)
        self._closers.callback(self.parser.close)
        warm = asyncio.ensure_future(self.parser.start())
        await self.sink.start(self.fail)
        await self.frontier.open(self.order.weights)
        self._closers.push_async_callback(self.frontier.close)
        for seed in await self.seed_store.name(self.setup.seeds, self.setup.seeds_are_configured):
            say(f"the earlier seed {seed.url} is out of scope now, so pages that only it took in will be removed")
        await self.take_submitted()
        if not self.scope.seeds:
            await self._wait_for_seeds()
        if self.scope.web and not self.config.contact:
            raise InputError("this data folder's seeds have scope=web, which needs a contact")
        await self.housekeeping.start()
        await warm
        self.spawn(self.housekeeping.keep_up(), needed=False)

    async def close(self, finished: bool) -> None:
        """An unfinished run leaves its staged changes for the one that resumes it."""
        try:
            async with self._closers:
                for task in self._waiting:
                    task.cancel()
                while self._tasks:
                    await asyncio.wait(self._tasks)
                await self.recorder.drain()
                settle = finished and not self.error
                try:
                    if settle:
                        await self.removals.decide()
                finally:
                    await self.sink.close(settle)
        except Exception as error:
            self.fail(error)

    def spawn(self, work: Coroutine[Any, Any, object], needed: bool = True) -> None:
        def done(task: asyncio.Task[object]) -> None:
            self._tasks.discard(task)
            self._waiting.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self.fail(error)

        self._tasks.add(task := asyncio.ensure_future(work))
        task.add_done_callback(done)
        if not needed:
            self._waiting.add(task)

    def rest(self, lease: Lease, back_off: Coroutine[Any, Any, None]) -> None:
        self.working.discard(lease.token)
        self.spawn(back_off, needed=False)

    def wake(self) -> None:
        self.changed.set()

    def stir(self) -> None:
        """Something has happened that an idle crawl must look into."""
        self.caught_up = False
        self.wake()

    def fail(self, error: BaseException) -> None:
        """Stop the run. The first failure is the one reported."""
        if self.error is None:
            self.error = str(error) if isinstance(error, FirkinError) else f"the crawl failed: {error!r}"
            if not isinstance(error, FirkinError):
                logger.error("Unexpected failure", exc_info=error)
        self.wake()

    def count(self, outcome: str) -> None:
        self.outcomes[outcome] += 1
        self.on_count(outcome)

    async def take_submitted(self) -> bool:
        """Queue the URLs in the inbox, even if they are not due. One that is out of scope is a new seed."""
        urls: list[str] = []
        async for urls in self.backend.inbox():
            await self.seed_store.widen(urls)
            await self.frontier.offer(self.links.starts(urls))
            await self.frontier.requeue(list(map(key_of, urls)))
        return bool(urls)

    def _take_scope(self, scope: Scope) -> None:
        self.scope, self.links = scope, LinkFollower(scope, self.order, self.count)
        self.network.trust(scope)

    async def _wait_for_seeds(self) -> None:
        if not self.backend.shared:
            raise InputError("there is nothing to crawl: name a URL, or list seeds in firkin.toml")
        logger.warning("Waiting for seeds, from another worker or pushed to web:start_urls")
        while not self.scope.seeds:
            await asyncio.sleep(0.2)
            await self.take_submitted()
            await self.seed_store.reload()

    def _ended(self, report: Report) -> None:
        entry, visit = report.entry, report.entry.visit
        self.working.discard(report.lease.token)
        self.quotas.leave(entry)
        self.ended += 1
        if visit.time != report.lease.entry.visit.time:  # otherwise it only went back to its queue
            if entry.kind != Kind.ROBOTS:
                self.count(visit.outcome)
            elif visit.outcome == "parked":
                self.parked[origin(entry.url)] = visit.detail
            self.pages_read += entry.kind == Kind.PAGE and visit.outcome in READ
        self.stir()
