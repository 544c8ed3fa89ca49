"""A crawl without a network: one page at a time, in the order that the frontier would choose."""

from collections.abc import Iterator, Mapping
from heapq import heappop, heappush

import numpy as np

from crawler.frontier.offers import MERGES
from crawler.frontier.signals import SIGNALS, Signals, priority
from crawler.orderings.order import Order
from pipelines.items.page import Link, Page
from pipelines.linkgraph.pagerank import pagerank

GROWTH = 1.25  # PageRank is recomputed each time the crawl has grown by this factor
FIRST_RANKING = 20  # pages


def followable(page: Page, web: Mapping[int, Page]) -> list[Link]:
    """The first link to each other page of the web."""
    first: dict[int, Link] = {}
    for link in page.links:
        if link.id in web and web[link.id] is not page and not link.nofollow:
            first.setdefault(link.id, link)
    return list(first.values())


def replay(order: Order, web: Mapping[int, Page], seed: int) -> Iterator[int]:
    """The docIDs of `web` as they are fetched. Ties go first in, first out."""
    queued: dict[int, Signals] = {seed: order.seed(web[seed].url)}
    numbers, fetched, due = {seed: 0}, 0, FIRST_RANKING
    sources: list[int] = []
    targets: list[int] = []
    heap: list[tuple[float, int, int]] = []

    def rank(id: int) -> tuple[float, int, int]:
        return -priority(queued[id], order.weights), numbers[id], id

    heappush(heap, rank(seed))
    while heap:
        best = heappop(heap)
        if (id := best[2]) not in queued or best != rank(id):
            continue
        yield id
        fetched += 1
        parent, page = queued.pop(id), web[id]
        links = order.follows(parent, page, followable(page, web))
        updates = order.updates(parent, page, links)
        for place, link in enumerate(links):
            if link.id not in numbers:
                numbers[link.id], queued[link.id] = len(numbers), {}
            if (signals := queued.get(link.id)) is not None:
                for name, values in updates.items():
                    value = values if isinstance(values, float) else values[place]
                    signals[name] = MERGES[SIGNALS[name].merge](signals[name], value) if name in signals else value
                heappush(heap, rank(link.id))
        sources += [numbers[id]] * len(links)
        targets += [numbers[link.id] for link in links]
        if "pagerank" in order.weights and fetched >= due:
            due = fetched * GROWTH
            ranks = pagerank(np.array(sources, np.int32), np.array(targets, np.int32), len(numbers), [0]).tolist()
            for waiting, signals in queued.items():
                signals["pagerank"] = ranks[numbers[waiting]]
            heap = sorted(map(rank, queued))
