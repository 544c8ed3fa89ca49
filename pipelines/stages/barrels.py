"""Having a page written into a barrel, where searches find it."""

from pipelines.items.item import PageItem
from pipelines.stages.stage import Stage


class BarrelPipeline(Stage):
    """Starts the indexer, and slows the crawl while that is far behind. Without this stage the log waits."""

    async def open_spider(self) -> None:
        await self.sink.start_indexer()

    async def process(self, item: PageItem) -> None:
        if item.logged is not None:
            await self.sink.index(item.logged)
