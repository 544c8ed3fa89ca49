"""What each kind of answer means: a page, a redirect, a robots.txt, or a failure to try again."""

import asyncio
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.frontier.entry import Entry, Kind, State, Target, host_id, host_name, key_of, robots_target
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Lease
from crawler.ledger import forgotten
from crawler.pacing import DOUBTED, GIVEN_UP
from crawler.robots import Robots
from pipelines.record import Change
from pipelines.urls import doc_id, origin, resolve

if TYPE_CHECKING:
    from crawler.run import Run

REDIRECTS = (300, 301, 302, 303, 307, 308)
ROBOTS_HOPS = 5  # RFC 9309, section 2.3.1.2


@dataclass
class Answer:
    """A response, or with `failure` the outcome that names the lack of one."""

    took: float
    status: int
    headers: dict[str, str]
    body: bytes = b""
    failure: str = ""
    detail: str = ""

    @property
    def passing(self) -> bool:
        """Whether it is a fault that may pass."""
        return self.failure == "unreachable" or self.status in (408, 429) or self.status >= 500

    @property
    def cause(self) -> str:
        return self.detail or f"HTTP {self.status}"


class Fetches:
    def __init__(self, run: "Run") -> None:
        self._run = run

    async def receive(self, lease: Lease, answer: Answer) -> bool:
        """Free the host. True if there is a body to read; otherwise the lease is ended, now or after a back-off."""
        run, entry = self._run, lease.entry
        if entry.kind == Kind.ROBOTS:
            await self._receive_robots(lease, answer)
            return False
        retry_after = answer.headers.get("retry-after", "") if answer.passing else ""
        await run.frontier.release(lease, run.pacer.pace(entry.host, answer.took, retry_after))
        run.wake()
        if answer.passing:
            await self._fail(lease, answer)
            return False
        run.pacer.failures.pop(origin(entry.url), None)
        if 200 <= answer.status < 300 and answer.status != 204:
            return True
        if answer.status == 304 and (entry.visit.etag or entry.visit.last_modified):
            await run.ledger.end(lease, self.confirmed(entry, "unchanged", entry.visit.text_hash))
        elif answer.status in REDIRECTS and (target := _location(entry.url, answer)):
            await self.redirect(lease, target, permanent=answer.status in (301, 308))
        else:
            await self.no_page(lease, answer.failure or _outcome(answer.status), answer.cause)
        return False

    async def no_page(self, lease: Lease, outcome: str, detail: str) -> None:
        guessed = lease.entry.kind == Kind.LISTING and not lease.entry.signals.get("backlinks")
        await self._run.ledger.close(lease, "no_sitemap" if guessed else outcome, detail)

    def confirmed(self, entry: Entry, outcome: str, text_hash: int) -> Entry:
        now, visit = time.time(), entry.visit
        history = visit.history.observe(now, changed=text_hash != visit.text_hash)
        visit = replace(visit, fetched=now, text_hash=text_hash, history=history, hops=0)
        return self._run.ledger.after(replace(entry, visit=visit), outcome)

    async def redirect(self, lease: Lease, target: str, permanent: bool = False) -> None:
        """The target is offered like any link, with all of the entry's worth."""
        run, entry = self._run, lease.entry
        hops = entry.visit.hops + 1
        if hops > run.config.max_redirects or target == entry.url:
            await run.ledger.end(lease, run.ledger.after(_hopped(entry, 0), "redirect_loop", target))
            return
        if doc_id(target) == entry.id:
            await run.ledger.end(lease, replace(_hopped(entry, hops), url=target))
            return
        seed = run.scope.starts.get(entry.id)
        if seed and host_name(target) == host_name(seed.url) and (permanent or not entry.kept):
            await run.move_seed(seed, target)
        refusal = run.scope.refusal(target, entry.kind == Kind.LISTING)
        targets = [] if refusal else [Target(key_of(target), target, entry.kind, hops)]
        await run.ledger.store(Change.of_redirect(entry.url, target))
        moved = replace(forgotten(entry), visit=replace(forgotten(entry).visit, fetched=time.time()))
        links = Links(targets, entry.signals, again=bool(entry.visit.fetched))
        if targets:
            await self._recheck(entry, targets[0].key)
        await run.ledger.end(lease, run.ledger.after(moved, "left_scope" if refusal else "redirect", target), [links])

    async def _recheck(self, entry: Entry, key: bytes) -> None:
        """A page that has just moved may have gone to where there was nothing before."""
        (known,) = await self._run.frontier.get([key]) if entry.kept else [None]
        if known and not known.kept:
            await self._run.frontier.requeue([key])

    async def _fail(self, lease: Lease, answer: Answer) -> None:
        run, entry = self._run, lease.entry
        run.pacer.failures[origin(entry.url)] += 1
        if run.pacer.failures[origin(entry.url)] in (DOUBTED, GIVEN_UP):
            await run.frontier.requeue([robots_target(entry.url).key])
            run.rulebook.doubt(entry.url)
        if not self._try_again(lease, answer):
            await self.no_page(lease, answer.failure or "server_error", answer.cause)

    def _try_again(self, lease: Lease, answer: Answer) -> bool:
        """The lease is kept while it backs off, so the wait is this URL's alone."""
        tries = lease.entry.visit.tries + 1
        if tries >= self._run.config.tries:
            return False

        async def back_off() -> None:
            await asyncio.sleep(2 ** (tries - 1))
            visit = replace(lease.entry.visit, outcome="retry", detail=answer.cause, time=time.time(), tries=tries)
            await self._run.ledger.end(lease, replace(lease.entry, visit=visit))

        self._run.rest(lease, back_off())
        return True

    async def _receive_robots(self, lease: Lease, answer: Answer) -> None:
        """RFC 9309, section 2.3.1: without an answer nothing is allowed, and without a file everything is."""
        run, entry, visit = self._run, lease.entry, lease.entry.visit
        root, body = origin(entry.url), answer.body if 200 <= answer.status < 300 else b""
        unknown = answer.passing or answer.failure
        target = _location(visit.via or entry.url, answer) if answer.status in REDIRECTS else None
        robots = Robots(visit.robots if unknown or target else body)
        run.pacer.obey(entry.home, root, robots.delay)
        retry_after = answer.headers.get("retry-after", "") if answer.passing else ""
        abroad = entry.host != entry.home  # that host's own rules may not be known here
        await run.frontier.release(lease, run.pacer.pace(entry.host, answer.took, retry_after, alone=abroad))
        if target and visit.hops < ROBOTS_HOPS:
            hop = replace(entry, host=host_id(target), visit=replace(visit, hops=visit.hops + 1, via=target))
            await run.ledger.end(lease, hop)
        elif unknown and answer.failure != "private_address" and self._try_again(lease, answer):
            pass
        elif unknown or run.pacer.failures[root] >= GIVEN_UP:
            cause = answer.cause if unknown else f"{run.pacer.failures[root]} requests in a row failed"
            outcome = answer.failure if answer.failure == "private_address" else "parked"
            run.pacer.failures.pop(root, None)
            await self._end_robots(lease, run.ledger.after(_hopped(entry, 0), outcome, cause))
        else:
            if visit.fetched and visit.robots != body:
                run.upkeep.reconsider(entry.home)
            read = replace(entry, visit=replace(visit, fetched=time.time(), hops=0, robots=body))
            named = filter(None, (resolve(url, entry.url) for url in [*robots.sitemaps, "/sitemap.xml"]))
            sitemaps = run.links.starts([url for url in named if not run.scope.refusal(url, True)], Kind.LISTING)
            await self._end_robots(lease, run.ledger.after(read, "robots_txt", answer.cause), sitemaps)

    async def _end_robots(self, lease: Lease, entry: Entry, links: list[Links] | None = None) -> None:
        self._run.rulebook.learn(entry)
        await self._run.ledger.end(lease, entry, links or ())


def _outcome(status: int) -> str:
    return "gone" if status in (204, 404, 410) else "denied" if status in (401, 403, 407) else "client_error"


def _location(url: str, answer: Answer) -> str | None:
    location = answer.headers.get("location", "").partition("\n")[0]
    return resolve(location, url) if location else None


def _hopped(entry: Entry, hops: int) -> Entry:
    return replace(entry, state=State.QUEUED, visit=replace(entry.visit, hops=hops))
