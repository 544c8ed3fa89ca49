"""What each URL pattern of a site has yielded, and so which have nothing new to give.

After Bar-Yossef, Keidar and Schonfeld, "Do not crawl in the DUST" (2007): a rule about a site's URLs is learnt from the
site's own answers, and tested on a sample before it is trusted. The workers of a cluster share one record of each site.
"""

from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from heapq import nlargest

from msgspec import Struct, msgpack

from crawler.frontier.protocol import Frontier
from crawler.scope.patterns import patterns
from crawler.scope.seeds import bare_site
from pipelines.repository.commits import Batcher

# Pages in a row that gave nothing: so many, and as many again for each that ever gave something, up to a limit.
DOUBT, MOST_DOUBT = 3, 20
PATIENCE, MOST_PATIENCE = 8, 50
ENOUGH = 0.2  # of a page's worth: 1 for new text, and half of what it leads to for new links
FADING = 0.8
MOST_PATTERNS = 500  # of a site


class Yield(Struct, array_like=True):
    """Of one pattern."""

    read: int = 0
    gave: int = 0  # pages that were worth enough
    worth: float = 0.0  # a moving average
    misses: dict[str, int] = {}  # the pages since the last that gave something, by what they were

    @property
    def streak(self) -> int:
        return sum(self.misses.values())

    @property
    def doubtful(self) -> bool:
        return self.streak >= min(DOUBT * (1 + self.gave), MOST_DOUBT)

    @property
    def patience(self) -> int:
        """How many more misses make it barren."""
        return min(PATIENCE * (1 + self.gave), MOST_PATIENCE) - self.streak

    def add(self, worth: float, miss: str) -> None:
        self.worth = FADING * self.worth + (1 - FADING) * worth if self.read else worth
        self.read += 1
        self.gave += worth >= ENOUGH
        self.misses = {} if worth >= ENOUGH else self.misses | {miss: self.misses.get(miss, 0) + 1}


class SiteRecord(Struct):
    yields: dict[str, Yield] = {}
    missing: frozenset[int] = frozenset()  # hashes of what the site answers, with status 200, for a URL that it lacks

    def note_missing(self, hashes: frozenset[int]) -> None:
        self.missing = hashes

    def doubt(self, url: str) -> str | None:
        """The pattern that speaks against fetching a URL, if any. A narrow pattern outweighs a wide one."""
        if not self.yields or self.vouches(url):
            return None
        found = patterns(url)
        against = found.all if found.family in self.yields else [found.ending]  # each family gets one look
        doubtful = [name for name in against if name in self.yields and self.yields[name].doubtful]
        return min(doubtful, key=lambda name: self.yields[name].patience, default=None)

    def vouches(self, url: str) -> bool:
        narrow = filter(None, map(self.yields.get, patterns(url)[:2]))
        return any(each.worth >= 0.5 and not each.doubtful for each in narrow)

    def is_barren(self, url: str) -> bool:
        return (name := self.doubt(url)) is not None and self.yields[name].patience <= 0

    def promise(self, url: str) -> float:
        """What a page is likely to be worth. A query has to prove itself."""
        if self.doubt(url):
            return 0.0
        known = next(filter(None, map(self.yields.get, patterns(url)[:2])), None)
        return known.worth if known else float("?" not in url)

    def evidence(self, url: str) -> str:
        if not (name := self.doubt(url)):
            return f"{patterns(url).family} is yet to be sampled"
        record = self.yields[name]
        misses = ", ".join(f"{count} {miss}" for miss, count in record.misses.items())
        return f"of {record.read} pages like {name}, the last {record.streak}: {misses}; `include` overrides this"

    def add(self, url: str, worth: float, miss: str) -> None:
        for name in self.concerned(url, worth):
            self.yields.setdefault(name, Yield()).add(worth, miss)
        if len(self.yields) > MOST_PATTERNS:
            self.yields = dict(nlargest(MOST_PATTERNS * 4 // 5, self.yields.items(), key=lambda pair: pair[1].read))

    def concerned(self, url: str, worth: float) -> list[str]:
        """A good page with no query starts no record, so most sites need none."""
        if worth < 1 or "?" in url:
            return patterns(url).all
        return [name for name in patterns(url).all if name in self.yields] if self.yields else []


Edit = Callable[[SiteRecord], None]
_RECORD = msgpack.Decoder(SiteRecord)


async def recall_site(frontier: Frontier, url: str) -> SiteRecord:
    """Not to be changed."""
    return _decoded(await frontier.recall(_memo(url)))


class SiteRecords:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier, self._edits = frontier, Batcher(self._apply, size=64)

    async def edit(self, url: str, edit: Edit) -> None:
        await self._edits.submit((_memo(url), edit))

    async def _apply(self, edits: list[tuple[str, Edit]]) -> list[None]:
        by_site = defaultdict[str, list[Edit]](list)
        for memo, edit in edits:
            by_site[memo].append(edit)
        for memo, own in by_site.items():
            while not await self._try(memo, own):
                pass  # another worker came between
        return [None] * len(edits)

    async def _try(self, memo: str, edits: list[Edit]) -> bool:
        old = await self._frontier.recall(memo) or b""
        record = _RECORD.decode(old) if old else SiteRecord()
        for edit in edits:
            edit(record)
        return await self._frontier.remember(memo, msgpack.encode(record), replacing=old)


def _memo(url: str) -> str:
    return f"site {bare_site(url)}"


@lru_cache(256)
def _decoded(stored: bytes | None) -> SiteRecord:
    return _RECORD.decode(stored) if stored else SiteRecord()
