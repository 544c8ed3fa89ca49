"""URLs of a doubtful pattern wait until nothing else is queued. Then a sample decides whether the rest are fetched.

Once a pattern is barren, those of its pages that only repeated others leave the index too.
"""

import math
from collections import defaultdict
from heapq import nsmallest

from crawler.config import CrawlConfig
from crawler.frontier.entry import Entry, Kind, State
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Frontier
from crawler.scope.novelty import first_linked, novelty
from crawler.scope.patterns import in_series, names_a_commit, patterns
from crawler.scope.scope import matches
from crawler.scope.yields import ENOUGH, SiteRecords, Yield, recall_site
from invindex.analysis.urls import VERSION
from pipelines.items.page import Page
from pipelines.items.urls import doc_id

NOTHING_NEW = "nothing_new"
REPEATS = "repeated other pages"
FEWEST = 4  # URLs that are let through at once


class Sampler:
    def __init__(self, frontier: Frontier, config: CrawlConfig) -> None:
        self._frontier, self._config = frontier, config
        self.records = SiteRecords(frontier)
        self._unreviewed: set[int | None] = {None}  # hosts; None for those that an earlier run may have left

    async def refusal(self, entry: Entry) -> str | None:
        """A URL is put off only at its first lease. After that it is queued as a sample, or for a revisit."""
        if entry.visit.outcome or self._exempt(entry):
            return NOTHING_NEW if entry.kept and await self.drops(entry) else None
        site = await recall_site(self._frontier, entry.url)
        if site.doubt(entry.url) or (names_a_commit(entry.url) and not site.vouches(entry.url)):
            await self._note(entry)
            return NOTHING_NEW
        return None

    async def drops(self, entry: Entry) -> bool:
        if not entry.visit.repeats or self._exempt(entry):
            return False
        return (await recall_site(self._frontier, entry.url)).is_barren(entry.url)

    async def learn_miss(self, entry: Entry, outcome: str, links: Links) -> None:
        """From an answer with no text to keep."""
        await self._learn(entry, await self._worth_of_links(entry, links), outcome)

    async def learn(self, entry: Entry, page: Page, headers: dict[str, str], links: Links) -> bool:
        """From a page that is kept, and is new or has changed. True if it only repeats others."""
        repeats, worth = False, 1.0
        if "?" in entry.url or not _is_a_file(headers):
            found = await novelty(self._frontier, entry, page)
            series = any(in_series(entry.url, target.url) for target in links.targets) and _in_a_chain(entry)
            repeats = not found.is_new(series) and not _stands_alone(entry, page)
        if entry.kept and not entry.visit.repeats:
            return False  # it would be compared with itself
        if repeats:
            worth = await self._worth_of_links(entry, links)
        await self._learn(entry, worth, REPEATS)
        return repeats and worth < ENOUGH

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
            record = yields[name]
            # The more there is to lose, the larger the sample. A pattern that gives is let through ever faster.
            size = record.patience + 2 * math.isqrt(len(waiting)) if record.doubtful else max(FEWEST, record.gave)
            chosen += nsmallest(size, waiting, key=lambda entry: entry.id)  # a hash, so at random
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

    async def _learn(self, entry: Entry, worth: float, miss: str) -> None:
        if entry.visit.fetched and worth < ENOUGH:
            return  # a revisit is no new evidence
        site = await recall_site(self._frontier, entry.url)
        if site.concerned(entry.url, worth):
            await self.records.edit(entry.url, lambda record: record.add(entry.url, worth, miss))
            if worth < ENOUGH or site.doubt(entry.url):
                await self._note(entry)

    async def _note(self, entry: Entry) -> None:
        if entry.home not in self._unreviewed and not await self._frontier.recall(NOTHING_NEW):
            await self._frontier.remember(NOTHING_NEW, b"yes")
        self._unreviewed.add(entry.home)

    def _exempt(self, entry: Entry) -> bool:
        """What the operator has named, or the site has listed in a sitemap or a feed."""
        named = not entry.signals.get("depth") or matches(self._config.site(entry.url).include, entry.url)
        return entry.kind != Kind.PAGE or named or "modified" in entry.signals


def _is_a_file(headers: dict[str, str]) -> bool:
    """A program dates its answer now, or not at all. Files are never made up, however alike they are."""
    modified, now = headers.get("last-modified", ""), headers.get("date", "")
    return bool(modified) and modified[:-7] != now[:-7]  # to the minute


def _in_a_chain(entry: Entry) -> bool:
    """It was reached by one "next" after another, and not from a list."""
    return entry.signals.get("depth", 0) > 3


def _stands_alone(entry: Entry, page: Page) -> bool:
    """A page that is its own canonical, or one version of a manual, may well come after its copy."""
    if "?" in entry.url:
        return False
    versioned = any(not found[0].isdigit() for found in VERSION.finditer(entry.url.split("/", 3)[3].join("//")))
    return versioned or (bool(page.canonical) and doc_id(page.canonical) == entry.id)
