"""The answer to a request for robots.txt.

RFC 9309, section 2.3.1: without an answer nothing is allowed, and without a file everything is.
"""

import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from crawler.frontier.entry import Entry, Kind, host_id
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Frontier, Lease
from crawler.politeness.health import Health
from crawler.politeness.pacing import Pacer
from crawler.politeness.robots import Robots
from crawler.politeness.robots_cache import RobotsCache
from crawler.scope.seed_store import SeedStore
from crawler.visit.links import LinkFollower
from crawler.visit.recorder import OutcomeRecorder
from crawler.visit.result import FetchResult
from pipelines.items.urls import origin, resolve

HOPS = 5


@dataclass
class RobotsReader:
    frontier: Frontier
    seeds: SeedStore
    robots: RobotsCache
    pacer: Pacer
    health: Health
    links: LinkFollower
    recorder: OutcomeRecorder
    on_new_rules: Callable[[int], Awaitable[None]]  # given the host

    async def receive(self, lease: Lease, result: FetchResult) -> None:
        entry, visit, root = lease.entry, lease.entry.visit, origin(lease.entry.url)
        unknown = result.passing or bool(result.failure) or (not result.ok and result.outcome == "incomplete")
        target = result.location(visit.via or entry.url) if visit.hops < HOPS else None
        # Only a file, or the word that there is none, replaces the rules. A 403 may be a firewall's, and pass.
        body = result.body if result.ok and not unknown else b"" if result.outcome == "gone" else visit.robots
        robots = Robots(body)
        self.pacer.obey(entry.home, root, robots.delay)
        abroad = entry.host != entry.home  # that host's own rules may not be known here
        await self.frontier.release(
            lease, self.pacer.pace(entry.host, result.took or 0, result.retry_after, alone=abroad)
        )

        if target:
            hop = replace(visit, hops=visit.hops + 1, via=target)
            await self.recorder.end(lease, replace(entry, host=host_id(target), visit=hop))
        elif result.failure in ("private_address", "login_failed"):
            await self._end(lease, self.recorder.after(entry, result.failure, result.cause))
        elif unknown and self.recorder.retry(lease, result.cause):
            pass
        elif self.health.give_up(root) or unknown:
            cause = result.cause if unknown else "its pages keep failing"
            await self._end(lease, self.recorder.after(entry, "parked", cause))
        else:
            if visit.fetched and visit.robots != body:
                await self.on_new_rules(entry.home)
            read = replace(entry, visit=replace(visit, fetched=time.time(), robots=body))
            await self._end(lease, self.recorder.after(read, "robots_txt", result.cause), self._sitemaps(root, robots))

    def _sitemaps(self, root: str, robots: Robots) -> list[Links]:
        """Those that it names, on whatever host (sitemaps.org, "Cross Submits"), and a guess at one."""
        if not self.seeds.scope.has_site(root):
            return []
        guesses = [url for url in [f"{root}/sitemap.xml"] if not self.seeds.scope.refusal(url, listing=True)]
        named = filter(None, (resolve(url, root) for url in robots.sitemaps))
        return [*self.links.named_sitemaps(named), *self.links.starts(guesses, Kind.LISTING)]

    async def _end(self, lease: Lease, entry: Entry, links: Sequence[Links] = ()) -> None:
        entry = replace(entry, visit=replace(entry.visit, hops=0))
        self.robots.learn(entry)
        await self.recorder.end(lease, entry, links)
