"""Calls to the frontier's Lua script: in order, batched, and run once however often they are sent."""

import asyncio
import logging
from importlib.resources import files
from itertools import count
from secrets import token_hex
from typing import Any

from msgspec import Raw, msgpack
from redis import RedisError
from redis.asyncio import Redis

from invindex import DamageError, WriteError

logger = logging.getLogger(__name__)

SOURCE = "\n".join(
    files("crawler.frontier.redis").joinpath(f"{part}.lua").read_text("utf-8") for part in ("hosts", "rows", "steps")
)
LOST = "Redis has lost the frontier, as after a flush or a restart without appendonly: crawl again, naming the seeds"


class Script:
    """One batch is in flight at a time. The steps that are asked for meanwhile make up the next."""

    def __init__(self, client: Redis, prefix: str) -> None:
        self._script, self._prefix = client.register_script(SOURCE), prefix
        self._worker, self._numbers = token_hex(8), count(1)
        self._written = 0  # the number of the last batch that changed anything
        self._waiting: list[tuple[Raw, asyncio.Future[Any]]] = []
        self._sender: asyncio.Task[None] | None = None

    def run(self, step: str, *arguments: object) -> asyncio.Future[Any]:
        """The reply of one of the steps in steps.lua."""
        reply = asyncio.get_running_loop().create_future()
        self._waiting.append((Raw(msgpack.encode((step, *arguments))), reply))
        self._sender = self._sender or asyncio.create_task(self._send())
        return reply

    def close(self) -> None:
        """Give up on the steps that have no reply yet."""
        if self._sender:
            self._sender.cancel()
        for _, reply in self._waiting:
            reply.cancel()
        self._sender, self._waiting = None, []

    async def _send(self) -> None:
        while steps := [step for step, _ in self._waiting]:
            try:
                results = await self._call(msgpack.encode(steps))
            except Exception as error:
                results = [error] * len(steps)
            sent, self._waiting = self._waiting[: len(steps)], self._waiting[len(steps) :]
            for (_, reply), result in zip(sent, results, strict=True):
                if not reply.done():
                    (reply.set_exception if isinstance(result, Exception) else reply.set_result)(result)
        self._sender = None

    async def _call(self, steps: bytes) -> list[Any]:
        known, number = self._written, next(self._numbers)
        try:
            replies, found, self._written = await self._script([self._prefix], [self._worker, number, steps, known])
        except RedisError as error:
            if str(error).startswith("LOST"):
                raise DamageError(LOST) from error
            raise WriteError(f"could not write the frontier in Redis: {error}") from error
        if found < known:
            logger.warning("Redis has lost its last changes, so some pages are fetched again")
        return list(replies)
