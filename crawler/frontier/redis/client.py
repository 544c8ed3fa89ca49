"""A Redis client that waits out a restart. It takes scrapy-redis's settings: REDIS_URL, REDIS_PARAMS and the rest.

A command whose answer was lost is sent again, so whatever runs through this client must be safe to repeat.
"""

import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

import redis
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import ConstantBackoff
from scrapy.settings import BaseSettings
from scrapy_redis.connection import get_redis_from_settings

from invindex import InputError

T = TypeVar("T")

logger = logging.getLogger(__name__)

RETRY_SECONDS = 0.25
FIRST_CONTACT_SECONDS = 5


def connect(settings: BaseSettings | str) -> Redis:
    """A client for Scrapy's settings, or for a URL. Redis must answer now; later it is waited for."""
    if isinstance(settings, str):
        settings = BaseSettings({"REDIS_URL": settings})
    _check(settings)
    client: Redis = _client(settings, redis_cls=Redis, retry=_Patience(), max_connections=10_000)
    return client


def _client(settings: BaseSettings, **parameters: object) -> Any:
    own = BaseSettings({name: settings[name] for name in settings if str(name).startswith("REDIS_")})
    own["REDIS_DECODE_RESPONSES"] = False
    own["REDIS_PARAMS"] = {**settings.getdict("REDIS_PARAMS"), "decode_responses": False, **parameters}
    return get_redis_from_settings(own)


def _check(settings: BaseSettings) -> None:
    seconds = FIRST_CONTACT_SECONDS
    try:
        with _client(settings, redis_cls=redis.Redis, socket_timeout=seconds, socket_connect_timeout=seconds) as probe:
            probe.ping()
    except redis.BusyLoadingError:
        pass
    except (ValueError, TypeError):  # their messages may quote the password
        raise InputError("REDIS_URL or REDIS_PARAMS is not valid; write redis://[:password@]host:port/number") from None
    except redis.AuthenticationError:
        raise InputError("Redis refused the user name or password in REDIS_URL") from None
    except (redis.RedisError, OSError) as error:
        raise InputError(f"could not use the Redis at REDIS_URL: {error}") from None


class _Patience(Retry):
    """Tries for ever, and says once when Redis goes and once when it is back."""

    def __init__(self) -> None:
        super().__init__(ConstantBackoff(RETRY_SECONDS), retries=-1)
        self._away = False

    def __deepcopy__(self, memo: object) -> "_Patience":
        return self  # each connection takes a copy, and all of them see the same outage

    async def call_with_retry(self, do: Callable[[], Awaitable[T]], *arguments: Any, **options: Any) -> T:
        async def attempt() -> T:
            try:
                result = await do()
            except (redis.ConnectionError, redis.TimeoutError, OSError) as error:
                if not self._away:
                    self._away = True
                    logger.warning("Redis is not answering; waiting for it (%s)", error)
                raise
            except redis.ResponseError as error:
                if "BUSY Redis is busy" in str(error):  # with another worker's long script
                    raise redis.BusyLoadingError(str(error)) from error
                raise
            if self._away and result is not None:  # a bare connection gives None, and proves nothing yet
                self._away = False
                logger.warning("Redis is back")
            return result

        return await super().call_with_retry(attempt, *arguments, **options)
