"""The requests that a spider makes itself.

One that is only a URL joins the frontier as a link does. Any other stays here, whole, until the frontier says that its
host may be asked. If it asks for a page in scope just as the crawl would, that page's own entry is leased, so one fetch
serves both the callback and the index.
"""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable
from heapq import heappop, heappush
from itertools import count
from typing import Any

from scrapy import Request, Spider
from scrapy.utils.url import url_is_from_any_domain

from crawler.frontier.entry import Entry, Kind, Target, host_id, key_of
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Frontier
from crawler.scope.seed_store import SeedStore
from crawler.visit.admission import Admission
from crawler.visit.in_flight import FETCH
from crawler.visit.links import LinkFollower
from crawler.visit.progress import Progress
from invindex.storage.table import pack
from pipelines.items.urls import resolve, url_key

FOLLOWS = "firkin_follows"  # in the meta of a retry or a redirect: whether its first request was for a page


class OwnRequests:
    def __init__(
        self,
        spider: Spider,
        frontier: Frontier,
        seeds: SeedStore,
        links: LinkFollower,
        admission: Admission,
        progress: Progress,
    ) -> None:
        self._spider, self._frontier, self._seeds = spider, frontier, seeds
        self._links, self._admission, self._progress = links, admission, progress
        self.new: list[tuple[str, Request]] = []
        self._starts: list[str] = []  # links from the spider's `start`, which are seeds if the run names none
        self.starting = True  # `start` has not ended
        self.holds_seeds = True  # nor given a link, after which it may go on for ever
        self.begun = asyncio.Event()  # it has ended, or given a request
        self._waiting: dict[bytes, deque[Request]] = {}  # by the key of the entry to lease
        self._lines: defaultdict[int, list[tuple[int, int, Entry]]] = defaultdict(list)  # a heap for each host
        self._seen: set[bytes] = set()
        self._numbers = count()
        self._rested = 0.0  # when the seeds may next be widened

    def __len__(self) -> int:
        return len(self.new) + sum(map(len, self._waiting.values()))

    def add(self, request: Request) -> bool:
        """False if it is dropped, as Scrapy drops one that it has seen or that leaves `allowed_domains`."""
        if not (url := resolve(request.url)):
            return False
        request = request.copy()
        request.meta.pop(FETCH, None)  # it came along with a copy of another request's meta
        if not request.dont_filter and not self._is_bare(request):
            fingerprint = self._spider.crawler.request_fingerprinter.fingerprint(request)
            domains = getattr(self._spider, "allowed_domains", None)
            if fingerprint in self._seen or (domains and not url_is_from_any_domain(url, domains)):
                return False
            self._seen.add(fingerprint)
        self.new.append((url, request))
        self.begun.set()
        self._progress.stir()
        return True

    async def watch(self, start: AsyncIterator[Any], name: Callable[[str], None], seeding: bool) -> AsyncIterator[Any]:
        """Pass on what the spider's `start` gives. It has the right to `name` hosts and, if `seeding`, seeds."""
        try:
            async for each in start:
                if isinstance(each, Request) and (url := resolve(each.url)):
                    name(url)
                    self._starts += [url] if seeding and self._is_link(each) else []
                    self.holds_seeds &= not self._is_link(each)
                yield each
        finally:
            self.starting = self.holds_seeds = False
            self.begun.set()
            self._progress.stir()

    async def offer(self) -> None:
        """Tell the frontier of the pages among the new requests, and line up those that must stay whole."""
        if self._starts and self.starting and time.monotonic() < self._rested:
            return  # each change builds the scope anew, so a long `start` is taken in ever larger batches
        new, starts, self.new, self._starts, offers = self.new, self._starts, [], [], []
        if starts:
            began = time.monotonic()
            await self._seeds.widen(starts)
            self._rested = began + 10 * (time.monotonic() - began)
        for url, request in new:
            page, depth = Target(key_of(url), url), request.meta.get("depth", 0)
            refusal, link = self._admission.ruling(page.entry()), self._is_link(request)
            is_page = request.meta.pop(FOLLOWS, link or not _has_headers(request)) and _is_get(request) and not refusal
            if self._admission.too_deep(depth) or (refusal and link):
                self._progress.count(refusal or "too_deep")
                continue
            if is_page:
                offers += [Links([page], {"depth": depth})] if depth else self._links.starts([url])
            if not self._is_bare(request):
                # robots.txt is checked against the entry's URL, which may lack this one's session id or the like.
                whole = page if is_page and len(url_key(url)) >= len(url) else None
                self.put((whole or Target(pack(host_id(url), next(self._numbers)), url, Kind.REQUEST)).entry(), request)
        if offers:
            await self._frontier.offer(offers)

    def put(self, entry: Entry, request: Request, first: bool = False) -> None:
        number = next(self._numbers)
        self._waiting.setdefault(entry.key, deque()).append(request)
        heappush(self._lines[entry.home], (-request.priority, -number if first else number, entry))

    def heads(self) -> list[Entry]:
        """What to claim next on each host."""
        for host, line in list(self._lines.items()):
            while line and line[0][2].key not in self._waiting:
                heappop(line)
            if not line:
                del self._lines[host]
        return [line[0][2] for line in self._lines.values()]

    def take(self, entry: Entry) -> Request | None:
        """A request that waits for a lease on this entry."""
        if not (requests := self._waiting.get(entry.key)):
            return None
        if len(requests) == 1:
            del self._waiting[entry.key]
        return requests.popleft()

    def _is_link(self, request: Request) -> bool:
        """Such a request keeps to the crawl's scope."""
        default = request.callback in (None, self._spider.parse) and not request.errback
        return default and _is_get(request) and FOLLOWS not in request.meta

    def _is_bare(self, request: Request) -> bool:
        """Whether nothing would be lost by keeping only its URL."""
        extras = request.cb_kwargs or request.priority or request.dont_filter or request.meta.keys() - {"depth"}
        return self._is_link(request) and not extras and not _has_headers(request)


def _is_get(request: Request) -> bool:
    return request.method == "GET" and not request.body


def _has_headers(request: Request) -> bool:
    """With those, a URL may well answer with something other than its page."""
    return bool(request.cookies or request.headers.keys() - {b"Referer"})
