"""Finding a page by its address: by its key if that can be guessed, and else by a table of every address.

The table ignores what people get wrong when they type one: the scheme, `www.`, escapes and how the path ends.
"""

import re
from collections.abc import Iterator

import numpy as np
from xxhash import xxh3_64_intdigest

from invindex.analysis.urls import UrlParts
from invindex.barrels.barrel import Barrel
from invindex.document import Document
from invindex.kernels.kernel import Array
from invindex.query.parser import Filter
from invindex.retrieval.snapshot import Snapshot
from invindex.search.messages import Locate, Located
from invindex.search.shardset import ShardSet

_ENDING = re.compile(r"/(?:index\.(?:html?|php))?(?=\?|$)")
_ROUTE = re.compile(r"#[!/]+[^!/].*")  # the one kind of fragment that names a page


def locate(shards: ShardSet, url: str, filters: tuple[Filter, ...] = ()) -> tuple[int, Located] | None:
    """The page that has this address or alias, and its shard."""
    for exact in (True, False):
        replies = [(n, page) for n, pages in shards.ask(Locate(url, filters, exact)).items() for page in pages]
        if replies:
            return min(replies, key=lambda reply: (reply[1].url != url.partition("#")[0], reply[1].key))
    return None


def look_up(snapshot: Snapshot, request: Locate) -> list[Located]:
    """A shard's side."""
    allowed = snapshot.filtered(request.filters).factors
    pages = _by_key(snapshot, request.url) if request.exact else _by_table(snapshot, request.url)
    return [
        Located(snapshot.keys.item(n), n, url, snapshot.rows(np.array([n]))["date"].item(), bool(allowed[n]))
        for n, url in pages
    ]


def _by_key(snapshot: Snapshot, url: str) -> Iterator[tuple[int, str]]:
    for number in snapshot.numbers({Document(url=url).key: -1}).values():
        barrel, place = snapshot.place(number)
        yield number, barrel.stored_fields(place).url


def _by_table(snapshot: Snapshot, url: str) -> Iterator[tuple[int, str]]:
    wanted = _loose(url)
    for barrel, base in zip(snapshot.barrels, snapshot.bases, strict=False):
        hashes, numbers = _table(barrel)
        for number in numbers[hashes == wanted].tolist():
            if barrel.live[number]:
                stored = barrel.stored_fields(number)
                yield from ((base + number, u) for u in (stored.url, *stored.aliases) if _loose(u) == wanted)


def _table(barrel: Barrel) -> Array:
    def work() -> Array:
        pages = enumerate(barrel.all_stored_fields())
        rows = ((_loose(url), number) for number, stored in pages for url in (stored.url, *stored.aliases))
        return np.fromiter(rows, (np.uint64, 2)).T.copy()

    return barrel.remember("addresses", work)


def _loose(url: str) -> int:
    host, path = UrlParts.of(url)
    route = "".join(_ROUTE.findall(url)) if "#" in url else ""
    return xxh3_64_intdigest(f"{host.removeprefix('www.')}{_ENDING.sub('', path)}{route}".encode(errors="replace"))
