"""Adding to the query log. A search only appends to a list, which a thread writes out every second."""

import atexit
import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from api.queries import store
from api.queries.drafts import Draft, Drafts
from api.queries.report import Queries, report
from invindex.analysis.folding import clean

LONGEST = 200  # characters that are kept of a query, and of its sites
MOST_WAITING = 20_000  # events; if the disk stalls, the rest are lost
INTERVAL = 1.0  # seconds

log = logging.getLogger(__name__)


class _Event(NamedTuple):
    time: float
    query: str
    sites: Sequence[str]
    results: int | None = None  # of a search
    typing: bool = False
    url: str = ""  # that was opened


class QueryLog:
    def __init__(self, data: Path, days: int) -> None:
        self.data, self.days = data.resolve(), days
        self._waiting: deque[_Event] = deque(maxlen=MOST_WAITING if days else 0)
        self._thread: threading.Thread | None = None
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._drafts = self._failing = False
        self._expired = ""  # the days before this one are gone

    def searched(self, query: str, sites: Sequence[str], results: int, typing: bool = False) -> None:
        self._waiting.append(_Event(time.time(), query, sites, results, typing))
        self.start()  # an app that is mounted in another hears of no start-up

    def opened(self, query: str, sites: Sequence[str], url: str) -> None:
        self._waiting.append(_Event(time.time(), query, sites, url=url))
        self.start()

    def start(self) -> None:
        if self.days and not self._thread:
            self._thread = threading.Thread(target=self._keep, name="query log", daemon=True)
            self._thread.start()
            atexit.register(self.stop)

    def stop(self) -> None:
        self._stopping.set()
        atexit.unregister(self.stop)
        self.flush()

    def flush(self) -> None:
        """What cannot be written is dropped, with one warning, unless the file is only locked."""
        with self._lock:
            events, now = [self._waiting.popleft() for _ in range(len(self._waiting))], time.time()
            try:
                if events or self._has_expiring(now):
                    with store.writing(self.data) as file:
                        self._write(file, events, now)
                    self._failing, self._expired = False, store.first_day(now, self.days)
            except (sqlite3.Error, OSError) as error:
                if not self._failing:
                    log.warning(
                        "queries are not logged, because %s cannot be written: %s", self.data / store.FILE, error
                    )
                self._failing = True
                if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                    self._waiting.extendleft(reversed(events))

    def report(self, limit: int) -> Queries:
        self.flush()
        return report(self.data, self.days, limit)

    def _keep(self) -> None:
        while not self._stopping.wait(INTERVAL):
            self.flush()

    def _has_expiring(self, now: float) -> bool:
        due = self._drafts or self._expired != store.first_day(now, self.days)
        return bool(self.days) and due and (self.data / store.FILE).exists()

    def _write(self, file: sqlite3.Connection, events: list[_Event], now: float) -> None:
        drafts = Drafts(map(Draft._make, file.execute("SELECT * FROM drafts")))
        for event in events:
            query, site = _tidy(event.query), _tidy(" ".join(sorted(event.sites)))
            if not query:
                continue
            if event.typing:
                for draft, count in drafts.add(Draft(event.time, query, site, event.results or 0)):
                    store.add(file, draft.query, site, store.day_of(draft.time), "", count, draft.results)
                continue
            store.add(file, query, site, store.day_of(event.time), event.url, 1, event.results)
            if event.url:
                drafts.settle(query, site)
        file.execute("DELETE FROM drafts")
        self._drafts = file.executemany("INSERT INTO drafts VALUES (?, ?, ?, ?, ?)", drafts.pending(now)).rowcount > 0
        if self._expired != (first := store.first_day(now, self.days)):
            file.execute("DELETE FROM counts WHERE day < ?", [first])


def _tidy(text: str) -> str:
    """In lower case, but for the operator OR."""
    words = clean(text).replace("\0", " ").split()
    return " ".join([word if word == "OR" else word.lower() for word in words])[:LONGEST].rstrip()
