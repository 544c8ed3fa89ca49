"""What each kind of answer means: a body to read, a redirect, or a failure."""

import asyncio
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.frontier.entry import Entry, Kind, Target, key_of
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Lease
from crawler.visit.recorder import forgotten
from crawler.visit.result import FetchResult
from crawler.visit.robots_fetch import receive_robots
from pipelines.items.urls import doc_id
from pipelines.repository.record import Change

if TYPE_CHECKING:
    from crawler.run.run import Run


class ResponseRouter:
    def __init__(self, run: "Run") -> None:
        self._run = run

    async def receive(self, lease: Lease, result: FetchResult) -> bool:
        """Free the host. True if there is a body to read; otherwise the lease is ended, now or after a back-off."""
        run, entry = self._run, lease.entry
        if entry.kind == Kind.ROBOTS:
            await receive_robots(run, lease, result)
            return False
        await run.frontier.release(lease, run.pacer.pace(entry.host, result.took, result.retry_after))
        run.wake()
        if result.passing:
            await self._fail(lease, result)
            return False
        run.health.answered(entry, result.ok)
        if result.ok:
            return True
        if result.status == 304 and (entry.visit.etag or entry.visit.last_modified):
            await self._not_modified(lease, result)
        elif target := result.location(entry.visit.via or entry.url):
            await self.redirect(lease, target, permanent=result.status in (301, 308))
        else:
            await self.no_page(lease, result.outcome, result.cause)
        return False

    async def no_page(self, lease: Lease, outcome: str, detail: str) -> None:
        guessed = lease.entry.kind == Kind.LISTING and not lease.entry.signals.get("backlinks")
        await self._run.recorder.close(lease, "no_sitemap" if guessed else outcome, detail)

    def confirmed(self, entry: Entry, outcome: str, text_hash: int) -> Entry:
        now, visit = time.time(), entry.visit
        history = visit.history.observe(now, changed=text_hash != visit.text_hash)
        visit = replace(visit, fetched=now, text_hash=text_hash, history=history, hops=0)
        return self._run.recorder.after(replace(entry, visit=visit), outcome)

    async def redirect(self, lease: Lease, target: str, permanent: bool = False, links: Sequence[Links] = ()) -> None:
        """The target is offered like any link, with all of the entry's worth."""
        run, entry, visit = self._run, lease.entry, lease.entry.visit
        if visit.hops >= run.config.max_redirects or target == (visit.via or entry.url):
            looping = replace(entry, visit=replace(visit, hops=0))
            await run.recorder.end(lease, run.recorder.after(looping, "redirect_loop", target))
            return
        if doc_id(target) == entry.id:
            # A longer spelling has gained a session id or the like, which is not for results to show.
            url, via = (entry.url, target) if len(target) > len(entry.url) else (target, "")
            await run.recorder.end(lease, replace(entry, url=url, visit=replace(visit, hops=visit.hops + 1, via=via)))
            return
        if permanent or not entry.kept:
            await run.seed_store.follow(entry.id, target, permanent)
        await run.recorder.store(Change.of_redirect(entry.url, target))
        moved = forgotten(replace(entry, visit=replace(visit, fetched=time.time())))
        if run.scope.refusal(target, entry.kind == Kind.LISTING):
            await run.recorder.end(lease, run.recorder.after(moved, "left_scope", target), links)
            return
        onward = Target(key_of(target), target, entry.kind, visit.hops + 1)
        if entry.kept and (known := (await run.frontier.get([onward.key]))[0]) and not known.kept:
            await run.frontier.requeue([onward.key])  # it has moved to where there was nothing before
        links = [Links([onward], entry.signals, again=bool(visit.fetched)), *links]
        await run.recorder.end(lease, run.recorder.after(moved, "redirect", target), links)

    def may_try_again(self, entry: Entry) -> bool:
        return entry.visit.tries + 1 < self._run.config.tries

    def try_again(self, lease: Lease, result: FetchResult) -> None:
        """The lease is kept while it backs off, so the wait is this URL's alone."""

        async def back_off() -> None:
            await asyncio.sleep(2 ** (tries := lease.entry.visit.tries))
            visit = replace(lease.entry.visit, outcome="retry", detail=result.cause, time=time.time(), tries=tries + 1)
            await self._run.recorder.end(lease, replace(lease.entry, visit=visit))

        self._run.rest(lease, back_off())

    async def _not_modified(self, lease: Lease, result: FetchResult) -> None:
        entry = lease.entry
        if "x-robots-tag" in result.headers:  # set on the server, it changes no validator: ask again for the whole page
            await self._run.recorder.end(lease, replace(entry, visit=forgotten(entry).visit))
        else:
            await self._run.recorder.end(lease, self.confirmed(entry, "unchanged", entry.visit.text_hash))

    async def _fail(self, lease: Lease, result: FetchResult) -> None:
        run, entry = self._run, lease.entry
        seed = run.scope.hosts.get(entry.home)
        if probes := run.health.failed(entry, key_of(seed.url) if seed else None):
            await run.frontier.requeue(probes)
            run.robots.doubt(entry.url)
        if self.may_try_again(entry):
            self.try_again(lease, result)
        else:
            await self.no_page(lease, result.outcome, result.cause)
