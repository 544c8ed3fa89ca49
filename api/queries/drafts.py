"""Counting what is typed letter by letter as one query.

Nothing says who typed what, so a draft is taken to continue the latest one that it lengthens or shortens. It is counted
at once, and the count of that one is taken back.
"""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

PATIENCE = 10.0  # seconds after which a draft is final
GLANCE = 2.0  # seconds; one that is deleted later than this was meant, and its results were seen
MOST = 200  # drafts that are remembered


class Draft(NamedTuple):
    time: float
    query: str
    site: str
    results: int
    counted: bool = True  # false for what is left while a query is being deleted


class Drafts:
    def __init__(self, earlier: Iterable[Draft]) -> None:
        self._drafts = deque(earlier, MOST)

    def add(self, new: Draft) -> list[tuple[Draft, int]]:
        """Gives the changes to the counts."""
        changes = []
        if old := next((old for old in reversed(self._drafts) if _related(old, new)), None):
            if old.time > new.time:  # another server had the rest of it
                return []
            self._drafts.remove(old)
            shortened = len(new.query) < len(old.query)
            if shortened and (new.time - old.time > GLANCE or not old.counted):
                new = new._replace(counted=False)
            elif old.counted:
                changes.append((old, -1))
        self._drafts.append(new)
        return [*changes, (new, 1)] if new.counted else changes

    def settle(self, query: str, site: str) -> None:
        """One of its results was opened, so it stays counted whatever is typed next."""
        if draft := next((d for d in reversed(self._drafts) if (d.query, d.site) == (query, site)), None):
            self._drafts.remove(draft)
            self._drafts.append(draft._replace(counted=False))

    def pending(self, now: float) -> list[Draft]:
        return [draft for draft in self._drafts if now - draft.time < PATIENCE]


def _related(one: Draft, other: Draft) -> bool:
    """To lose most of a query at once is to begin another."""
    if one.site != other.site or abs(one.time - other.time) >= PATIENCE:
        return False
    earlier, later = (one.query, other.query) if one.time <= other.time else (other.query, one.query)
    return later.startswith(earlier) or (earlier.startswith(later) and 2 * len(later) >= len(earlier))
