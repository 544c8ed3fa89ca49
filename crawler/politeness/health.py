"""Telling a server that is down from one that has some broken pages."""

from collections import Counter

from crawler.frontier.entry import Entry, Kind, robots_target
from pipelines.items.urls import origin

# After so many failures in a row:
DOUBTED = 5  # robots.txt is asked for, to see whether the server is there at all
WITNESSED = 10  # a page that worked before is asked for, and again after as many more
GIVEN_UP = 30  # the origin is parked, whatever robots.txt says


class Health:
    def __init__(self) -> None:
        self._failures = Counter[str]()
        self._witnesses: dict[str, bytes] = {}

    def answered(self, entry: Entry, well: bool) -> None:
        self._failures.pop(root := origin(entry.url), None)
        if well and entry.kind == Kind.PAGE:
            self._witnesses.setdefault(root, entry.key)

    def failed(self, entry: Entry, seed: bytes | None) -> list[bytes]:
        """The entries to queue again, as probes. `seed` stands in until a page of this run has worked."""
        self._failures[root := origin(entry.url)] += 1
        count, witness = self._failures[root], self._witnesses.get(root, seed)
        if count in (DOUBTED, GIVEN_UP):
            return [robots_target(entry.url).key]
        return [witness] if witness and count % WITNESSED == 0 else []

    def give_up(self, root: str) -> bool:
        """Whether to park an origin. If so, it starts afresh when it is next tried."""
        return self._failures[root] >= GIVEN_UP and bool(self._failures.pop(root))
