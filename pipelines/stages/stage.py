"""What the four item pipelines share, and how Scrapy sees their item."""

from typing import Any, Self

from itemadapter import ItemAdapter
from itemadapter.adapter import DataclassAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from invindex import FirkinError
from pipelines.items.item import EDITABLE, PageItem
from pipelines.sinks.sink import Sink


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


class PageAdapter(DataclassAdapter):
    """Reads and writes all of a page by name, but lists only the declared fields, which keeps feeds small."""

    UNLISTED = frozenset({*EDITABLE, "text", "fields"})

    @classmethod
    def is_item(cls, item: Any) -> bool:
        return isinstance(item, PageItem)

    def get_field_meta(self, field_name: str) -> Any:
        return {} if field_name in self.UNLISTED else super().get_field_meta(field_name)

    def __getitem__(self, name: str) -> Any:
        return getattr(self.item, name) if name in self.UNLISTED else super().__getitem__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self.UNLISTED:
            setattr(self.item, name, value)
        else:
            super().__setitem__(name, value)


ItemAdapter.ADAPTER_CLASSES.appendleft(PageAdapter)  # type: ignore[attr-defined]
