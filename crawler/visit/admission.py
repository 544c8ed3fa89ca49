"""Between a lease and a request. Every URL passes here at every hop, so scope and robots.txt have one home."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.frontier.entry import Entry, Kind, robots_target
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Lease
from crawler.politeness.robots import Robots
from pipelines.items.urls import origin

if TYPE_CHECKING:
    from crawler.run.run import Run


class Admission:
    def __init__(self, run: "Run") -> None:
        self._run = run

    async def admit(self, lease: Lease) -> bool:
        """Whether to fetch it. If not, the lease has been ended."""
        run, entry = self._run, lease.entry
        if refusal := self.ruling(entry):
            await run.seed_store.reload()  # another worker may have widened the scope
            refusal = self.ruling(entry)
        if refusal := refusal or run.quotas.eviction(entry):
            return await self._refuse(lease, refusal)
        if entry.kind == Kind.ROBOTS:
            return True
        rules = await run.robots.current(entry.url)
        if rules is None:
            # The connection is kept until robots.txt is queued, and from then on that holds the host.
            robots = robots_target(entry.url)
            await run.frontier.requeue([robots.key])
            await run.recorder.end(lease, entry, [Links([robots])])
            return False
        if rules.down:
            await run.frontier.release(lease, None)
            parked = run.recorder.after(entry, rules.down.visit.outcome, rules.down.visit.detail)
            await run.recorder.end(lease, replace(parked, due=rules.down.due))
            return False
        run.pacer.obey(entry.host, origin(entry.url), rules.robots.delay)
        if refusal := self.robots_ruling(entry, rules.robots) or await run.quotas.refusal(entry):
            return await self._refuse(lease, refusal)
        return True

    def ruling(self, entry: Entry) -> str | None:
        """What the operator's settings have against an entry."""
        run, deepest = self._run, self._run.config.max_depth
        if entry.kind == Kind.ROBOTS:
            return None if run.scope.has_site(entry.url) else "out_of_scope"
        if run.sink.bans.cover(entry.url):
            return "removed"
        too_deep = deepest is not None and not entry.visit.fetched and entry.signals.get("depth", 0) > deepest
        return run.scope.refusal(entry.url, entry.kind == Kind.LISTING) or ("too_deep" if too_deep else None)

    def robots_ruling(self, entry: Entry, robots: Robots) -> str | None:
        return None if entry.kind == Kind.ROBOTS or robots.allows(entry.url) else "robots"

    async def _refuse(self, lease: Lease, outcome: str) -> bool:
        await self._run.frontier.release(lease, None)
        if lease.entry.kind == Kind.ROBOTS:
            await self._run.recorder.end(lease, self._run.recorder.after(lease.entry, outcome))
        else:
            await self._run.recorder.close(lease, outcome)
        return False
