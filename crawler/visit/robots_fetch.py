"""The answer to a request for robots.txt.

RFC 9309, section 2.3.1: without an answer nothing is allowed, and without a file everything is.
"""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from crawler.frontier.entry import Entry, Kind, host_id
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Lease
from crawler.politeness.robots import Robots
from crawler.visit.result import FetchResult
from pipelines.items.urls import origin, resolve

if TYPE_CHECKING:
    from crawler.run.run import Run

HOPS = 5


async def receive_robots(run: "Run", lease: Lease, result: FetchResult) -> None:
    entry, visit, root = lease.entry, lease.entry.visit, origin(lease.entry.url)
    unknown = result.passing or bool(result.failure)
    target = result.location(visit.via or entry.url) if visit.hops < HOPS else None
    body = visit.robots if unknown or target else result.body
    robots = Robots(body)
    run.pacer.obey(entry.home, root, robots.delay)
    abroad = entry.host != entry.home  # that host's own rules may not be known here
    await run.frontier.release(lease, run.pacer.pace(entry.host, result.took, result.retry_after, alone=abroad))

    if target:
        hop = replace(visit, hops=visit.hops + 1, via=target)
        await run.recorder.end(lease, replace(entry, host=host_id(target), visit=hop))
    elif result.failure == "private_address":
        await _end(run, lease, run.recorder.after(entry, result.failure, result.cause))
    elif unknown and run.router.may_try_again(entry):
        run.router.try_again(lease, result)
    elif run.health.give_up(root) or unknown:
        cause = result.cause if unknown else "its pages keep failing"
        await _end(run, lease, run.recorder.after(entry, "parked", cause))
    else:
        if visit.fetched and visit.robots != body:
            await run.housekeeping.reconsider(entry.home)
        named = filter(None, (resolve(url, entry.url) for url in [*robots.sitemaps, "/sitemap.xml"]))
        sitemaps = run.links.starts([url for url in named if not run.scope.refusal(url, True)], Kind.LISTING)
        read = replace(entry, visit=replace(visit, fetched=time.time(), robots=body))
        await _end(run, lease, run.recorder.after(read, "robots_txt", result.cause), sitemaps)


async def _end(run: "Run", lease: Lease, entry: Entry, links: Sequence[Links] = ()) -> None:
    entry = replace(entry, visit=replace(entry.visit, hops=0))
    run.robots.learn(entry)
    await run.recorder.end(lease, entry, links)
