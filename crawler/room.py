"""Limits on how many pages are kept: a quota for a site, and a cap on the whole collection.

The incremental crawler of Cho and Garcia-Molina (2000): at the cap, a more important page replaces the least important.
"""

from collections import Counter, defaultdict

from crawler.config import CrawlConfig
from crawler.frontier.entry import Entry, Kind, State, host_name
from crawler.frontier.protocol import Frontier


class Room:
    def __init__(self, frontier: Frontier, config: CrawlConfig) -> None:
        self._frontier, self._config = frontier, config
        self._entering: dict[bytes, str] = {}  # new pages that are being fetched, and their hosts
        self._invited: set[bytes] = set()  # may enter above the cap
        self._evicted: dict[bytes, str] = {}
        self.limited = bool(config.max_documents) or any(site.quota for site in config.sites.values())

    async def refusal(self, entry: Entry) -> str | None:
        """Without a refusal the page has a place until `leave`."""
        if not self.limited or entry.kind != Kind.PAGE:
            return None
        if entry.kept:
            return self._evicted.pop(entry.key, None)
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
        kept: defaultdict[str, list[tuple[float, bytes]]] = defaultdict(list)
        waiting: defaultdict[str, list[tuple[float, bytes]]] = defaultdict(list)
        limits = {"": self._config.max_documents}
        async for entries in self._frontier.entries():
            for entry in entries:
                if entry.kind != Kind.PAGE or entry.state == State.QUEUED:
                    continue
                host, worth = host_name(entry.url), (entry.signals.get("cash", 0.0), entry.key)
                limits[host] = self._config.site(entry.url).quota
                if entry.kept:
                    kept[""].append(worth)
                    kept[host].append(worth)
                elif entry.visit.outcome in ("quota", "over_cap"):
                    waiting[host if entry.visit.outcome == "quota" else ""].append(worth)
        return [key for name, limit in limits.items() for key in self._balance(name, limit, kept[name], waiting[name])]

    def _balance(
        self, name: str, limit: int | None, kept: list[tuple[float, bytes]], waiting: list[tuple[float, bytes]]
    ) -> list[bytes]:
        kept.sort()
        waiting.sort(reverse=True)
        free = len(waiting) if limit is None else limit - len(kept)
        if free < 0:
            self._evicted |= {key: "quota" if name else "over_cap" for _, key in kept[:-free]}
            return [key for _, key in kept[:-free]]
        # A replacement is fetched before anything is evicted, so one that fails costs no page.
        better = [] if name else [new for new, old in zip(waiting[free:], kept, strict=False) if new[0] > old[0]]
        self._invited.update(key for _, key in better)
        return [key for _, key in waiting[:free] + better]
