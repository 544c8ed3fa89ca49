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
from scrapy.responsetypes import responsetypes
from yarl import URL

from crawler.network.network import Network
from crawler.run.run import run_of
from crawler.visit.in_flight import FETCH, Fetch
from pipelines.items.urls import hostname

DNS_SECONDS = 300
SMALL = 64 * 1024  # an unwanted body up to this size is cheaper to read than a new connection


class Failed(IgnoreRequest):
    """A download that gave no response, by the name of its outcome."""

    def __init__(self, outcome: str, detail: str = "") -> None:
        super().__init__(f"{outcome}: {detail}")
        self.outcome, self.detail = outcome, detail


class HttpHandler:
    lazy = False
    resolver: Callable[[], AbstractResolver] = aiohttp.ThreadedResolver

    def __init__(self, network: Network, timeout: float, max_bytes: int) -> None:
        self._network, self._timeout, self._max_bytes = network, timeout, max_bytes
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        network = run_of(crawler).setup.network
        return cls(network, crawler.settings.getfloat("DOWNLOAD_TIMEOUT"), crawler.settings.getint("DOWNLOAD_MAXSIZE"))

    async def download_request(self, request: Request) -> Response:
        began, answer, meta = time.monotonic(), None, request.meta
        timeout, fetch = meta.get("download_timeout", self._timeout), meta.get(FETCH)
        try:
            async with asyncio.timeout(timeout), await self._ask(request, fetch) as answer:
                body = await self._read(answer, fetch, meta.get("download_maxsize") or self._max_bytes)
        except TimeoutError:
            detail = f"{'not complete' if answer else 'no answer'} after {timeout:g} s"
            raise Failed("too_slow" if answer else "unreachable", detail) from None
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise Failed("unreachable", _describe(error)) from None
        finally:
            meta["download_latency"] = time.monotonic() - began
        if fetch:
            fetch.answers += 1
            fetch.retry_after = answer.headers.get("Retry-After", "") if answer.status >= 400 else ""
        headers = Headers(answer.raw_headers)
        kind = responsetypes.from_args(headers, request.url, body=body)  # its text is decoded only if it is read
        return kind(request.url, answer.status, headers, body)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _ask(self, request: Request, fetch: Fetch | None) -> aiohttp.ClientResponse:
        url, network = request.url, self._network
        proxy, named = request.meta.get("proxy") or network.proxy(url), network.named(url)
        if proxy and not named:
            await self._judge_name(hostname(url))
        headers = {name.decode(): b", ".join(values).decode("latin-1") for name, values in request.headers.items()}
        tunnel = headers.pop("Proxy-Authorization", None) if url.startswith("https") else None  # not for the site
        given = network.headers(url)
        if "Cookie" in given and "Cookie" in headers:
            given = {**given, "Cookie": f"{headers['Cookie']}; {given['Cookie']}"}
        return await self._session(guarded=not (named or proxy)).request(
            request.method,
            URL(url, encoded=True),
            data=request.body or None,
            headers={"User-Agent": network.user_agent, **headers, **(fetch.validators if fetch else {}), **given},
            skip_auto_headers=["Content-Type"] if request.body else None,
            proxy=proxy,
            proxy_headers={"Proxy-Authorization": tunnel} if tunnel else None,
            allow_redirects=False,
            ssl=network.tls if url.startswith("https") or (proxy or "").startswith("https") else True,
        )

    async def _read(self, answer: aiohttp.ClientResponse, fetch: Fetch | None, most: int) -> bytes:
        size, kind = 0 if answer.method == "HEAD" else answer.content_length, answer.headers.get("Content-Type", "")
        if fetch and not fetch.own and not 200 <= answer.status < 300:
            if size is not None and size <= SMALL:
                with suppress(aiohttp.ClientError, TimeoutError):
                    return await asyncio.wait_for(answer.read(), 1)
            return b""
        if fetch and fetch.accept and not fetch.accept(kind):
            raise Failed("unsupported", ascii(kind[:100]).strip("'") or "by its name")
        keep, body = fetch.keep_bytes if fetch else None, bytearray()
        while (keep or max(size or 0, len(body)) <= most) and (chunk := await answer.content.readany()):
            body += chunk
            if keep and len(body) >= keep:
                return bytes(body[:keep])
        if not keep and max(size or 0, len(body)) > most:
            raise Failed("too_large", f"over {most:,} bytes")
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
