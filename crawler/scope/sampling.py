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
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Frontier
from crawler.scope.novelty import Novelty, first_linked, novelty
from crawler.scope.patterns import in_series, names_a_commit, patterns
from crawler.scope.scope import matches
from crawler.scope.yields import LEADS, REPEATS, Answer, SiteRecords, Yield, recall_site
from invindex.analysis.urls import VERSION
from pipelines.items.page import Page
from pipelines.items.urls import doc_id

NOTHING_NEW = "nothing_new"
COUNTERS = 2  # blocks such as "Results 61 to 80", which do not make an empty list new
TURN = 2.0  # seconds
FEWEST, MOST = 4, 16  # URLs that are let through at once, while their pattern is in question


class Sampler:
    def __init__(self, frontier: Frontier, config: CrawlConfig) -> None:
        self._frontier, self._config = frontier, config
        self.records = SiteRecords(frontier)
        self._unreviewed: set[int | None] = {None}  # hosts; None for those that an earlier run may have left
        self._unanswered: dict[bytes, str] = {}  # leases of unproven patterns
        self._answered = asyncio.Event()

    async def refusal(self, entry: Entry) -> str | None:
        """A URL is put off only at its first lease. After that it is queued as a sample, or for a revisit."""
        if entry.visit.outcome or self._exempt(entry):
            return NOTHING_NEW if entry.kept and await self.drops(entry) else None
        site = await recall_site(self._frontier, entry.url)
        if "?" in entry.url and not (site.doubt(entry.url) or site.vouches(entry.url, 0.4)):
            await self._take_turn(entry)
            site = await recall_site(self._frontier, entry.url)
        if site.doubt(entry.url) or (names_a_commit(entry.url) and not site.vouches(entry.url, 0.4)):
            await self._note(entry)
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

    async def learn_miss(self, entry: Entry, outcome: str, links: Links) -> None:
        """From an answer with no text to keep."""
        await self._learn(entry, Answer(Novelty.NONE, await self._worth_of_links(entry, links), outcome))

    async def learn(self, entry: Entry, page: Page, headers: dict[str, str], links: Links) -> bool:
        """From a page that is kept, and is new or has changed. True if it only repeats others."""
        found = Novelty.MUCH
        if "?" in entry.url or not _is_a_file(headers):
            found = await novelty(self._frontier, entry.url, page, COUNTERS if _in_a_chain(entry, links) else 0)
            found = Novelty.MUCH if found != Novelty.MUCH and _stands_alone(entry, page) else found
        if entry.kept and not entry.visit.repeats:
            return False  # it would be compared with itself
        await self._learn(entry, Answer(found, 1.0 if found else await self._worth_of_links(entry, links), REPEATS))
        return found <= (Novelty.LITTLE if "?" in entry.url else Novelty.NONE) or names_a_commit(entry.url)

    async def learn_loss(self, entry: Entry) -> None:
        """From a kept page that has gone or moved."""
        if not entry.visit.repeats:
            await self.records.edit(entry.url, lambda record: record.note_loss(entry.visit.fetched))
            self._unreviewed.add(entry.home)

    async def review(self) -> list[bytes]:
        """Nothing is queued. Gives the entries to queue: the next samples, or else the pages to drop."""
        hosts, self._unreviewed = self._unreviewed, set()
        if None in hosts:
            hosts = {None} if await self._frontier.recall(NOTHING_NEW) else hosts - {None}
        keys = []
        for host in hosts:
            by_host = defaultdict[int, list[Entry]](list)
            async for entries in self._frontier.entries(host):
                for entry in entries:
                    concerned = entry.visit.outcome == NOTHING_NEW or entry.visit.repeats
                    if concerned and entry.state in (State.SCHEDULED, State.DONE):
                        by_host[entry.home].append(entry)
            for home, entries in by_host.items():
                if chosen := await self._samples(entries) or await self._misplaced(entries):
                    self._unreviewed.add(home)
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
        groups, chosen = defaultdict[str, list[Entry]](list), list[Entry]()
        yields = dict[str, Yield]()
        for entry in entries:
            if entry.visit.outcome == NOTHING_NEW and not entry.visit.repeats:
                site = await recall_site(self._frontier, entry.url)
                if self._exempt(entry):
                    chosen.append(entry)
                else:
                    groups[name := site.doubt(entry.url) or patterns(entry.url).family].append(entry)
                    yields[name] = site.yields.get(name, Yield())
        for name, waiting in groups.items():
            chosen += nsmallest(
                _sample_size(yields[name], len(waiting)), waiting, key=lambda entry: entry.id
            )  # a hash, so at random
        return chosen

    async def _misplaced(self, entries: list[Entry]) -> list[Entry]:
        """Pages that are kept though their pattern is barren, or were dropped though it no longer is."""
        placed = [entry for entry in entries if entry.kept or entry.visit.outcome == NOTHING_NEW]
        return [entry for entry in placed if entry.visit.repeats and entry.kept == await self.drops(entry)]

    async def _worth_of_links(self, entry: Entry, links: Links) -> float:
        """A list with no new text is still the way to new pages."""
        own, site = patterns(entry.url), await recall_site(self._frontier, entry.url)
        pages = [target for target in links.targets if target.kind == Kind.PAGE]
        known = await self._frontier.get([target.key for target in pages])
        new = [target.url for target, seen in zip(pages, known, strict=True) if not seen]
        if any(in_series(entry.url, url) for url in new):
            # The first pages of an archive may list only what a sitemap has listed, and later ones more.
            listed = [target.url for target in pages if not in_series(entry.url, target.url)]
            new += first if len(first := await first_linked(self._frontier, entry.url, own.own, listed)) > 1 else []
        others = (url for url in new if not in_series(entry.url, url))
        return max(map(site.promise, others), default=0.0) / 2

    async def _learn(self, entry: Entry, answer: Answer) -> None:
        if entry.visit.fetched and answer.worth < LEADS:
            return  # a revisit is no new evidence
        site = await recall_site(self._frontier, entry.url)
        if site.concerned(entry.url, answer):
            await self.records.edit(entry.url, lambda record: record.add(entry.url, answer))
            await self._note(entry)

    async def _note(self, entry: Entry) -> None:
        if entry.home not in self._unreviewed and not await self._frontier.recall(NOTHING_NEW):
            await self._frontier.remember(NOTHING_NEW, b"yes")
        self._unreviewed.add(entry.home)

    def _exempt(self, entry: Entry) -> bool:
        """What the operator has named, or the site has listed in a sitemap or a feed."""
        named = not entry.signals.get("depth") or matches(self._config.site(entry.url).include, entry.url)
        return entry.kind != Kind.PAGE or named or "modified" in entry.signals


def _sample_size(record: Yield, waiting: int) -> int:
    """The more there is to lose, the longer a doubt is tested. A pattern that does well is let through ever faster."""
    if record.doubtful:
        return min(record.patience - record.idle + 2 * math.isqrt(waiting), MOST)
    return max(FEWEST, record.read if record.worth >= 0.5 else 0)


def _is_a_file(headers: dict[str, str]) -> bool:
    """A program dates its answer now, or not at all. Files are never made up, however alike they are."""
    modified, now = headers.get("last-modified", ""), headers.get("date", "")
    return bool(modified) and modified[:-7] != now[:-7]  # to the minute


def _in_a_chain(entry: Entry, links: Links) -> bool:
    """It was reached by one "next" after another, and not from a list."""
    return entry.signals.get("depth", 0) > 3 and any(in_series(entry.url, target.url) for target in links.targets)


def _stands_alone(entry: Entry, page: Page) -> bool:
    """A page that is its own canonical, or one version of a manual, may well come after its copy."""
    if "?" in entry.url:
        return False
    versioned = any(not found[0].isdigit() for found in VERSION.finditer(entry.url.split("/", 3)[3].join("//")))
    return versioned or (bool(page.canonical) and doc_id(page.canonical) == entry.id)
