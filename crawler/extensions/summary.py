"""What a run tells its operator: progress while it goes, then its outcomes and whatever needs attention."""

import asyncio
import time

from rich.console import Console
from rich.text import Text
from scrapy.crawler import Crawler

from crawler.exits import exit_with_failure
from crawler.frontier.entry import Entry, State, key_of
from crawler.frontier.protocol import LeaseBatch
from crawler.outcomes import MEANINGS, READ
from crawler.run.run import Run
from pipelines.support.terminal import say

LOG_EVERY = 10.0  # seconds between lines of progress, where there is no terminal to redraw
LISTED = 10  # warnings of one kind


class Summary:
    def __init__(self, crawler: Crawler, run: Run) -> None:
        self._crawler, self._run = crawler, run
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._status = self._console.status("")
        self._began: float | None = None
        self._faults: list[str] = []  # one for each seed that led nowhere
        self._paused = ""
        self._told: set[str] = set()
        self.hopeless = False  # no seed led anywhere
        run.on_count = lambda outcome: crawler.stats.inc_value(f"firkin/outcome/{outcome}")

    def start(self) -> None:
        self._began = time.monotonic()
        self._run.spawn(self._show_progress(), needed=False)

    async def judge(self, batch: LeaseBatch) -> None:
        """The run has nothing left to fetch. Find out what became of its seeds."""
        seeds = self._run.setup.seeds or [seed.url for seed in self._run.scope.seeds]
        self._faults = [f"{url}: {fault}" for url in seeds if (fault := await self._fault(url))]
        self.hopeless = bool(seeds) and len(self._faults) == len(seeds) and not self._run.pages_read
        self._paused = f"{batch.queued:,} URLs wait for hosts that asked for a pause" if batch.queued else ""

    def rest(self) -> None:
        """A watching crawl has caught up. It says each thing once."""
        for warning in ["caught up; pages will be revisited as they fall due", *self._warnings(), *self._holds()]:
            if warning not in self._told:
                self._told.add(warning)
                say(warning)

    def close(self, finished: bool) -> None:
        run = self._run
        self._status.stop()
        if self._began and not self.hopeless and (run.outcomes or not run.error):
            verb = "Stopped" if run.error or not finished else "Finished"
            self._console.print(f"{verb} after {time.monotonic() - self._began:,.1f} s: {run.pages_read:,} pages read")
            for outcome, count in run.outcomes.most_common():
                self._console.print(f"{count:>9,}  {outcome:<16} {MEANINGS.get(outcome, '')}", soft_wrap=True)
            if not finished or run.queued:
                self._console.print("The same command resumes the crawl.")
            for warning in self._warnings():
                say(warning)
        for failure in self._failures():
            exit_with_failure(self._crawler, failure)

    def _failures(self) -> list[str]:
        if self._run.error:
            return [self._run.error]
        if self.hopeless:
            others = f" (and {len(self._faults) - 1} more)" if self._faults[1:] else ""
            return [f"could reach no seed: {self._faults[0]}{others}", *self._holds()]
        errors = self._crawler.stats.get_value("firkin/exceptions")
        return [*self._holds(), *([f"a spider or a pipeline raised an exception on {errors} pages"] if errors else [])]

    def _warnings(self) -> list[str]:
        parked = [f"{origin} is down and was parked: {cause}" for origin, cause in self._run.parked.items()]
        faults = [f"the seed {fault}" for fault in self._faults]
        return [*faults[:LISTED], *parked[:LISTED], *filter(None, [self._paused])]

    def _holds(self) -> list[str]:
        return list(map(str, self._run.removals.held))

    async def _fault(self, url: str) -> str | None:
        for _ in range(self._run.config.max_redirects + 2):
            (entry,) = await self._run.frontier.get([key_of(url)])
            if not entry or entry.visit.outcome != "redirect":
                return _describe(entry) if entry else None
            url = entry.visit.detail
        return "it redirects in a loop"

    async def _show_progress(self) -> None:
        run, shown = self._run, 0
        if self._console.is_terminal:
            self._status.start()
        while True:
            await asyncio.sleep(0.2 if self._console.is_terminal else LOG_EVERY)
            line = f"{run.pages_read:,} pages read, {run.queued:,} queued"
            if self._console.is_terminal:
                self._status.update(Text(line))
            elif shown != run.ended:
                shown = run.ended
                self._console.print(line)


def _describe(entry: Entry) -> str | None:
    outcome, detail = entry.visit.outcome, entry.visit.detail
    if outcome in (*READ, "listing", "quota", "over_cap") or entry.state == State.QUEUED:
        return None
    if outcome == "left_scope":
        return f"it redirects to {detail}; to crawl that, use it as the seed"
    return MEANINGS.get(outcome, outcome) + (f" ({detail})" if detail else "")
