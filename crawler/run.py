"""One run of a crawl: its parts, and the state that they share.

A lease goes through the gate, Scrapy's downloader, `fetches`, the reader and the item pipelines to the ledger.
Any of them may end it early, but only at the ledger.
"""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from msgspec import msgpack
from msgspec.structs import replace

from crawler.backend import Backend
from crawler.fetches import Fetches
from crawler.frontier.entry import Kind, key_of
from crawler.frontier.protocol import Lease, Report
from crawler.gate import Gate
from crawler.ledger import Ledger
from crawler.links import LinkFollower
from crawler.outcomes import READ
from crawler.pacing import Pacer
from crawler.plan import Plan
from crawler.reading import Hooks, Reader
from crawler.room import Room
from crawler.rulebook import Rulebook
from crawler.scope import Scope
from crawler.seeds import Seed, recall_seeds, remember
from crawler.upkeep import Upkeep
from invindex import FirkinError, InputError
from pipelines.parser import Parser
from pipelines.urls import origin

logger = logging.getLogger(__name__)


class Run:
    def __init__(self, plan: Plan, backend: Backend, hooks: Hooks) -> None:
        config = self.config = plan.config
        self.plan, self.network, self.order, self.parser = plan, plan.network, plan.order, Parser(plan.extract)
        self.backend = backend
        self.frontier, self.sink = backend.frontier, backend.sink
        self.rulebook = Rulebook(self.frontier, not_before=time.time() if config.refresh == "all" else 0.0)
        self.pacer, self.room = Pacer(config), Room(self.frontier, config)
        self.ledger = Ledger(self.frontier, self.sink, config, self._ended)
        self.gate, self.fetches, self.reader = Gate(self), Fetches(self), Reader(self, hooks)
        self.upkeep = Upkeep(self)
        self._set_scope([])

        self.working: set[int] = set()  # the tokens of leases that are neither ended nor backing off
        self.outcomes = Counter[str]()
        self.pages_read = self.ended = self.queued = 0
        self.parked: dict[str, str] = {}  # origin: cause
        self.error: str | None = None  # what stopped it
        self.on_count: Callable[[str], None] = lambda outcome: None
        self.changed = asyncio.Event()  # the frontier may have more to give
        self._tasks: set[asyncio.Task[object]] = set()
        self._waiting: set[asyncio.Task[object]] = set()  # tasks that need not finish
        self._rescoping = asyncio.Lock()
        self._closers = AsyncExitStack()

    async def start(self) -> None:
        seeds, configured = self.plan.seeds, self.plan.seeds_are_configured
        self._closers.push_async_callback(self.backend.close)
        self._closers.callback(self.parser.close)
        warm = asyncio.ensure_future(self.parser.start())
        await self.sink.start(self.fail)
        await self.frontier.open(self.order.weights)
        self._closers.push_async_callback(self.frontier.close)
        await self.rescope(lambda known: remember(known, seeds, self.config.scope, configured))
        await self.take_submitted()
        if not self.scope.seeds:
            await self._wait_for_seeds()
        if self.scope.web and not self.config.contact:
            raise InputError("this data folder's seeds have scope=web, which needs a contact")
        await self.upkeep.start()
        await self._retry_seeds(seeds)
        await warm
        self.spawn(self.upkeep.keep_up(), needed=False)

    async def close(self, finished: bool) -> None:
        """An unfinished run leaves its staged changes for the one that resumes it."""
        try:
            async with self._closers:
                for task in self._waiting:
                    task.cancel()
                while self._tasks:
                    await asyncio.wait(self._tasks)
                await self.ledger.drain()
                settle = finished and not self.error
                try:
                    if settle:
                        await self.upkeep.decide()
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
            await self.rescope(partial(self._with_seeds, urls))
            await self.frontier.offer(self.links.starts(urls))
            await self.frontier.requeue(list(map(key_of, urls)))
        return bool(urls)

    async def move_seed(self, seed: Seed, target: str) -> None:
        await self.rescope(lambda seeds: [replace(s, moved=target) if s.url == seed.url else s for s in seeds])

    async def rescope(self, change: Callable[[list[Seed]], list[Seed]] = list) -> None:
        """Take up the remembered seeds, which another worker may have changed, and change them further."""
        async with self._rescoping:
            known = await recall_seeds(self.frontier)
            if (seeds := change(known)) != self.scope.seeds:
                self._set_scope(seeds)
            if seeds != known:
                await self.frontier.remember("seeds", msgpack.encode(seeds))

    def _with_seeds(self, urls: Sequence[str], seeds: list[Seed]) -> list[Seed]:
        scope = Scope(seeds, self.config)
        return seeds + [Seed(url, self.config.scope, batch=1) for url in urls if scope.refusal(url) == "out_of_scope"]

    def _set_scope(self, seeds: list[Seed]) -> None:
        self.scope = Scope(seeds, self.config)
        self.links = LinkFollower(self.scope, self.order, self.count)
        self.network.trust(self.scope)

    async def _wait_for_seeds(self) -> None:
        if not self.backend.shared:
            raise InputError("there is nothing to crawl: name a URL, or list seeds in firkin.toml")
        logger.warning("Waiting for seeds, from another worker or pushed to web:start_urls")
        while not self.scope.seeds:
            await asyncio.sleep(0.2)
            await self.take_submitted()
            await self.rescope()

    async def _retry_seeds(self, urls: Sequence[str]) -> None:
        """Whoever names a seed that failed last time has probably mended it."""
        moved = [seed.moved for seed in self.scope.seeds if seed.moved and seed.url in urls]
        entries = filter(None, await self.frontier.get(list(map(key_of, [*urls, *moved]))))
        failed = [entry for entry in entries if entry.visit.outcome not in (*READ, "listing", "redirect", "")]
        await self.frontier.requeue([entry.key for entry in failed])

    def _ended(self, report: Report) -> None:
        entry, visit = report.entry, report.entry.visit
        self.working.discard(report.lease.token)
        self.room.leave(entry)
        self.ended += 1
        if visit.time != report.lease.entry.visit.time:  # otherwise it only went back to its queue
            if entry.kind != Kind.ROBOTS:
                self.count(visit.outcome)
            elif visit.outcome == "parked":
                self.parked[origin(entry.url)] = visit.detail
            self.pages_read += entry.kind == Kind.PAGE and visit.outcome in READ
        self.wake()
