"""Deciding how a page's words become hits.

The stage decides and the indexer obeys. To stem and invert here, an item at a time, would lose the sort of a whole
batch, and a template that is learnt later would need a second path through the same work.
"""

from pipelines.items.item import Analysis, PageItem
from pipelines.stages.stage import Stage


class HitlistPipeline(Stage):
    """Chooses the analyser, and the fields that get hits. Without this stage a page is stored, but not indexed."""

    async def process(self, item: PageItem) -> None:
        if item.outcome != "noindex":
            item.analysis = item.analysis or Analysis()
