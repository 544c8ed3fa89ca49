"""The shards as one search sees them. A shard that fails once is not asked again during that search."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Any

from invindex.search.messages import Request, Shard

log = logging.getLogger(__name__)


class ShardSet:
    """Without an executor the shards are local: they are asked in turn, and their errors are the caller's."""

    def __init__(self, shards: Sequence[Shard], executor: Executor | None) -> None:
        self._shards, self._executor = dict(enumerate(shards)), executor
        self.missing: list[int] = []

    def ask(self, request: Request) -> dict[int, Any]:
        """Each answering shard's reply, by its number."""
        return self.ask_each(lambda _: request)

    def ask_each(self, request_for: Callable[[int], Request | None]) -> dict[int, Any]:
        requests = {n: request for n in self._shards if (request := request_for(n)) is not None}
        if self._executor is None:
            return {n: self._shards[n].ask(request) for n, request in requests.items()}
        futures = {n: self._executor.submit(self._shards[n].ask, request) for n, request in requests.items()}
        for n, future in futures.items():
            if error := future.exception():
                log.warning("shard %d did not answer: %s", n, error)
                self.missing = sorted([*self.missing, n])
                del self._shards[n]
        return {n: future.result() for n, future in futures.items() if n in self._shards}

    def tally(self, request: Request) -> Counter[str]:
        total: Counter[str] = Counter()
        for counts in self.ask(request).values():
            total.update(counts)
        return total
