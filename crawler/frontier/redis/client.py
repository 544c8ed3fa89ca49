"""A Redis client that waits out a restart or a failover. It takes scrapy-redis's settings, such as REDIS_URL.

A command whose answer was lost is sent again, so whatever runs through this client must be safe to repeat.
"""

import asyncio
import logging
import math
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import parse_qsl, urlencode

import redis
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from redis.exceptions import NoPermissionError
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from invindex import BusyError, InputError, WriteError

T = TypeVar("T")

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.25
FIRST_CONTACT_SECONDS = 5
PATIENCE = 900.0  # seconds for which a worker waits for Redis, or for a shard
SHAPING = ("protocol", "decode_responses", "legacy_responses")  # options that would change what replies look like
PASSING = {  # refusals that end by themselves, or when someone mends Redis
    "BUSY Redis is busy": "is busy with a script",
    "read only replica": "is a read-only replica",
    "Link with MASTER is down": "is a replica with no master",
    "MISCONF": "cannot write to its disk",
    "NOREPLICAS": "has too few replicas",
}


class RedisFullError(WriteError):
    """Redis is at its `maxmemory`. It still reads and deletes."""


def connect(settings: BaseSettings | str, patience: float = PATIENCE) -> Redis:
    """A client for Scrapy's settings, or for a URL. Unless its patience is infinite, Redis must answer now."""
    if isinstance(settings, str):
        settings = BaseSettings({"REDIS_URL": settings})
    _check(settings, may_be_down=patience == math.inf)
    client: Redis = _client(settings, redis_cls=Redis, retry=_Patience(patience), max_connections=10_000)
    return client


async def warn_of_eviction(client: Redis) -> None:
    with suppress(InputError):  # this user may not ask
        if (policy := (await client.info("memory")).get("maxmemory_policy", "noeviction")) != "noeviction":
            logger.warning(
                "When it is full, Redis will drop URLs and pages: set maxmemory-policy noeviction, not %s", policy
            )


def _client(settings: BaseSettings, **parameters: object) -> Any:
    own = BaseSettings({name: settings[name] for name in settings if str(name).startswith("REDIS_")})
    if own["REDIS_URL"]:
        address, _, query = own["REDIS_URL"].partition("?")
        own["REDIS_URL"] = f"{address}?{urlencode([pair for pair in parse_qsl(query) if pair[0] not in SHAPING])}"
    given = {name: value for name, value in settings.getdict("REDIS_PARAMS").items() if name not in SHAPING}
    own["REDIS_DECODE_RESPONSES"], own["REDIS_PARAMS"] = False, given | parameters
    return get_redis_from_settings(own)


def _check(settings: BaseSettings, may_be_down: bool) -> None:
    timeouts = dict.fromkeys(["socket_timeout", "socket_connect_timeout"], FIRST_CONTACT_SECONDS)
    try:
        with _client(settings, redis_cls=redis.Redis, **timeouts) as probe:
            probe.ping()
    except redis.BusyLoadingError:
        pass
    except (ValueError, TypeError):  # their messages may quote the password
        raise InputError("REDIS_URL or REDIS_PARAMS is not valid; write redis://[:password@]host:port/number") from None
    except redis.AuthenticationError:
        raise InputError("Redis refused the user name or password in REDIS_URL") from None
    except (redis.RedisError, OSError) as error:
        if not (may_be_down and _outage(error)):
            raise InputError(f"could not use the Redis at REDIS_URL: {error}") from None


def _outage(error: Exception) -> str | None:
    """How Redis is, if this error is worth waiting out."""
    if isinstance(error, redis.ConnectionError | redis.TimeoutError | OSError):
        return "is not answering"
    return next((state for sign, state in PASSING.items() if sign in str(error)), None)


@contextmanager
def _cancellable() -> Iterator[None]:
    """Redis sends a command under `wait_for`, which on Python 3.11 loses a cancellation that comes as the send ends."""
    task = asyncio.current_task()
    assert task
    before = task.cancelling()
    try:
        yield
    finally:
        if task.cancelling() > before and not isinstance(sys.exception(), asyncio.CancelledError):
            raise asyncio.CancelledError


class _Patience(Retry):
    """Every command passes here. It says once when Redis goes and once when it is back, and words other refusals."""

    def __init__(self, seconds: float) -> None:
        super().__init__(ConstantBackoff(RETRY_SECONDS), retries=-1)
        self._seconds = seconds
        self._deadline: float | None = None  # during an outage
        self._failing: set[object] = set()  # commands; a replica answers some and not others

    def __deepcopy__(self, memo: object) -> "_Patience":
        return self  # each connection takes a copy, and all of them see the same outage

    async def call_with_retry(self, do: Callable[[], Awaitable[T]], *arguments: Any, **options: Any) -> T:
        async def attempt() -> T:
            try:
                with _cancellable():
                    return await do()
            except (redis.RedisError, OSError) as error:
                self._judge(error)
                self._failing.add(do)
                raise redis.ConnectionError(error) from error  # so it connects anew: the name may lead elsewhere now

        try:
            result = await super().call_with_retry(attempt, *arguments, **options)
        finally:
            self._failing.discard(do)
        if self._deadline and result is not None and not self._failing:  # a bare connection gives None
            self._deadline = None
            logger.warning("Redis is back")
        return result

    def _judge(self, error: Exception) -> None:
        """Returns if the command is to be tried again."""
        if "'maxmemory'" in str(error):
            raise RedisFullError("Redis is full: raise its maxmemory, and the same command resumes") from error
        if isinstance(error, NoPermissionError) or "WRONGTYPE" in str(error):
            raise InputError(f"Redis refused a command: {str(error).rpartition('caused error: ')[2]}") from error
        if not (state := _outage(error)):
            raise error
        if self._deadline is None:
            self._deadline = time.monotonic() + self._seconds
            logger.warning("Redis %s; waiting for it (%s)", state, str(error).rpartition("caused error: ")[2])
        elif time.monotonic() > self._deadline:
            raise BusyError(f"Redis {state}, even after {self._seconds:g} s of waiting") from error
