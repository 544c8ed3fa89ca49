"""When the changes that would cost a site pages are decided. `pipelines.repository.holds` says how."""

import time

from crawler.config import CrawlConfig
from crawler.frontier.entry import host_id
from crawler.frontier.protocol import Frontier
from invindex.storage.table import pack
from pipelines.repository.holds import Losses, RemovalLimits
from pipelines.sinks.sink import Sink

PROBES = 5  # pages revisited for each new loss, so the look spreads wherever over a fifth of a site is lost
FEWEST_PROBES = 10


class RemovalGuard:
    def __init__(self, frontier: Frontier, sink: Sink, config: CrawlConfig) -> None:
        self._frontier, self._sink, self._limits = frontier, sink, RemovalLimits(config.hold_pages, config.hold_share)
        self._probing: dict[str, tuple[float, int]] = {}  # for a site: since when, and its losses at the last look
        self.held: list[Losses] = []
        self.decided = time.time()

    async def undecided(self) -> list[bytes]:
        """The entries whose losses an earlier run left. They may have mended."""
        losses = await self._sink.losses()
        return [pack(_host(site), id) for site in losses for id in site.ids]

    async def probes(self) -> list[bytes]:
        """Revisits trickle in, and so would a broken deploy. So a loss has other pages of its site revisited first."""
        keys, earlier, held = list[bytes](), self._probing, {site.site: len(site.ids) for site in self.held}
        self._probing = {}
        for site in await self._sink.losses():
            since, known = earlier.get(site.site, (time.time(), held.get(site.site, 0)))
            if len(site.ids) > known and (found := await self._sample(site, since, len(site.ids) - known)):
                self._probing[site.site] = since, len(site.ids)
                keys += found
        return keys

    async def decide(self) -> None:
        self.decided = time.time()
        self.held = await self._sink.decide(self._limits, skip=frozenset(self._probing))

    async def _sample(self, site: Losses, since: float, new_losses: int) -> list[bytes]:
        keys, wanted, lost = list[bytes](), max(PROBES * new_losses, FEWEST_PROBES), set(site.ids)
        async for entries in self._frontier.entries(_host(site)):  # in an order of hashes, so at random
            keys += [entry.key for entry in entries if entry.kept and entry.visit.time < since and entry.id not in lost]
            if len(keys) >= wanted:
                break
        return keys[:wanted]


def _host(site: Losses) -> int:
    return host_id(f"http://{site.site}/")
