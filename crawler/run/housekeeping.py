"""The work between fetches: following changed settings and rules, and bringing back what is due."""

import asyncio
import math
import time
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from crawler.frontier.entry import Kind, State, key_of
from crawler.outcomes import READ, RULED_OUT
from pipelines.repository.record import Verdict

if TYPE_CHECKING:
    from crawler.run.run import Run

TICK = 0.25
WINDOW = 600.0  # a watching crawl that is never idle decides its staged changes this often
RANK_GROWTH = 1.25  # `pagerank` is recomputed when the pages read have grown by this factor
ALWAYS = {"cash", "backlinks", "depth", "modified"}  # signals that mean the same under every order


class Housekeeping:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._doubted: set[int | None] = set()  # hosts whose entries need a second look; None for all
        self._bans = run.sink.bans
        self._ranked = 0
        self._limited: object = None  # how the limits stood at the last look

    async def reconsider(self, host: int | None = None) -> None:
        """Have entries looked at again when the crawl is next idle, or else by the next run."""
        await self._run.frontier.remember("doubts", b"yes")
        self._doubted.add(host)
        self._run.stir()

    async def start(self) -> None:
        """Queue what this run has to do."""
        run, refresh, frontier = self._run, self._run.config.refresh, self._run.frontier
        self._bans = run.sink.bans
        reordered = await frontier.recall("order") not in (None, run.order.signature.encode())
        resettled = await frontier.recall("settings") != self._settings()
        if reordered:
            await self._forget_signals()
        await frontier.offer(run.links.starts(seed.url for seed in run.scope.seeds))
        if reordered or resettled:
            await self._replay()
            await frontier.requeue(await run.quotas.rebalance())
        if resettled or await frontier.recall("doubts"):
            await frontier.requeue(await self._second_look(None))
        for name, value in {"order": run.order.signature.encode(), "settings": self._settings(), "doubts": b""}.items():
            await frontier.remember(name, value)
        await frontier.requeue(await self._failed_seeds())
        await frontier.promote(State.PARKED, math.inf)
        if refresh != "none":
            await frontier.requeue(await run.removals.undecided())
            await frontier.promote(State.SCHEDULED, math.inf if refresh == "all" else time.time())

    async def keep_up(self) -> None:
        run = self._run
        while True:
            await asyncio.sleep(TICK)
            await run.take_submitted()
            await self._follow_bans()
            if run.config.watch:
                await run.frontier.promote(State.PARKED, time.time())
                if run.config.refresh != "none":
                    await run.frontier.promote(State.SCHEDULED, time.time())
                if time.time() > run.removals.decided + WINDOW:
                    await run.frontier.requeue(await run.removals.probes())
                    await run.removals.decide()
            if "pagerank" in run.order.weights and run.pages_read > RANK_GROWTH * self._ranked:
                self._ranked = run.pages_read
                await self._assign_ranks()
            run.wake()

    async def find_work(self) -> bool:
        """Nothing is queued. True if a second look queues something."""
        run, keys = self._run, []
        if await run.take_submitted():
            return True
        await self._follow_bans()
        limited = [run.outcomes[name] for name in ("too_deep", "quota", "over_cap")], await run.frontier.kept([""])
        if limited != self._limited:
            keys += await run.quotas.rebalance() if run.quotas.limited else []
            self._limited = None if keys else limited  # those that it lets in may all turn out to be dead
            if run.outcomes["too_deep"]:
                self._doubted.add(None)  # a shorter way may have turned up
        if doubts := set(self._doubted):
            self._doubted.clear()
            for host in {None} if None in doubts else doubts:
                keys += await self._second_look(host)
        if run.config.watch and not keys:
            keys = await run.removals.probes()
        await run.frontier.requeue(keys)
        if doubts and not self._doubted:
            await run.frontier.remember("doubts", b"")
        return bool(keys)

    async def _follow_bans(self) -> None:
        if self._run.sink.bans.patterns != self._bans.patterns:
            self._bans = self._run.sink.bans
            await self.reconsider()
            await self._run.frontier.remember("settings", self._settings())

    async def _failed_seeds(self) -> list[bytes]:
        """Whoever starts a crawl again after a seed failed has probably mended it."""
        run, named = self._run, set(self._run.setup.seeds)
        urls = [url for seed in run.scope.seeds if seed.url in named or not named for url in (seed.url, *seed.moves)]
        entries = filter(None, await run.frontier.get(list(map(key_of, urls))))
        return [entry.key for entry in entries if entry.visit.outcome not in (*READ, "listing", "redirect")]

    async def _second_look(self, host: int | None) -> list[bytes]:
        """The entries that the settings and robots.txt now judge otherwise than at their last visit."""
        run, keys = self._run, []
        async for entries in run.frontier.entries(host):
            for entry in entries:
                refusal = run.admission.ruling(entry)
                if not refusal and entry.kind != Kind.ROBOTS:
                    refusal = run.admission.robots_ruling(entry, await run.robots.last_known(entry.url))
                was_refused = entry.visit.outcome in RULED_OUT or entry.visit.outcome == "too_deep"
                if entry.state != State.QUEUED and bool(refusal) != was_refused:
                    keys.append(entry.key)
            await asyncio.sleep(0)
        return keys

    def _settings(self) -> bytes:
        """All that decides which URLs belong."""
        run, config = self._run, self._run.config
        patterns = {name: (site.include, site.exclude, site.quota) for name, site in config.sites.items()}
        seeds = sorted({(seed.url, seed.scope) for seed in run.scope.seeds})
        limits = config.traps.model_dump(), config.max_depth, config.max_documents
        return json.encode([seeds, patterns, limits, self._bans.patterns], order="sorted")

    async def _forget_signals(self) -> None:
        async for entries in self._run.frontier.entries():
            for name in {name for entry in entries for name in entry.signals} - ALWAYS:
                await self._run.frontier.assign(name, {entry.key: 0.0 for entry in entries if name in entry.signals})

    async def _replay(self) -> None:
        """Offer the links of the stored pages again, under today's scope and order."""
        run, pages = self._run, self._run.sink.pages()
        while batch := list(islice(pages, 32)):
            entries = await run.frontier.get([key_of(record.url) for record, _ in batch])
            offers = [
                run.links.of_page(entry, page, copy=record.verdict == Verdict.PAGE and not record.indexed)
                for (record, page), entry in zip(batch, entries, strict=True)
                if entry and not run.admission.ruling(entry)
            ]
            await run.frontier.offer([replace(links, again=True) for links in offers])

    async def _assign_ranks(self) -> None:
        if ranks := await self._run.sink.ranks(list(self._run.scope.starts)):
            async for entries in self._run.frontier.entries():
                queued = (entry for entry in entries if entry.state == State.QUEUED and entry.id in ranks)
                await self._run.frontier.assign("pagerank", {entry.key: ranks[entry.id] for entry in queued})
