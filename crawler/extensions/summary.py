"""What a run tells its operator: progress while it goes, then its outcomes and whatever needs attention."""

import time
from collections import Counter
from typing import Self

from rich.console import Console
from rich.text import Text
from scrapy.crawler import Crawler
from scrapy.utils.asyncio import create_looping_call

from crawler import signals
from crawler.outcomes import MEANINGS
from crawler.run.findings import Findings
from pipelines.support.terminal import say

LOG_EVERY = 10.0  # seconds between lines of progress, where there is no terminal to redraw


class Summary:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._console = Console(stderr=True, highlight=False, markup=False, emoji=False)
        self._status, self._timer = self._console.status(""), create_looping_call(self._show_progress)
        self._began: float | None = None
        self._shown = Counter[str]()
        self._told: set[str] = set()
        crawler.signals.connect(self._started, signals.crawl_started)
        crawler.signals.connect(self._caught_up, signals.crawl_caught_up)
        crawler.signals.connect(self._ended, signals.crawl_ended)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def _started(self) -> None:
        self._began = time.monotonic()
        self._timer.start(0.2 if self._console.is_terminal else LOG_EVERY, now=False)
        if self._console.is_terminal:
            self._status.start()

    def _caught_up(self, findings: Findings) -> None:
        """A watching crawl says each thing once."""
        for warning in ["caught up; pages will be revisited as they fall due", *findings.warnings(), *findings.held]:
            if warning not in self._told:
                self._told.add(warning)
                say(warning)

    def _ended(self, findings: Findings, finished: bool) -> None:
        if not self._began:
            return
        self._timer.stop()
        self._status.stop()
        if not findings.hopeless and ((outcomes := self._outcomes()) or not findings.error):
            verb, seconds = "Stopped" if findings.error or not finished else "Finished", time.monotonic() - self._began
            self._console.print(f"{verb} after {seconds:,.1f} s: {self._stat('pages_read'):,} pages read")
            for outcome, count in outcomes.most_common():
                self._console.print(f"{count:>9,}  {outcome:<16} {MEANINGS.get(outcome, '')}", soft_wrap=True)
            if not finished or self._stat("queued"):
                self._console.print("The same command resumes the crawl.")
            for warning in findings.warnings():
                say(warning)

    def _stat(self, name: str) -> int:
        return int(self._crawler.stats.get_value(f"firkin/{name}", 0))

    def _outcomes(self) -> Counter[str]:
        return +Counter({outcome: self._stat(f"outcome/{outcome}") for outcome in MEANINGS})

    def _show_progress(self) -> None:
        line = f"{self._stat('pages_read'):,} pages read, {self._stat('queued'):,} queued"
        if self._console.is_terminal:
            self._status.update(Text(line))
        elif self._shown != (outcomes := self._outcomes()):
            self._shown = outcomes
            self._console.print(line)
