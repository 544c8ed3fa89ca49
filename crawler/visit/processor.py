"""From a body to an item for the pipelines, and from their verdict to the end of the lease."""

import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from msgspec.structs import replace

from crawler.frontier.entry import Kind, key_of
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Lease
from crawler.visit.result import FetchResult
from pipelines.boilerplate.template import text_hash
from pipelines.extract import Unreadable
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import doc_id
from pipelines.repository.record import Change, Verdict
from pipelines.stages import PageItem

if TYPE_CHECKING:
    from crawler.run.run import Run

SIGNPOST = 500  # characters; a page with more that refreshes to another is worth keeping too
PRIVATE_HEADERS = ("set-cookie", "set-cookie2", "authorization", "authentication-info", "cookie")


class Hooks(Protocol):
    def should_index(self, page: Page) -> bool: ...

    def fields(self, page: Page) -> dict[str, str]: ...


@dataclass
class Reading:
    """A page between its parse and its commit."""

    lease: Lease
    page: Page
    headers: dict[str, str]
    item: PageItem


class PageProcessor:
    def __init__(self, run: "Run", hooks: Hooks) -> None:
        self._run, self._hooks = run, hooks

    async def read(self, lease: Lease, result: FetchResult) -> Reading | None:
        """None if the lease has been ended instead."""
        run, entry = self._run, lease.entry
        headers = {name: value for name, value in result.headers.items() if name not in PRIVATE_HEADERS}
        fetched = Fetched(entry.url, result.body, headers)
        try:
            page = await run.parser.parse(fetched)
        except Unreadable as error:
            await run.router.no_page(lease, error.outcome, error.detail)
            return None
        if entry.kind == Kind.LISTING and not page.listing:
            guessed = not entry.signals.get("backlinks") and not entry.visit.hops and not entry.kept
            if guessed or run.scope.refusal(entry.url):
                await run.recorder.close(lease, "no_sitemap", "it is an ordinary page")
                return None
        if page.refresh and len(page.text) < SIGNPOST and not run.scope.refusal(page.refresh):
            await run.router.redirect(lease, page.refresh, links=[run.links.of_page(entry, page, copy=True)])
            return None
        if page.links_cut:
            run.count("too_many_links")
        index = not page.listing and not page.noindex and self._hooks.should_index(page)
        canonical = doc_id(page.canonical) if page.canonical and not run.scope.refusal(page.canonical) else 0
        fields = {str(name): str(value) for name, value in self._hooks.fields(page).items()} if index else {}
        change = Change.of_page(page, fetched, index=index, canonical=canonical, fields=fields)
        return Reading(lease, page, headers, PageItem.of(change))

    async def finish(self, reading: Reading) -> None:
        """The page is durable, so its links may be added and its cash moved."""
        run, page, item, entry = self._run, reading.page, reading.item, reading.lease.entry
        links = [run.links.of_page(entry, page, copy=item.seen)]
        if item.change.record.target not in (0, entry.id):
            links.append(Links(run.links.starts([page.canonical])[0].targets, {"depth": entry.signals.get("depth", 0)}))
        if page.listing:
            await self._revisit_modified(page)
        validators = {} if "x-robots-tag" in reading.headers else reading.headers  # they do not cover that header
        etag, last_modified = (_validator(validators.get(name, "")) for name in ("etag", "last-modified"))
        visit = replace(entry.visit, etag=etag, last_modified=last_modified)
        text = hash(tuple((link.id, link.modified or 0) for link in page.links)) if page.listing else text_hash(page)
        kept = item.change.record.verdict == Verdict.PAGE
        same = kept and entry.kept and text == visit.text_hash
        outcome = "listing" if page.listing else "unchanged" if same else item.outcome
        entry = run.router.confirmed(replace(entry, visit=visit, kept=kept), outcome, text)
        await run.recorder.end(reading.lease, entry, links)

    async def finish_dropped(self, reading: Reading) -> None:
        """A pipeline of the user's dropped the page. As with `should_index`, its links are still followed."""
        reading.item = PageItem.of(Change.of_page(reading.page, index=False))
        await self._run.recorder.store(reading.item.change)
        await self.finish(reading)

    async def _revisit_modified(self, listing: Page) -> None:
        now, frontier = time.time(), self._run.frontier
        dated = {key_of(link.url): link.modified for link in listing.links if link.modified and link.modified <= now}
        if self._run.config.refresh != "none":
            entries = filter(None, await frontier.get(list(dated)))
            await frontier.requeue([entry.key for entry in entries if 0 < entry.visit.time < dated[entry.key]])


def _validator(text: str) -> str:
    return text if len(text) < 1000 and text.isascii() and text.isprintable() else ""
