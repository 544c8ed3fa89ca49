"""Firkin's own middlewares."""

from collections.abc import AsyncIterator
from typing import Any, Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CloseSpider
from scrapy.http import Response

from crawler.run.run import Run, run_of
from crawler.visit.in_flight import fetch_of
from invindex import FirkinError
from pipelines.items.item import PageItem


class PageMiddleware:
    """The spider middleware next to the spider. It puts the page's item before whatever the callback gives."""

    def __init__(self, run: Run) -> None:
        self._run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        setup = self._run.setup
        try:
            async for each in self._run.own_requests.watch(start, setup.network.name, seeding=not setup.seeds):
                yield each
        except Exception as error:  # the crawl may rest on it, as on a log-in
            if not isinstance(error, CloseSpider):
                self._run.tasks.fail(FirkinError(f"the spider's start() raised {error!r}"))
            raise

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        if (fetch := fetch_of(response)) and (item := await self._run.in_flight.read(fetch)):
            yield item
        async for each in result:
            if isinstance(each, Request):
                each.meta["depth"] = response.meta.get("depth", 0) + 1
            yield each

    def process_spider_exception(self, response: Response, exception: Exception) -> None:
        if isinstance(exception, CloseSpider) and (fetch := fetch_of(response)):
            fetch.stopped = True


class OutermostMiddleware:
    """The spider middleware next to the engine. It sees whether the page's item got past the others."""

    async def process_spider_output(self, response: Response, result: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for each in result:
            if isinstance(each, PageItem) and (fetch := fetch_of(response)) and fetch.reading:
                fetch.reading.item, fetch.item = each, "piped"
            yield each
