"""What an operator can ask of a collection, whether or not a crawl is running."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from crawler.config import load_config
from crawler.frontier.lmdb.frontier import LmdbFrontier
from crawler.frontier.protocol import Frontier
from crawler.outcomes import MEANINGS
from crawler.scope.scope import Scope
from crawler.scope.seed_store import recall_seeds
from invindex import BusyError, InputError
from pipelines.items.urls import resolve
from pipelines.repository.bans import Bans, ban_pattern
from pipelines.repository.commands import Ban, Command
from pipelines.repository.folder import DataFolder

T = TypeVar("T")

PATIENCE = 60.0  # seconds for which `remove` waits for a running crawl


def submit(data: Path, urls: Sequence[str]) -> list[str]:
    """Have the running crawl, or the next one, fetch these URLs. One that it would refuse refuses them all."""
    folder = DataFolder(data)
    scope, bans, accepted = Scope(ask_frontier(folder, recall_seeds), load_config()), folder.bans(), []
    for text in urls:
        if not (url := resolve(text.strip())):
            raise InputError(f"{text!r} is not an http or https URL")
        if refusal := "removed" if bans.cover(url) else scope.refusal(url):
            raise InputError(f"{url} would not be fetched: {MEANINGS[refusal]}")
        accepted.append(url)
    if redis_url := os.environ.get("REDIS_URL"):
        from crawler.cluster.streams import push_start_urls

        push_start_urls(redis_url, accepted)
    else:
        folder.submitted.send(accepted)
    return accepted


def remove(data: Path, prefix: str) -> int:
    """Remove a URL and all below it for good. Gives the number of this folder's pages that it covered."""
    folder, ban = DataFolder(data), Ban(ban_pattern(prefix))
    bans = Bans([ban.pattern])
    records = folder.repository.records() if folder.repository.store.exists() else ()
    covered = sum(bool(record.fingerprint) and bans.cover(record.url) for record in records)
    send(folder, [ban], PATIENCE)
    return covered


def send(folder: DataFolder, commands: Iterable[Command], patience: float = float("inf")) -> None:
    """To the data folder, or in a cluster to every shard."""
    if url := os.environ.get("REDIS_URL"):
        from crawler.cluster.streams import broadcast

        broadcast(url, commands)
    else:
        from pipelines.sinks.writing import deliver

        if not deliver(folder, commands, patience):
            raise BusyError(f"{folder.path} is busy; the change is saved, and takes effect when its writer gets to it")


def ask_frontier(folder: DataFolder, question: Callable[[Frontier], Awaitable[T]]) -> T:
    """Read the frontier beside whoever is writing it."""

    async def ask() -> T:
        if not (url := os.environ.get("REDIS_URL")):
            return await question(LmdbFrontier(folder.frontier))
        from crawler.frontier.redis.client import connect
        from crawler.frontier.redis.frontier import RedisFrontier

        async with connect(url) as client:
            return await question(RedisFrontier(client))

    return asyncio.run(ask())
