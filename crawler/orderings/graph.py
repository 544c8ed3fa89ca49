"""Orderings that read only the link graph.

Cho, Garcia-Molina and Page, "Efficient crawling through URL ordering", 1998; Abiteboul, Preda and Cobena,
"Adaptive on-line page importance computation", 2003.
"""

from collections.abc import Sequence

from crawler.frontier.signals import Signals, Updates
from crawler.orderings.ordering import Ordering
from pipelines.items.page import Link, Page
from pipelines.linkgraph import DAMPING


class Basics(Ordering):
    """OPIC's cash, backlinks and depth. Revisits and `max_depth` need them, so every crawl keeps them."""

    def seed(self, url: str) -> Signals:
        return {"cash": 1.0, "backlinks": 0.0, "depth": 0.0}

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        return {
            "cash": parent.get("cash", 0.0) / len(links),
            "backlinks": 0.0 if page.listing else 1.0,  # a sitemap lists everything, so it recommends nothing
            "depth": parent.get("depth", 0.0) + 1,
        }


class PageRank(Ordering):
    """One step of the power iteration, which serves until the crawl next ranks the whole graph so far."""

    def seed(self, url: str) -> Signals:
        return {"pagerank": 1.0}

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        return {"pagerank": DAMPING * (parent.get("pagerank", 0.0) or 1 - DAMPING) / len(links)}


class ForwardLinks(Ordering):
    """A page with many links is likely to be a directory, so what it lists goes first."""

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        return {"forwardlinks": 0.0 if page.listing else float(len({link.id for link in (*page.links, *links)}))}
