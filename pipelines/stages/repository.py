"""Committing a page."""

from pipelines.items.item import PageItem
from pipelines.repository.record import Change
from pipelines.stages.stage import Stage


class RepositoryPipeline(Stage):
    """Stores the item as it now is, with every edit. Without this stage nothing is kept but a page's links."""

    async def process(self, item: PageItem) -> None:
        changed, item.logged = await self.sink.store(Change.of_item(item))
        if not item.analysis:
            item.outcome = "noindex"
        elif not changed and item.outcome != "noindex":
            item.outcome = "unchanged"
