"""Between a lease and a request. Every URL passes here at every hop, so scope and robots.txt have one home."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from crawler.config import CrawlConfig
from crawler.frontier.entry import Entry, Kind, robots_target
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Frontier, Lease
from crawler.politeness.pacing import Pacer
from crawler.politeness.robots import Robots
from crawler.politeness.robots_cache import RobotsCache
from crawler.scope.quotas import Quotas
from crawler.scope.sampling import Sampler
from crawler.scope.seed_store import SeedStore
from crawler.visit.recorder import OutcomeRecorder
from pipelines.items.urls import origin
from pipelines.sinks.sink import Sink

NOT_YET = "queued"  # a refusal that only sends the entry back, until its robots.txt has been read


@dataclass
class Admission:
    config: CrawlConfig
    frontier: Frontier
    sink: Sink
    seeds: SeedStore
    quotas: Quotas
    sampler: Sampler
    robots: RobotsCache
    pacer: Pacer
    recorder: OutcomeRecorder
    _requested: set[str] = field(default_factory=set)  # origins of the spider's own requests, and of named sitemaps

    async def refusal(self, lease: Lease, own: bool = False) -> str | None:
        """None if it may be fetched. Otherwise the lease has been ended, with this outcome.

        A spider's `own` request is never put off.
        """
        entry = lease.entry
        if entry.is_misfiled:
            await self.frontier.release(lease, None)
            await self.recorder.refile(lease)
            return "redirect"
        if refusal := self.ruling(entry):
            await self.seeds.reload()  # another worker may have widened the scope
            refusal = self.ruling(entry)
        if refusal := refusal or self.quotas.eviction(entry):
            return await self._refuse(lease, refusal)
        if entry.kind == Kind.ROBOTS:
            return None
        rules = await self.robots.current(entry.url)
        if rules is None:
            if entry.kind == Kind.REQUEST or "named" in entry.signals:
                self._requested.add(origin(entry.url))
            # The connection is kept until robots.txt is queued, and from then on that holds the host.
            robots = robots_target(entry.url)
            await self.frontier.requeue([robots.key])
            await self.recorder.end(lease, entry, [Links([robots])])
            return NOT_YET
        if rules.down:
            await self.frontier.release(lease, None)
            parked = self.recorder.after(entry, rules.down.visit.outcome, rules.down.visit.detail)
            await self.recorder.end(lease, replace(parked, due=rules.down.due))
            return parked.visit.outcome
        self.pacer.obey(entry.host, origin(entry.url), rules.robots.delay)
        refusal = self.robots_ruling(entry, rules.robots) or (None if own else await self.sampler.refusal(entry))
        if refusal := refusal or await self.quotas.refusal(entry):
            return await self._refuse(lease, refusal)
        return None

    def ruling(self, entry: Entry) -> str | None:
        """What the operator's settings have against an entry."""
        scope = self.seeds.scope
        if entry.kind == Kind.REQUEST:
            return None
        if entry.kind == Kind.ROBOTS:
            if (root := origin(entry.url)) in self._requested:
                return None
            return "removed" if self.sink.bans.cover(f"{root}/") else None if scope.has_site(root) else "out_of_scope"
        if self.sink.bans.cover(entry.url):
            return "removed"
        if entry.kind == Kind.LISTING and "named" in entry.signals and not scope.has_site(entry.url):
            return None
        too_deep = not entry.visit.fetched and self.too_deep(entry.signals.get("depth", 0))
        return scope.refusal(entry.url, entry.kind == Kind.LISTING) or ("too_deep" if too_deep else None)

    def too_deep(self, depth: float) -> bool:
        return self.config.max_depth is not None and depth > self.config.max_depth

    def robots_ruling(self, entry: Entry, robots: Robots) -> str | None:
        return None if entry.kind == Kind.ROBOTS or robots.allows(entry.url) else "robots"

    async def _refuse(self, lease: Lease, outcome: str) -> str:
        await self.frontier.release(lease, None)
        if lease.entry.kind == Kind.ROBOTS:
            await self.recorder.end(lease, self.recorder.after(lease.entry, outcome))
        else:
            await self.recorder.close(lease, outcome)
        return outcome
