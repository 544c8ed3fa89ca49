"""Reading the query log. It works beside a running server, and on a read-only folder."""

import sqlite3
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from api.queries import store
from invindex import DamageError, FirkinError
from invindex.evaluate import Judged

_UNSOUND = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last, if it lacks its table


@dataclass
class Query:
    query: str
    count: int = 0  # of searches
    results: int = 0  # of the latest; the most, if it was made on several sites
    opened: int = 0
    pages: dict[str, int] = field(default_factory=dict)  # how often each was opened, most first
    sites: list[str] = field(default_factory=list)  # the `site` filters that it came with


@dataclass
class Day:
    day: str  # in UTC, as 2026-01-31
    searches: int = 0
    no_results: int = 0
    opened: int = 0


@dataclass
class Queries:
    """Each list has the commonest first."""

    kept_days: int  # 0 if the log is off
    top: list[Query]
    no_results: list[Query]  # when they were last made
    not_opened: list[Query]  # although they had results
    days: list[Day]  # from the first that has a search to today


class _Row(NamedTuple):
    query: str
    site: str
    day: str
    url: str
    times: int
    failed: int
    results: int


def report(data: Path, days: int, limit: int | None = None) -> Queries:
    rows = _read(data, days)
    latest = {(row.query, row.site): row.results for row in rows if not row.url}
    queries = _queries(rows, latest)
    failing = _queries((row for row in rows if latest.get((row.query, row.site)) == 0), latest)
    ignored = [query for query in queries if query.results and not query.opened]
    return Queries(days, queries[:limit], failing[:limit], ignored[:limit], _days(rows, days))


def judged(data: Path, days: int) -> list[Judged]:
    """Each query with the pages that were opened for it. A page's grade is how often."""
    opened: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for row in _read(data, days):
        if row.url:
            opened[row.query, row.site][row.url] += row.times
    commonest = sorted(opened.items(), key=lambda item: -item[1].total())
    return [_judged(query, site.split(), dict(pages.most_common())) for (query, site), pages in commonest]


def log_faults(data: Path) -> list[str]:
    """For `firkin check`. It reads every row."""
    try:
        _read(data, 1)
    except FirkinError as error:
        return [str(error)]
    return []


def _judged(query: str, sites: list[str], pages: dict[str, int]) -> Judged:
    """It has room for one site, so several go into the query."""
    if len(sites) > 1:
        return Judged(" ".join([*(f"site:{site}" for site in sites), query]), pages)
    return Judged(query, pages, "".join(sites))


def _read(data: Path, days: int) -> list[_Row]:
    """A query's days come in order."""
    path = (data / store.FILE).resolve()
    if not (days and path.exists() and path.stat().st_size):
        return []
    select = "SELECT * FROM counts WHERE day >= ? ORDER BY query, site, day"
    try:
        with closing(sqlite3.connect(path, timeout=store.PATIENCE)) as file:
            return list(map(_Row._make, file.execute(select, [store.first_day(time.time(), days)])))
    except sqlite3.Error as error:
        problem = f"the query log {path} cannot be read ({error})"
        if error.sqlite_errorcode & 0xFF in _UNSOUND:
            raise DamageError(f"{problem}; delete it to begin a new one") from None
        raise FirkinError(problem) from None  # as when a stuck server has it locked


def _queries(rows: Iterable[_Row], latest: dict[tuple[str, str], int]) -> list[Query]:
    queries: dict[str, Query] = {}
    for row in rows:
        query = queries.get(row.query) or queries.setdefault(row.query, Query(row.query))
        if row.url:
            query.opened += row.times
            query.pages[row.url] = query.pages.get(row.url, 0) + row.times
        else:
            query.count += row.times
            query.results = max(query.results, latest[row.query, row.site])
            if row.site and row.site not in query.sites[-1:]:
                query.sites.append(row.site)
    for query in queries.values():
        query.pages = dict(sorted(query.pages.items(), key=lambda page: -page[1]))
    return sorted((query for query in queries.values() if query.count), key=lambda query: -query.count)


def _days(rows: list[_Row], kept: int) -> list[Day]:
    first, now = min((row.day for row in rows), default=None), time.time()
    names = [store.day_of(now - ago * store.DAY) for ago in reversed(range(kept))]
    days = {name: Day(name) for name in names if first and name >= first}
    for row in rows:
        day = days.setdefault(row.day, Day(row.day))
        day.no_results += row.failed
        if row.url:
            day.opened += row.times
        else:
            day.searches += row.times
    return list(days.values())
