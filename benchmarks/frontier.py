"""The frontier's speed and memory as it grows, with no network.

    python benchmarks/frontier.py --urls 500000 5000000
    python benchmarks/frontier.py --urls 200000 --hosts 1000 --redis redis://127.0.0.1:6379

The frontier is filled, reopened and then crawled: each page is leased, released and finished with 20 links: 5 new,
10 seen on its own host and 5 seen on others. It needs Linux, and a Redis that nothing else is using.
"""

import argparse
import asyncio
import random
import re
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from secrets import token_hex

import numpy as np
from msgspec.structs import replace

from crawler.frontier.entry import State, Target, Visit, key_of
from crawler.frontier.history import History
from crawler.frontier.lmdb.frontier import LmdbFrontier
from crawler.frontier.lmdb.queues import ROWS
from crawler.frontier.offers import Links
from crawler.frontier.protocol import Frontier, Pace, Report

WEIGHTS = {"cash": 1.0}
BATCH = 100
LINKS, NEW, NEAR = 20, 5, 10  # NEAR is no more than a host has at the smaller size, so both sizes do the same work
VISIT = Visit("indexed", "", 1.8e9, 1.8e9, etag='"5f3c2a1b-4e21"', text_hash=2**63, history=History(1.8e9))


def target(host: int, page: int) -> Target:
    url = f"https://host{host}.example.org/manual/chapter/page-{page}.html"
    return Target(key_of(url), url)


def heap_mb() -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


class Workload:
    def __init__(self, urls: int, hosts: int) -> None:
        self.hosts, self.each = hosts, urls // hosts
        self.random, self.next_page = random.Random(0), self.each
        self.heap = 0.0

    def links(self, targets: list[Target]) -> Links:
        return Links(targets, {"cash": [self.random.random() / 100 for _ in targets], "backlinks": 1.0, "depth": 2.0})

    def page(self, host: int) -> Links:
        draw = self.random.randrange
        seen = {(host, page) for page in self.random.sample(range(self.each), min(NEAR, self.each))}
        while len(seen) < LINKS - NEW:
            seen.add((draw(self.hosts), draw(self.each)))
        new = [(host, self.next_page + number) for number in range(NEW)]
        self.next_page += NEW
        return self.links([target(*link) for link in (*seen, *new)])

    async def fill(self, frontier: Frontier) -> None:
        step = max(10_000 // self.each, 1)
        for first in range(0, self.hosts, step):
            hosts = range(first, min(first + step, self.hosts))
            await frontier.offer([self.links([target(host, page) for page in range(self.each)]) for host in hosts])
            self.heap = max(self.heap, heap_mb())

    async def crawl(self, frontier: Frontier, pages: int) -> tuple[float, float]:
        """The seconds inside the frontier for each page: this process's CPU time, and time by the clock."""
        spent, done = np.zeros(2), 0
        while done < pages:
            spent -= time.process_time(), time.perf_counter()
            leases = (await frontier.lease(BATCH)).leases
            await asyncio.gather(*(frontier.release(lease, Pace(0.5, 0.5, 1)) for lease in leases))
            spent += time.process_time(), time.perf_counter()
            reports = []
            for lease in leases:
                entry = replace(lease.entry, state=State.SCHEDULED, due=1.9e9, kept=True, visit=VISIT)
                reports.append(Report(lease, entry, [self.page(int(re.findall(r"\d+", entry.url)[0]))]))
            spent -= time.process_time(), time.perf_counter()
            await frontier.finish(reports)
            spent += time.process_time(), time.perf_counter()
            done += len(leases)
            self.heap = max(self.heap, heap_mb())
        return spent[0] / done, spent[1] / done


def microseconds_each(work: Callable[[list[bytes]], object], batches: list[list[bytes]]) -> float:
    began = time.process_time()
    for keys in batches:
        work(keys)
    return (time.process_time() - began) / sum(map(len, batches)) * 1e6


def bloom_trial(frontier: LmdbFrontier, urls: int, hosts: int) -> str:
    """A filter spares only the look-up of a new URL: a seen one's row is read anyway, to be paid its cash.

    This one has every advantage: 10 bits a URL, docIDs for hashes, whole batches in NumPy, and no upkeep.
    """
    bits = np.random.default_rng(0).integers(0, 256, urls * 10 // 8, np.uint8)

    def bloom(keys: list[bytes]) -> object:
        halves = np.frombuffer(b"".join(keys), np.uint32).reshape(-1, 4)[:, 2:].astype(np.int64)
        places = (halves[:, :1] + halves[:, 1:] * np.arange(7)) % (len(bits) * 8)
        return (bits[places >> 3] >> (places & 7) & 1).all(axis=1).tolist()

    draw = random.Random(1).randrange
    unseen = [[target(draw(hosts), -draw(1, urls)).key for _ in range(BATCH * LINKS)] for _ in range(10)]
    with frontier.store.read() as txn:

        def look_up(keys: list[bytes]) -> object:
            return [ROWS.get(txn, key) for key in keys]

        microseconds_each(look_up, unseen)  # a new URL's B-tree page must be read in any case, to store it
        miss = microseconds_each(look_up, unseen)
    return (
        f"a Bloom filter would spare {miss:.2f} µs a new link and cost {microseconds_each(bloom, unseen):.2f} µs a link"
    )


async def on_lmdb(urls: int, hosts: int, pages: int) -> None:
    work = Workload(urls, hosts)
    with tempfile.TemporaryDirectory() as folder:
        frontier = LmdbFrontier(Path(folder))
        await frontier.open(WEIGHTS)
        await work.fill(frontier)
        await frontier.close()
        began = time.perf_counter()
        frontier = LmdbFrontier(Path(folder))
        await frontier.open(WEIGHTS)
        reopening = time.perf_counter() - began
        cpu, clock = await work.crawl(frontier, pages)
        disk = Path(folder, "current", "data.mdb").stat().st_size
        print(
            f"{urls:,} URLs: {1 / cpu:,.0f} pages a CPU second, {1 / clock:,.0f} a second; heap {work.heap:.0f} MB; "
            f"reopens in {reopening:.2f} s; {disk / urls:.0f} bytes a URL; {bloom_trial(frontier, urls, hosts)}"
        )
        await frontier.close()


async def on_redis(url: str, urls: int, hosts: int, pages: int) -> None:
    from crawler.frontier.redis.client import connect
    from crawler.frontier.redis.frontier import RedisFrontier

    client, prefix, work = connect(url), f"benchmark-{token_hex(4)}", Workload(urls, hosts)

    async def meters() -> np.ndarray:
        info = await client.info("everything")
        memory = info["used_memory"] - info["mem_not_counted_for_evict"] - info["mem_clients_normal"]
        cpu = info["used_cpu_sys"] + info["used_cpu_user"]
        return np.array([memory, info["total_commands_processed"], cpu * 1e6, info["cmdstat_evalsha"]["calls"]])

    frontier = RedisFrontier(client, prefix=prefix)
    try:
        await frontier.open(WEIGHTS)
        empty = await meters()
        await work.fill(frontier)
        full = await meters()
        cpu, _ = await work.crawl(frontier, pages)
        queued, crawled = (full - empty) / urls, (await meters() - full) / pages
        print(f"A queued URL: {queued[0]:.0f} bytes, {queued[1]:.1f} commands, {queued[2]:.0f} µs of Redis's CPU")
        print(
            f"A page with {LINKS} links: {crawled[1]:.0f} commands, {crawled[2]:.0f} µs of Redis's CPU, "
            f"{cpu * 1e6:.0f} µs of the worker's, {crawled[3]:.2f} round trips; "
            f"{crawled[0]:.0f} bytes more, its {NEW} new URLs included"
        )
    finally:
        await frontier.close()
        if keys := [key async for key in client.scan_iter(f"{prefix}:*", count=1000)]:
            await client.unlink(*keys)
        await client.aclose()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--urls", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--hosts", type=int, default=50_000)
    parser.add_argument("--pages", type=int, default=5000, help="how many to crawl once it is full")
    parser.add_argument("--redis", metavar="URL", help="measure the Redis frontier instead")
    options = parser.parse_args()
    for urls in options.urls:
        size = urls, options.hosts, options.pages
        asyncio.run(on_redis(options.redis, *size) if options.redis else on_lmdb(*size))


if __name__ == "__main__":
    main()
