"""Scrapy's scheduler: a thin adapter that holds only the leases that may be fetched now.

Scrapy asks synchronously and the frontier answers asynchronously, so a pump runs between them.
"""

import asyncio
import math
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING, Self, cast

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.utils.defer import deferred_from_coro
from twisted.internet.defer import Deferred

from crawler.extensions.summary import Summary
from crawler.frontier.protocol import Lease, LeaseBatch
from pipelines.items.urls import resolve

if TYPE_CHECKING:
    from crawler.spiders.web import WebSpider

POLL = 0.05  # seconds between looks at what wakes nobody: other workers, and an engine that has had its fill
UNCOMMITTED = 96  # leases beyond the connections: a crash refetches these, and their links are not ranked yet


class FrontierScheduler(BaseScheduler):
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._spider = crawler, cast("WebSpider", crawler.spider)
        self._run = self._spider.run
        self._connections = crawler.settings.getint("CONCURRENT_REQUESTS")
        self._summary = Summary(crawler, self._run)
        self._ready: deque[Request] = deque()
        self._started = asyncio.Event()
        self._finished = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._run.spawn(self._pump(), needed=False)

    def close(self, reason: str) -> Deferred[None]:
        return deferred_from_coro(self._close())

    def has_pending_requests(self) -> bool:
        """While this is true, an idle engine does not close the spider."""
        return not self._finished

    def enqueue_request(self, request: Request) -> bool:
        """A leased request that a middleware sends again goes straight out. Any other is a URL for the frontier."""
        if "lease" in request.meta:
            self._ready.append(request)
        elif url := resolve(request.url):
            self._run.spawn(self._offer(url))
        return "lease" in request.meta or url is not None

    def next_request(self) -> Request | None:
        """The engine downloads it at once. After None it sleeps until it is woken."""
        return self._ready.popleft() if self._ready and not self._run.error else None

    async def _pump(self) -> None:
        run = self._run
        try:
            await run.start()
            self._started.set()
            self._summary.start()
            while not run.error and await self._lease_batch():
                pass
        except Exception as error:
            run.fail(error)
        finally:
            self._started.set()
        self._finished = True
        self._wake_engine()

    async def _lease_batch(self) -> bool:
        """Lease what is ready, then wait until there may be more. False when the run is over."""
        run = self._run
        run.changed.clear()
        batch = await run.frontier.lease(room := self._room())
        run.queued = batch.queued
        for lease in batch.leases:
            run.working.add(lease.token)
            run.spawn(self._admit(lease))
        if run.pages_read >= (run.config.max_pages or math.inf) and not run.working:
            return False
        idle = room and not batch.leased and batch.wait > run.pacer.patience and not run.changed.is_set()
        if idle and not run.caught_up:
            return await self._idle(batch)
        await self._sleep(max(batch.wait, 0.001) if room else POLL)
        return True

    async def _idle(self, batch: LeaseBatch) -> bool:
        """There is nothing to fetch. True if the run goes on, with work that it found or to revisit."""
        run = self._run
        run.caught_up = True
        if await run.housekeeping.find_work():
            run.caught_up = False
            return True
        await self._summary.judge(batch)
        if not run.config.watch or (self._summary.hopeless and await run.frontier.kept([""]) == [0]):
            return False
        await run.removals.decide()
        await run.sink.settle()
        self._summary.rest()
        return True

    async def _sleep(self, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(min(seconds, POLL if self._run.backend.shared else 1)):
                await self._run.changed.wait()

    def _room(self) -> int:
        """How many more leases to take."""
        run, engine = self._run, self._crawler.engine
        if engine.needs_backout():
            return 0
        connections = self._connections - len(engine.downloader.active) - len(self._ready)
        pages = (run.config.max_pages or math.inf) - run.pages_read - len(run.working)
        return max(int(min(connections, self._connections + UNCOMMITTED - len(run.working), pages)), 0)

    async def _admit(self, lease: Lease) -> None:
        if await self._run.admission.admit(lease):
            self._ready.append(self._spider.request_for(lease))
            self._wake_engine()
        self._run.wake()

    async def _offer(self, url: str) -> None:
        await self._started.wait()
        await self._run.frontier.offer(self._run.links.starts([url]))
        self._run.wake()

    async def _close(self) -> None:
        await self._run.close(self._finished)
        self._summary.close(self._finished)

    def _wake_engine(self) -> None:
        """Scrapy has no public way to do this, and would otherwise sleep for up to five seconds."""
        if slot := self._crawler.engine._slot:
            slot.nextcall.schedule()
