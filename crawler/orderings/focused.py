"""Orderings that steer towards a topic. Pages on a topic tend to link to others on it."""

from collections.abc import Sequence
from functools import cache
from urllib.parse import unquote

from crawler.config import OrderOptions
from crawler.frontier.signals import Signals, Updates
from crawler.orderings.ordering import Ordering, best_mention
from crawler.orderings.topic import Topic
from pipelines.items.page import Link, Page


class Similarity(Ordering):
    """Cho, Garcia-Molina and Page (1998): the mean similarity of the linking page, the anchor text and the URL."""

    def __init__(self, topic: Topic) -> None:
        self._topic = topic
        self.basis = topic.stems

    def seed(self, url: str) -> Signals:
        return {"similarity": 1.0}

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        own, similarity = self._topic.read(page), self._topic.similarity
        anchors = best_mention(page, links, lambda link: similarity(link.text))
        paths = [similarity(unquote(link.url.split("/", 3)[-1])) for link in links]
        return {"similarity": [(own + anchor + path) / 3 for anchor, path in zip(anchors, paths, strict=True)]}


class Fish(Ordering):
    """De Bra and Post's fish-search (1994): a page is relevant or it is not, and a path dies without food.

    The first links of a relevant page score 1, fewer of an irrelevant page's score 0.5, and the others 0.
    """

    def __init__(self, topic: Topic, options: OrderOptions) -> None:
        self._topic = topic
        self._depth, self._width, self._bonus = float(options.fish_depth), options.fish_width, options.fish_bonus
        self.basis = topic.stems, self._depth, self._width, self._bonus

    def seed(self, url: str) -> Signals:
        return {"fish": 1.0, "fish_depth": self._depth}

    def follows(self, parent: Signals, page: Page, links: Sequence[Link]) -> Sequence[Link]:
        return links if self._depth_left(parent, page) >= 0 else []

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        score, width = (1.0, int(self._width * self._bonus)) if self._topic.covers(page) else (0.5, self._width)
        return {
            "fish": [score if place < width else 0.0 for place in range(len(links))],
            "fish_depth": max(self._depth_left(parent, page), 0.0),
        }

    def _depth_left(self, parent: Signals, page: Page) -> float:
        if self._topic.covers(page):
            return self._depth
        return parent.get("fish_depth", self._depth) - (not page.listing)  # a sitemap has no text to judge


class Shark(Ordering):
    """Hersovici and others, "The shark-search algorithm" (1998): fish-search with degrees of relevance.

    A link inherits a decaying share of its ancestors' similarity, and adds that of its own words.
    """

    def __init__(self, topic: Topic, options: OrderOptions) -> None:
        self._topic = topic
        self._decay, self._inheritance = options.shark_decay, options.shark_inheritance
        self._anchor = options.shark_anchor
        self.basis = topic.stems, self._decay, self._inheritance, self._anchor

    def seed(self, url: str) -> Signals:
        return {"shark": 1.0, "shark_inherited": 0.0}

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        own = self._topic.read(page)
        inherited = self._decay * (own or parent.get("shark_inherited", 0.0))

        @cache
        def around(block: int) -> float:
            return self._topic.similarity(page.blocks[block].text) if own and 0 <= block < len(page.blocks) else 0.0

        def potential(link: Link) -> float:
            anchor = self._topic.similarity(link.text)
            neighbourhood = self._anchor * anchor + (1 - self._anchor) * (1.0 if anchor else around(link.block))
            return self._inheritance * inherited + (1 - self._inheritance) * neighbourhood

        return {"shark": best_mention(page, links, potential), "shark_inherited": inherited}
