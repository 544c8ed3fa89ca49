"""Limits on how many pages are kept: a quota for a site, and a cap on the whole collection.

The incremental crawler of Cho and Garcia-Molina (2000): at the cap, a more important page replaces the least important.
"""

from collections import Counter
from heapq import nlargest, nsmallest

from crawler.config import CrawlConfig
from crawler.frontier.entry import Entry, Kind, State, host_name
from crawler.frontier.protocol import Frontier


class Quotas:
    def __init__(self, frontier: Frontier, config: CrawlConfig) -> None:
        self._frontier, self._config = frontier, config
        self._entering: dict[bytes, str] = {}  # new pages that are being fetched, and their hosts
        self._invited: set[bytes] = set()  # may enter above the cap
        self._evicted: dict[bytes, str] = {}
        self.limited = bool(config.max_documents) or any(site.quota for site in config.sites.values())

    def eviction(self, entry: Entry) -> str | None:
        return self._evicted.pop(entry.key, None)

    async def refusal(self, entry: Entry) -> str | None:
        """Without a refusal a new page has a place until `leave`."""
        if not self.limited or entry.kind != Kind.PAGE or entry.kept:
            return None
        host, quota, cap = host_name(entry.url), self._config.site(entry.url).quota, self._config.max_documents
        on_host, in_all = await self._frontier.kept([host, ""])
        invited = entry.key in self._invited
        self._invited.discard(entry.key)
        if quota and on_host + Counter(self._entering.values())[host] >= quota:
            return "quota"
        if cap and in_all + len(self._entering) >= cap and not invited:
            return "over_cap"
        self._entering[entry.key] = host
        return None

    def leave(self, entry: Entry) -> None:
        self._entering.pop(entry.key, None)

    async def rebalance(self) -> list[bytes]:
        """The entries to queue again: waiting ones that now deserve a place, and kept ones that must give theirs up."""
        whole, hosts = _Space(self._config.max_documents, "over_cap"), dict[str, _Space]()
        async for entries in self._frontier.entries():
            for entry in entries:
                if entry.kind == Kind.PAGE and entry.state != State.QUEUED:
                    if (host := host_name(entry.url)) not in hosts:
                        hosts[host] = _Space(self._config.site(entry.url).quota, "quota")
                    whole.add(entry)
                    hosts[host].add(entry)
        keys = []
        for space in (whole, *hosts.values()):
            self._evicted |= dict.fromkeys(surplus := space.surplus(), space.outcome)
            keys += surplus + space.admitted()
        # A replacement is fetched before anything is evicted, so one that fails costs no page.
        self._invited.update(replacements := whole.replacements())
        return keys + replacements


class _Space:
    """The pages within one limit and those that it has turned away, each by its cash."""

    def __init__(self, limit: int | None, outcome: str) -> None:
        self._limit, self.outcome = limit, outcome
        self._kept: list[tuple[float, bytes]] = []
        self._waiting: list[tuple[float, bytes]] = []

    def add(self, entry: Entry) -> None:
        if (entry.kept and self._limit) or entry.visit.outcome == self.outcome:
            (self._kept if entry.kept else self._waiting).append((entry.signals.get("cash", 0.0), entry.key))

    def surplus(self) -> list[bytes]:
        return [key for _, key in nsmallest(-self._free, self._kept)]

    def admitted(self) -> list[bytes]:
        return [key for _, key in nlargest(self._free, self._waiting)]

    def replacements(self) -> list[bytes]:
        left_out = sorted(self._waiting, reverse=True)[self._free :] if self._free >= 0 else []
        return [new[1] for new, old in zip(left_out, sorted(self._kept), strict=False) if new[0] > old[0]]

    @property
    def _free(self) -> int:
        return self._limit - len(self._kept) if self._limit else len(self._waiting)
