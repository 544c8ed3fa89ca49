"""The location metric of Cho, Garcia-Molina and Page (1998): a URL is judged by its spelling alone."""

from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

from crawler.config import OrderOptions
from crawler.frontier.signals import Signals, Updates
from crawler.orderings.ordering import Ordering
from pipelines.items.page import Link, Page


class Location(Ordering):
    """1 over the number of slashes in the path, plus 1 for a favoured domain and 1 for a favoured word."""

    def __init__(self, options: OrderOptions) -> None:
        self._domains = tuple("." + domain.lower().strip("*.") for domain in options.favoured_domains)
        self._words = [word.lower() for word in options.favoured_words]
        self.basis = self._domains, self._words

    def seed(self, url: str) -> Signals:
        return {"location": self._score(url)}

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        return {"location": [self._score(link.url) for link in links]}

    def _score(self, url: str) -> float:
        address, mark, _ = url.partition("?")
        score = 1 / (max(address.count("/") - 2, 1) + len(mark))  # a query counts as one more level
        if self._domains:
            score += f".{urlsplit(url).hostname}".rstrip(".").endswith(self._domains)
        if self._words:
            rest = unquote(url.split("/", 3)[-1]).lower()
            score += any(word in rest for word in self._words)
        return score
