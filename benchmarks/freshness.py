"""Simulate a year of revisits on a fake clock, against uniform revisiting with the same number of fetches.

    python benchmarks/freshness.py

Freshness is the share of the time for which the stored copy is the live one, averaged over pages by importance.
"""

import argparse
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from crawler.freshness.revisit import next_visit
from crawler.frontier.history import History

HOUR, DAY = 3600.0, 86400.0
YEAR = 365 * DAY

Policy = Callable[["SimulatedPage", History, float], float]  # gives the time of the next visit


@dataclass
class SimulatedPage:
    importance: float
    changes: list[float]  # their times; the first is before the crawl

    def modified(self, now: float) -> float:
        return self.changes[bisect(self.changes, now) - 1]


def make_pages(count: int, *, drift: bool, equal: bool, seed: int) -> list[SimulatedPage]:
    """Mean times between changes are log-uniform from 6 hours to 3 years, and importance is log-normal."""
    random = np.random.default_rng(seed)
    pages = []
    for _ in range(count):
        first, second = np.exp(random.uniform(np.log(6 * HOUR), np.log(3 * YEAR), 2))
        changes = [-random.exponential(first)]
        for start, gap in ((0, first), (YEAR / 2, second if drift else first)):
            changes += sorted(random.uniform(start, start + YEAR / 2, random.poisson(YEAR / 2 / gap)).tolist())
        pages.append(SimulatedPage(1.0 if equal else random.lognormal(0, 1), changes))
    return pages


def simulate(pages: list[SimulatedPage], policy: Policy) -> tuple[float, int]:
    """The weighted freshness, and the number of fetches."""
    fresh, fetches = 0.0, 0
    for page in pages:
        history, now, seen = History(), 0.0, 0
        while now < YEAR:
            version = bisect(page.changes, now)
            history, seen = history.observe(now, version != seen), version
            due = policy(page, history, now)
            stale = page.changes[version] if version < len(page.changes) else YEAR
            fresh += page.importance * (min(due, stale) - now if due < YEAR else stale - now)
            now, fetches = due, fetches + 1
    return fresh / YEAR / sum(page.importance for page in pages), fetches


def adaptive(shortest: float, longest: float, dates: bool) -> Policy:
    def policy(page: SimulatedPage, history: History, now: float) -> float:
        modified = page.modified(now) if dates else None
        return next_visit(history, page.importance, now=now, shortest=shortest, longest=longest, modified=modified)

    return policy


def uniform(visits: float) -> Policy:
    return lambda page, history, now: now + YEAR / visits + 1e-3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print("| Pages | Bounds | Fetches a page | Uniform | Firkin |\n|---|---|--:|--:|--:|")
    for name, shortest, longest, drift, equal, dates in [
        ("Steady rates", 1, 30, False, False, False),
        ("With modification dates", 1, 30, False, False, True),
        ("Every rate redrawn at mid-year", 1, 30, True, False, False),
        ("All equally important", 1, 30, False, True, False),
        ("Steady rates", 24, 90, False, False, False),
    ]:
        pages = make_pages(arguments.pages, drift=drift, equal=equal, seed=arguments.seed)
        ours, fetches = simulate(pages, adaptive(shortest * HOUR, longest * DAY, dates))
        theirs, _ = simulate(pages, uniform(fetches / len(pages)))
        print(f"| {name} | {shortest} h to {longest} days | {fetches / len(pages):.0f} | {theirs:.3f} | {ours:.3f} |")


if __name__ == "__main__":
    main()
