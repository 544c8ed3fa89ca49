"""The work between fetches: following changed settings, bringing back what is due, and deciding staged changes."""

import asyncio
import math
import time
from collections import defaultdict
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import json
from msgspec.structs import replace

from crawler.frontier.entry import Kind, State, host_id, key_of
from crawler.outcomes import RULED_OUT
from pipelines.holds import Guard, Losses
from pipelines.record import Verdict

if TYPE_CHECKING:
    from crawler.run import Run

TICK = 0.25
WINDOW = 600.0  # a crawl that is never idle decides its staged changes this often
MEMORY = 24 * 3600.0  # how long a watching crawl counts a loss against its site
RANK_GROWTH = 1.25  # `pagerank` is recomputed when the pages read have grown by this factor
ALWAYS = {"cash", "backlinks", "depth", "modified"}  # signals that mean the same under every order


class Upkeep:
    def __init__(self, run: "Run") -> None:
        self._run = run
        self._guard = Guard(run.config.hold_pages, run.config.hold_share)
        self._doubted: set[int | None] = set()  # hosts whose entries need a second look; None for all
        self._bans = run.sink.bans
        self._lost: defaultdict[str, list[float]] = defaultdict(list)  # when each site lost a page
        self._swept: dict[str, float] = {}
        self._sweeping: set[str] = set()
        self._decided, self._ranked, self._refused = time.time(), 0, 0
        self.doubts = 0
        self.held: list[Losses] = []

    def reconsider(self, host: int | None = None) -> None:
        self._doubted.add(host)
        self.doubts += 1

    async def start(self) -> None:
        """Queue what this run has to do."""
        run, config, frontier = self._run, self._run.config, self._run.frontier
        reordered = await frontier.recall("order") not in (None, run.order.signature.encode())
        if reordered:
            await self._forget_signals()
        await frontier.offer(run.links.starts(seed.url for seed in run.scope.seeds))
        settings = self._settings()
        if reordered or await frontier.recall("settings") != settings:
            await self._replay()
            await frontier.requeue(await self._second_look(None) + await run.room.rebalance())
        await frontier.remember("order", run.order.signature.encode())
        await frontier.remember("settings", settings)
        await frontier.promote(State.PARKED, math.inf)
        if config.refresh != "none":
            await frontier.promote(State.SCHEDULED, math.inf if config.refresh == "all" else time.time())

    async def keep_up(self) -> None:
        run = self._run
        while True:
            await asyncio.sleep(TICK)
            await run.take_submitted()
            if run.sink.bans is not self._bans:
                self._bans = run.sink.bans
                self.reconsider()
            if run.config.watch:
                await run.frontier.promote(State.PARKED, time.time())
                if run.config.refresh != "none":
                    await run.frontier.promote(State.SCHEDULED, time.time())
                if time.time() > self._decided + WINDOW:
                    await self.decide()
            if "pagerank" in run.order.weights and run.pages_read > RANK_GROWTH * self._ranked:
                self._ranked = run.pages_read
                await self._assign_ranks()
            run.wake()

    async def find_work(self) -> bool:
        """Nothing is queued. True if a second look queues something."""
        run, keys = self._run, []
        if await run.take_submitted():
            return True
        refused = sum(run.outcomes[name] for name in ("too_deep", "quota", "over_cap"))
        if refused != self._refused and run.config.max_depth is not None:
            self._doubted.add(None)  # a shorter way to a URL may have turned up since
        while self._doubted:
            keys += await self._second_look(self._doubted.pop())
        if run.room.limited:
            keys += await run.room.rebalance()
        if run.config.watch and not keys:
            self._sweeping.clear()
            keys += await self._sweep()
        self._refused = refused
        await run.frontier.requeue(keys)
        return bool(keys)

    async def decide(self) -> None:
        now, sink = time.time(), self._run.sink
        self._decided = now
        before = await sink.losses() if self._run.config.watch else []
        self.held = await sink.decide(self._guard, self._recent(), frozenset(self._sweeping))
        spared = self._sweeping | {losses.site for losses in self.held}
        for losses in before:
            if losses.site not in spared:
                self._lost[losses.site] += [now] * len(losses.keys)

    def _recent(self) -> dict[str, int]:
        for times in self._lost.values():
            times[:] = [when for when in times if when > time.time() - MEMORY]
        return {site: len(times) for site, times in self._lost.items()}

    async def _sweep(self) -> list[bytes]:
        """Revisits trickle in, and so would a broken deploy. When losses add up, look at the whole site at once."""
        keys, recent, now = [], self._recent(), time.time()
        for losses in await self._run.sink.losses():
            adding_up = losses.keys and len(losses.keys) + recent.get(losses.site, 0) >= self._guard.pages
            if adding_up and self._swept.get(losses.site, 0) < now - MEMORY:
                self._swept[losses.site] = now
                async for entries in self._run.frontier.entries(host_id(f"http://{losses.site}/")):
                    keys += [entry.key for entry in entries if entry.kept]
                self._sweeping |= {losses.site} if keys else set()
        return keys

    async def _second_look(self, host: int | None) -> list[bytes]:
        """The entries that the settings and robots.txt now judge otherwise than at their last visit."""
        run, keys = self._run, []
        async for entries in run.frontier.entries(host):
            for entry in entries:
                refusal = run.gate.ruling(entry)
                if not refusal and entry.kind != Kind.ROBOTS:
                    refusal = run.gate.robots_ruling(entry, await run.rulebook.last_known(entry.url))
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
                if entry and not run.gate.ruling(entry)
            ]
            await run.frontier.offer([replace(links, again=True) for links in offers])

    async def _assign_ranks(self) -> None:
        if ranks := await self._run.sink.ranks(list(self._run.scope.starts)):
            async for entries in self._run.frontier.entries():
                queued = (entry for entry in entries if entry.state == State.QUEUED and entry.id in ranks)
                await self._run.frontier.assign("pagerank", {entry.key: ranks[entry.id] for entry in queued})
