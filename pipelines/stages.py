"""The Scrapy item pipelines, in the order that a page passes through them."""

from dataclasses import InitVar, dataclass
from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from invindex import FirkinError
from pipelines.repository.record import Change, Verdict
from pipelines.sinks.sink import Sink


@dataclass
class PageItem:
    """A parsed page. Feed exports see only its three fields."""

    url: str
    title: str
    outcome: str  # indexed or noindex, until a pipeline finds it duplicate or unchanged
    stored: InitVar[Change]

    def __post_init__(self, stored: Change) -> None:
        self.change = stored
        self.seen = False  # another URL has the same bytes
        self.durable = False

    @classmethod
    def of(cls, change: Change) -> Self:
        record = change.record
        return cls(record.url, record.title, "indexed" if record.verdict == Verdict.PAGE else "noindex", change)


class Stage:
    """Works on a `PageItem`, and lets any other item pass."""

    def __init__(self, sink: Sink) -> None:
        self.sink = sink

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler.spider.sink)  # type: ignore[union-attr]

    async def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem):
            try:
                await self.process(item)
            except FirkinError as error:  # the crawl reports the cause once, without a traceback
                raise DropItem(str(error), log_level="DEBUG") from error
        return item

    async def process(self, item: PageItem) -> None:
        raise NotImplementedError


class ContentSeenPipeline(Stage):
    """Mercator's content-seen test. A copy is stored, so that it can take over, but it is never indexed twice."""

    async def process(self, item: PageItem) -> None:
        if item.outcome == "indexed" and await self.sink.seen(item.change.record):
            item.outcome, item.seen = "duplicate", True


class RepositoryPipeline(Stage):
    """A page that has passed here survives any crash."""

    async def process(self, item: PageItem) -> None:
        if not await self.sink.store(item.change) and item.outcome != "noindex":
            item.outcome = "unchanged"
        item.durable = True


class HitlistPipeline(Stage):
    """Has the indexer stem the page's words into hitlists, and slows the crawl if that falls behind."""

    async def process(self, item: PageItem) -> None:
        await self.sink.invert()


class BarrelPipeline(Stage):
    """Has the hitlists written into a barrel, where searches find them."""

    async def process(self, item: PageItem) -> None:
        self.sink.publish()


STAGES = (ContentSeenPipeline, RepositoryPipeline, HitlistPipeline, BarrelPipeline)
