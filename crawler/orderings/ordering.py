"""The shape of an ordering."""

from collections.abc import Callable, Sequence

from crawler.frontier.signals import Signals, Updates
from pipelines.items.page import Link, Page


class Ordering:
    """A source of signals. It sees a page once it is fetched, and never the pages that it ranks."""

    basis: object = None  # what its signals depend on besides the pages; its repr must be the same in every run

    def seed(self, url: str) -> Signals:
        """The signals that a seed starts with."""
        return {}

    def follows(self, parent: Signals, page: Page, links: Sequence[Link]) -> Sequence[Link]:
        """The links that are worth queueing at all."""
        return links

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        """What a page with the signals `parent` says of each of its links."""
        raise NotImplementedError


def best_mention(page: Page, links: Sequence[Link], score: Callable[[Link], float]) -> list[float]:
    """For each link, the highest score of any place where the page links to its target."""
    best = {link.id: score(link) for link in links}
    scored = set(map(id, links))
    for mention in page.links:
        if mention.id in best and not mention.nofollow and id(mention) not in scored:
            best[mention.id] = max(best[mention.id], score(mention))
    return [best[link.id] for link in links]
