"""Firkin's indexing for a Scrapy project that has spiders of its own: ADDONS = {"crawler.FirkinAddon": 500}."""

import asyncio
import logging
from collections.abc import Mapping
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

from crawler.config import load_config
from crawler.exits import exit_with_failure, refuse_to_start
from crawler.spiders.web import WebSpider
from invindex import FirkinError
from pipelines.extract import ExtractConfig, Unreadable
from pipelines.extract.parser import Parser
from pipelines.extract.text import paragraphs
from pipelines.items.page import Fetched, Page
from pipelines.repository.folder import DataFolder
from pipelines.repository.holds import RemovalLimits
from pipelines.sinks.local import LocalSink
from pipelines.stages import BarrelPipeline, ContentSeenPipeline, HitlistPipeline, PageItem, RepositoryPipeline
from pipelines.support.config import load_table

logger = logging.getLogger(__name__)

STAGES = (ContentSeenPipeline, HitlistPipeline, RepositoryPipeline, BarrelPipeline)


class FirkinAddon:
    """Indexes each item that has a `url`, and either `html` or a `title` and `text`. `fields` is optional."""

    def __init__(self, crawler: Crawler) -> None:
        if isinstance(crawler.spider, WebSpider):
            raise NotConfigured  # it indexes by itself
        try:
            self.config = load_config({"data": crawler.settings["FIRKIN_DATA"]})
            self.parser = Parser(load_table("extract", ExtractConfig))
            self.sink = LocalSink(DataFolder(self.config.data))
        except FirkinError as error:
            refuse_to_start(crawler, error)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def update_settings(self, settings: BaseSettings) -> None:
        settings.setdefault_in_component_priority_dict("ITEM_PIPELINES", IndexingPipeline, 900)


class IndexingPipeline:
    """Takes a project's own items through Firkin's stages, and hands them on unchanged."""

    def __init__(self, crawler: Crawler, addon: FirkinAddon) -> None:
        self._crawler, self._addon = crawler, addon
        self._stages = [stage(addon.sink) for stage in STAGES]
        self._error: BaseException | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not (addon := crawler.get_addon(FirkinAddon)):
            raise NotConfigured
        return cls(crawler, addon)

    async def open_spider(self) -> None:
        await self._addon.sink.start(self._fail)
        await self._addon.sink.start_indexer()

    async def close_spider(self) -> None:
        config, sink = self._addon.config, self._addon.sink
        self._addon.parser.close()
        try:
            try:
                held = await sink.decide(RemovalLimits(config.hold_pages, config.hold_share), frozenset())
            finally:
                await sink.close(settle=not self._error)
        except FirkinError as error:
            self._error, held = self._error or error, []
        for problem in filter(None, [self._error, *held]):
            exit_with_failure(self._crawler, str(problem))

    async def process_item(self, item: Any) -> Any:
        try:
            page = await self._page(ItemAdapter(item))
            for stage in self._stages:
                await stage.process(page)
            self._crawler.stats.inc_value(f"firkin/outcome/{page.outcome}")
        except Unreadable as error:
            logger.warning("Not indexed: %a", error.detail)
            self._crawler.stats.inc_value(f"firkin/outcome/{error.outcome}")
        except FirkinError as error:
            self._fail(error)
        return item

    async def _page(self, item: Mapping[str, Any]) -> PageItem:
        url, title, text, html = (_text(item.get(key)) for key in ("url", "title", "text", "html"))
        if not url or not (title or text or html):
            raise Unreadable("unsupported", "an item needs a url, and html, text or a title")
        fields = item.get("fields")
        if not html:
            return PageItem(Page(url=url, title=title, blocks=paragraphs(text)), fields=fields)
        fetched = Fetched(url, html.encode(), {"content-type": "text/html; charset=utf-8"})
        return PageItem(await self._addon.parser.parse(fetched), fetched, fields=fields)

    def _fail(self, error: BaseException) -> None:
        if not self._error:
            self._error = error
            self._closing = asyncio.ensure_future(self._crawler.engine.close_spider_async(reason="firkin_failed"))


def _text(value: object) -> str:
    """Item loaders give lists."""
    parts = value if isinstance(value, list | tuple) else [value]
    return "\n".join(str(part) for part in parts if part is not None).strip().encode(errors="replace").decode()
