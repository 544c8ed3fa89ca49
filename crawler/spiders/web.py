"""The web spider. Subclass it for a focused crawl."""

import gc
import logging
from collections.abc import AsyncIterator, Awaitable
from functools import partial
from typing import Any, Self, TypeVar

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.settings import BaseSettings
from twisted.python.failure import Failure

from crawler import defaults
from crawler.config import CrawlConfig
from crawler.exits import refuse_to_start
from crawler.frontier.entry import Kind
from crawler.frontier.protocol import Lease
from crawler.handler import Failed
from crawler.politeness.robots import MAX_BYTES
from crawler.run.backend import open_backend
from crawler.run.run import Run
from crawler.run.setup import CrawlSetup
from crawler.visit.result import FetchResult
from invindex import FirkinError
from pipelines.extract import accepts
from pipelines.items.page import Link, Page
from pipelines.stages import PageItem

T = TypeVar("T")

logger = logging.getLogger(__name__)

ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


class WebSpider(Spider):
    """Crawls from its seeds and indexes what it finds.

    A subclass may override `score_link`, `should_index` and `fields`. Its class attributes, such as `seeds` or `topic`,
    are defaults for the arguments of those names.
    """

    name = "web"

    def score_link(self, link: Link, page: Page) -> float:
        """Links with higher scores are fetched first. Once overridden, this is the default order."""
        return 0.0

    def should_index(self, page: Page) -> bool:
        """Whether searches should find this page. Its links are followed either way."""
        return True

    def fields(self, page: Page) -> dict[str, str]:
        """What to file this page under: {"diet": "vegan"} is searchable as diet:vegan."""
        return {}

    def __init__(self, name: str | None = None, **arguments: Any) -> None:
        own = {key: arguments.pop(key) for key in list(arguments) if self._is_own(key)}
        super().__init__(name, **own)
        self._arguments = arguments

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        settings.setdict(defaults.SETTINGS, "spider")
        super().update_settings(settings)

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **kwargs: Any) -> Self:
        spider = super().from_crawler(crawler, *args, **kwargs)
        try:
            spider._prepare(crawler)
        except FirkinError as error:
            refuse_to_start(crawler, error)
        for signal in (signals.item_scraped, signals.item_dropped, signals.item_error):
            crawler.signals.connect(spider._item_left, signal)
        gc.freeze()  # what is loaded by now stays, so collections need not look at it
        gc.set_threshold(50_000)
        return spider

    async def start(self) -> AsyncIterator[Any]:
        """Nothing: the seeds go to the frontier, which may have been through them long ago."""
        for request in list[Request]():
            yield request

    def request_for(self, lease: Lease) -> Request:
        entry, visit = lease.entry, lease.entry.visit
        headers: dict[str, str] = {"Accept": ACCEPT}
        meta: dict[str, Any] = {"lease": lease, "verbatim_url": True}
        if entry.kind == Kind.ROBOTS:
            headers, meta["keep_bytes"] = {"Accept": "text/plain,*/*", "Accept-Encoding": "identity"}, MAX_BYTES
        elif entry.kind == Kind.PAGE:
            meta["accept"] = partial(accepts, url=entry.url, options=self.run.setup.extract)
        if (visit.etag or visit.last_modified) and not self._rejudging and self.sink.holds(entry.id):
            validators = {"If-None-Match": visit.etag, "If-Modified-Since": visit.last_modified}
            headers |= {name: value for name, value in validators.items() if value}
        return Request(visit.via or entry.url, self._receive, errback=self._miss, headers=headers, meta=meta)

    def _is_own(self, key: str) -> bool:
        """Whether an argument is a subclass's, or Scrapyd's, and not a setting."""
        return key not in CrawlConfig.model_fields and (key.startswith("_") or hasattr(type(self), key))

    def _prepare(self, crawler: Crawler) -> None:
        declared = {key: getattr(self, key) for key in CrawlConfig.model_fields if hasattr(self, key)}
        scored = type(self).score_link is not WebSpider.score_link
        setup = CrawlSetup(
            {"seeds": self.start_urls or None} | declared | self._arguments, self.score_link if scored else None
        )
        self.run = Run(setup, open_backend(setup.config.data, crawler.settings), self)
        self.sink = self.run.sink
        # A subclass's verdicts may have changed though the pages have not, and it needs the pages to give them.
        judges = type(self).should_index is not WebSpider.should_index or type(self).fields is not WebSpider.fields
        self._rejudging = judges and setup.config.refresh == "all"
        defaults.complete(crawler.settings, setup.config, spared=self.custom_settings or {})

    async def _receive(self, response: Response) -> list[PageItem]:
        lease, took = response.meta["lease"], response.meta.get("download_latency", 0.0)
        headers = {name.decode("latin-1").lower(): _text(values) for name, values in response.headers.items()}
        result = FetchResult(took, response.status, headers, response.body)
        if await self._guarded(lease, self.run.router.receive(lease, result)) and (
            reading := await self._guarded(lease, self.run.processor.read(lease, result))
        ):
            response.meta["reading"] = reading
            return [reading.item]
        return []

    async def _miss(self, failure: Failure) -> None:
        meta, error = failure.request.meta, failure.value  # type: ignore[attr-defined]
        if not isinstance(error, Failed):  # from Scrapy's decompression, or from a middleware of the user's
            bomb = isinstance(error, IgnoreRequest) and "DOWNLOAD_MAXSIZE" in str(error)
            error = Failed("too_large", "once decompressed") if bomb else Failed("unparseable", repr(error))
        result = FetchResult(meta.get("download_latency", 0.0), 0, {}, failure=error.outcome, detail=error.detail)
        await self._guarded(meta["lease"], self.run.router.receive(meta["lease"], result))

    def _item_left(self, signal: object, response: Response | None, exception: Exception | None = None) -> None:
        if response is None or not (reading := response.meta.pop("reading", None)):
            return
        if exception and isinstance(exception.__cause__, FirkinError):
            self.run.fail(exception.__cause__)
        elif reading.item.durable:
            self.run.spawn(self._guarded(reading.lease, self.run.processor.finish(reading)))
        elif signal is signals.item_dropped:
            self.run.spawn(self._guarded(reading.lease, self.run.processor.finish_dropped(reading)))
        else:
            self.run.spawn(self._blame(reading.lease, "an item pipeline raised an exception"))

    async def _guarded(self, lease: Lease, step: Awaitable[T]) -> T | None:
        """An exception in a subclass's code costs one page, and never leaks its lease."""
        try:
            return await step
        except FirkinError as error:
            self.run.fail(error)
        except Exception as error:
            logger.exception("Could not handle %a", lease.entry.url)
            self.run.spawn(self._blame(lease, repr(error)))
        return None

    async def _blame(self, lease: Lease, detail: str) -> None:
        self.crawler.stats.inc_value("firkin/exceptions")
        await self.run.recorder.close(lease, "error", detail)


def _text(values: list[bytes]) -> str:
    joined = b"\n".join(values)
    try:
        return joined.decode()
    except UnicodeDecodeError:
        return joined.decode("latin-1")
