"""URLs of a doubtful pattern wait until nothing else is queued. Then a sample decides whether the rest are fetched.

Once a pattern is barren, those of its pages that only repeated others leave the index too.
"""

import asyncio
import math
from collections import defaultdict
from contextlib import suppress
from heapq import nsmallest
from operator import countOf

from crawler.config import CrawlConfig
from crawler.frontier.entry import Entry, Kind, State
from crawler.frontier.protocol import Frontier
from crawler.scope.patterns import patterns
from crawler.scope.scope import matches
from crawler.scope.yields import LINKS, SiteRecords, Yield, recall_site

NOTHING_NEW = "nothing_new"
FEWEST, MOST = 4, 16  # URLs that are let through at once, while their pattern is in question
TURN = 2.0  # seconds for which one more waits for their answers


class Sampler:
    def __init__(self, frontier: Frontier, config: CrawlConfig, records: SiteRecords) -> None:
        self._frontier, self._config, self._records = frontier, config, records
        self._unanswered: dict[bytes, str] = {}  # leases, and their unproven patterns
        self._answered = asyncio.Event()

    async def refusal(self, entry: Entry) -> str | None:
        """A URL is put off only at its first lease. After that it is queued as a sample, or for a revisit."""
        if entry.visit.outcome or self._exempt(entry):
            return NOTHING_NEW if entry.kept and await self.drops(entry) else None
        site = await recall_site(self._frontier, entry.url)
        if "?" in entry.url and not (site.puts_last(entry.url) or site.vouches(entry.url)):
            await self._take_turn(entry)
            site = await recall_site(self._frontier, entry.url)
        if site.puts_last(entry.url):
            await self._records.mark(entry.url)
            return NOTHING_NEW
        return None

    def leave(self, entry: Entry) -> None:
        """Its lease has ended."""
        if self._unanswered.pop(entry.key, None):
            self._answered.set()

    async def drops(self, entry: Entry) -> bool:
        if not entry.visit.repeats or self._exempt(entry):
            return False
        return bool((await recall_site(self._frontier, entry.url)).barren(entry.url))

    async def review(self) -> list[bytes]:
        """Nothing is queued. Gives the entries to queue: each host's next samples, or else its pages to drop."""
        by_host, keys = defaultdict[int, list[Entry]](list), list[bytes]()
        for host in await self._records.take_marked():
            async for entries in self._frontier.entries(host):
                for entry in entries:
                    concerned = entry.visit.outcome == NOTHING_NEW or entry.visit.repeats
                    if concerned and entry.state in (State.SCHEDULED, State.DONE):
                        by_host[entry.home].append(entry)
        for entries in by_host.values():
            if chosen := await self._samples(entries) or await self._misplaced(entries):
                await self._records.mark(chosen[0].url)
                keys += [entry.key for entry in chosen]
        return keys

    async def _take_turn(self, entry: Entry) -> None:
        """A quick server would give a hundred pages of an unproven pattern before the first had been judged."""
        family = patterns(entry.url).family
        with suppress(TimeoutError):
            async with asyncio.timeout(TURN):
                while countOf(self._unanswered.values(), family) >= FEWEST:
                    self._answered.clear()
                    await self._answered.wait()
        self._unanswered[entry.key] = family

    async def _samples(self, entries: list[Entry]) -> list[Entry]:
        groups, yields, chosen = defaultdict[str, list[Entry]](list), dict[str, Yield](), list[Entry]()
        for entry in entries:
            if entry.visit.repeats:
                continue
            if self._exempt(entry):
                chosen.append(entry)
            else:
                site = await recall_site(self._frontier, entry.url)
                groups[name := site.doubt(entry.url) or patterns(entry.url).family].append(entry)
                yields[name] = site.yields.get(name, Yield())
        for name, waiting in groups.items():
            size = _sample_size(yields[name], len(waiting))
            chosen += nsmallest(size, waiting, key=lambda entry: entry.id)  # a hash, so at random
        return chosen

    async def _misplaced(self, entries: list[Entry]) -> list[Entry]:
        """Pages that are kept though their pattern is barren, or were dropped though it no longer is."""
        placed = [entry for entry in entries if entry.kept or entry.visit.outcome == NOTHING_NEW]
        return [entry for entry in placed if entry.visit.repeats and entry.kept == await self.drops(entry)]

    def _exempt(self, entry: Entry) -> bool:
        """What the operator has named, or the site has listed in a sitemap or a feed."""
        named = not entry.signals.get("depth") or matches(self._config.site(entry.url).include, entry.url)
        return entry.kind != Kind.PAGE or named or "modified" in entry.signals


def _sample_size(record: Yield, waiting: int) -> int:
    """The more there is to lose, the longer a doubt is tested. A pattern that does well is let through ever faster."""
    if record.doubtful:
        return min(record.patience - record.idle + 2 * math.isqrt(waiting), MOST)
    return max(FEWEST, record.read if record.worth >= LINKS else 0)
