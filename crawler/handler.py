"""Scrapy's download handler for http and https.

Scrapy's own cannot judge an address before it connects, or trust a private CA, and its DNS cache never expires.
"""

import asyncio
import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import aiohttp
from aiohttp.abc import AbstractResolver
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers, Response
from yarl import URL

from crawler.network.network import Network
from pipelines.items.urls import hostname

DNS_SECONDS = 300
SMALL = 64 * 1024  # an unwanted body up to this size is cheaper to read than a new connection


class Failed(IgnoreRequest):
    """A download that gave no response, by the name of its outcome."""

    def __init__(self, outcome: str, detail: str = "") -> None:
        super().__init__(f"{outcome}: {detail}")
        self.outcome, self.detail = outcome, detail


class HttpHandler:
    """In a request's meta, `accept` judges the Content-Type, and `keep_bytes` cuts a body short instead of failing."""

    lazy = False
    resolver: Callable[[], AbstractResolver] = aiohttp.ThreadedResolver

    def __init__(self, network: Network, timeout: float, max_bytes: int) -> None:
        self._network, self._timeout, self._max_bytes = network, timeout, max_bytes
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        network = crawler.spider.run.network  # type: ignore[union-attr]
        return cls(network, crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    async def download_request(self, request: Request) -> Response:
        began, answer = time.monotonic(), None
        try:
            async with asyncio.timeout(self._timeout), await self._ask(request) as answer:
                body = await self._read(answer, request.meta)
        except TimeoutError:
            detail = f"{'not complete' if answer else 'no answer'} after {self._timeout:g} s"
            raise Failed("too_slow" if answer else "unreachable", detail) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Failed("unreachable", _describe(error)) from None
        finally:
            request.meta["download_latency"] = time.monotonic() - began
        return Response(request.url, answer.status, Headers(answer.raw_headers), body)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _ask(self, request: Request) -> aiohttp.ClientResponse:
        url, network = request.url, self._network
        proxy, named = request.meta.get("proxy") or network.proxy(url), network.named(url)
        if proxy and not named:
            await self._judge_name(hostname(url))
        headers = {name.decode(): b", ".join(values).decode("latin-1") for name, values in request.headers.items()}
        return await self._session(guarded=not (named or proxy)).get(
            URL(url, encoded=True),
            headers={"User-Agent": network.user_agent, **headers, **network.headers(url)},
            proxy=proxy,
            allow_redirects=False,
            ssl=network.tls if url.startswith("https") or (proxy or "").startswith("https") else True,
        )

    async def _read(self, answer: aiohttp.ClientResponse, meta: dict[str, Any]) -> bytes:
        size, kind = answer.content_length, answer.headers.get("Content-Type", "")
        if not 200 <= answer.status < 300:
            if size is not None and size <= SMALL:
                with suppress(aiohttp.ClientError, TimeoutError):
                    await asyncio.wait_for(answer.read(), 1)
            return b""
        if "accept" in meta and not meta["accept"](kind):
            raise Failed("unsupported", ascii(kind[:100]).strip("'") or "by its name")
        keep, body = meta.get("keep_bytes"), bytearray()
        while (keep or max(size or 0, len(body)) <= self._max_bytes) and (chunk := await answer.content.readany()):
            body += chunk
            if keep and len(body) >= keep:
                return bytes(body[:keep])
        if not keep and max(size or 0, len(body)) > self._max_bytes:
            raise Failed("too_large", f"over {self._max_bytes:,} bytes")
        return bytes(body)

    def _session(self, guarded: bool) -> aiohttp.ClientSession:
        if guarded not in self._sessions:
            connector = aiohttp.TCPConnector(
                limit=0,
                resolver=type(self).resolver(),
                ttl_dns_cache=DNS_SECONDS,
                keepalive_timeout=4,  # under the 5 s at which many servers hang up
                socket_factory=self._guarded_socket if guarded else None,
            )
            session = self._sessions[guarded] = aiohttp.ClientSession(
                connector=connector,
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,  # Scrapy does that, within the size limit
                timeout=aiohttp.ClientTimeout(),
                max_field_size=SMALL,
                read_bufsize=1 << 20,
            )
            session._retry_connection = False  # only the frontier may ask a host again
        return self._sessions[guarded]

    def _guarded_socket(self, info: tuple[Any, ...]) -> socket.socket:
        """Called with the very address that is about to be connected to, so a changing DNS answer gains nothing."""
        family, kind, protocol, _, address = info
        self._judge(address[0])
        return socket.socket(family, kind, protocol)

    async def _judge_name(self, host: str) -> None:
        """The proxy picks the address. All that can be judged here is what the name means on this side of it."""
        with suppress(OSError):
            for found in await type(self).resolver().resolve(host, 0, socket.AF_UNSPEC):
                self._judge(found["host"])

    def _judge(self, address: str) -> None:
        if not self._network.allows(address):
            raise Failed("private_address", f"{address}; name its host as a seed, or its network in `networks`")


def _describe(error: Exception) -> str:
    """The cause alone: the text of aiohttp's errors may hold a proxy's password."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            reason = getattr(error.certificate_error, "verify_message", "")
            return f"its certificate is not trusted ({reason}); `ca_file` names a private CA"
        case aiohttp.ClientConnectorDNSError():
            return "its host name is not known"
        case aiohttp.ClientSSLError():
            return "TLS failed; if the site is plain http, say http:// in its seed"
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}"
        case OSError() if error.errno and error.errno > 0:
            return "the proxy: " * isinstance(error, aiohttp.ClientProxyConnectionError) + os.strerror(error.errno)
        case aiohttp.ServerDisconnectedError() | aiohttp.ClientPayloadError():
            return "the server hung up"
    return f"the exchange failed ({type(error).__name__})"
