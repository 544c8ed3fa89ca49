"""How long a host rests after each response."""

import re
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from crawler.config import CrawlConfig
from crawler.frontier.protocol import Pace

SLOWNESS = 2  # a host rests this many times as long as it took to answer
LONGEST_REST = 30.0  # for slowness alone
LONGEST_RETRY_AFTER = 24 * 3600.0
LONGEST_WAITED_DELAY = 600.0  # a run waits between pages for a Crawl-delay up to this, and otherwise ends


class Pacer:
    def __init__(self, config: CrawlConfig) -> None:
        self._config = config
        self._crawl_delays: dict[int, dict[str, float]] = {}  # by host, then by origin
        self.patience = max(config.patience_minutes * 60, config.delay)  # the longest pause worth waiting for

    def obey(self, host: int, origin: str, crawl_delay: float | None) -> None:
        if crawl_delay:
            self._crawl_delays.setdefault(host, {})[origin] = crawl_delay
            self.patience = max(self.patience, crawl_delay if crawl_delay <= LONGEST_WAITED_DELAY else 0)
        elif host in self._crawl_delays:
            self._crawl_delays[host].pop(origin, None)

    def pace(self, host: int, took: float, retry_after: str = "", alone: bool = False) -> Pace:
        asked = max(self._crawl_delays.get(host, {}).values(), default=0.0)
        delay = max(self._config.delay, asked)
        rest = min(SLOWNESS * took, LONGEST_REST) if self._config.delay else 0.0
        connections = 1 if asked or alone else self._config.concurrency
        return Pace(max(delay, rest, _seconds(retry_after)), delay, connections)


def _seconds(retry_after: str) -> float:
    """Retry-After is a number of seconds or a date (RFC 9110, section 10.2.3)."""
    if not (text := retry_after.partition("\n")[0].strip()):
        return 0.0
    if re.fullmatch(r"\d+(\.\d+)?", text, re.ASCII):
        return min(float(text), LONGEST_RETRY_AFTER)
    try:
        date = parsedate_to_datetime(text)
        return min(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), LONGEST_RETRY_AFTER)
    except (ValueError, OverflowError):
        return 0.0
