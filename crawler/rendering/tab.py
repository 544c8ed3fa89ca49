"""One page in the browser: its requests are answered, until it has settled.

Requests are taken from the DevTools protocol. Playwright's own routing lets a redirect past, and waives CORS.
"""

import asyncio
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from playwright import async_api as playwright
from scrapy import Request
from scrapy.http import Response

from crawler.handler import Failed
from crawler.rendering.resources import Resources
from pipelines.extract.html.shells import has_little_text
from pipelines.items.urls import origin

QUIET = 0.25  # seconds between two looks at a page that asks for nothing
PATIENCE = 3.0  # seconds without a request, after which a page is taken as it is, though empty or restless
ANSWER = 5.0  # seconds in which a page must give up its document once its time is over
MOST_LOADS = 3  # of a page that reloads itself
SNAPSHOT = Path(__file__).with_name("snapshot.js").read_text()
FETCHED = ("Script", "XHR", "Fetch", "Preflight", "Other")  # the last is a worker's script, or the page's icon
CRAWLERS_OWN = ("accept-encoding", "cookie", "user-agent")
# No pop-ups, forms, downloads or alerts. A frame is a link to a page of its own.
POLICY = "sandbox allow-scripts allow-same-origin; frame-src 'none'; object-src 'none'"


class Tab:
    def __init__(self, page: playwright.Page, shell: Response, resources: Resources) -> None:
        self._page, self._shell, self._resources = page, shell, resources
        self._address = shell.url.partition("#")[0]
        self._requests: set[asyncio.Task[None]] = set()
        self._last_request = time.monotonic()
        self._loaded = False  # until then its scripts may be compiling, and only seem idle
        self._loads, self._leaves_for = 0, ""

    async def render(self, timeout: float, max_bytes: int) -> Response:
        """The finished document, or a redirect if the page goes elsewhere."""
        self._session = await self._page.context.new_cdp_session(self._page)
        self._session.on("Fetch.requestPaused", self._asked)
        for event in ("load", "crash", "close"):
            self._page.on(event, self._loading_ended)
        await self._session.send("Fetch.enable")
        began = time.monotonic()

        def left() -> float:
            return timeout + self._resources.rested - (time.monotonic() - began)

        try:
            await self._page.goto(self._shell.url, wait_until="commit")
            body = await self._settle(left, max_bytes)
        except playwright.Error:
            if not self._leaves_for:
                raise
        except TimeoutError:
            raise Failed("render_failed", f"its scripts were still busy after {timeout:g} s") from None
        finally:
            for request in self._requests:
                request.cancel()
        if self._leaves_for:
            return Response(self._shell.url, 302, {"Location": self._leaves_for})
        return self._shell.replace(body=body)

    async def _settle(self, left: Callable[[], float], max_bytes: int) -> bytes:
        body = b""
        while not self._leaves_for:
            await asyncio.sleep(QUIET)
            if (self._requests or not self._loaded) and left() > 0:
                continue
            looked, before = time.monotonic(), body
            try:
                async with asyncio.timeout(max(left(), ANSWER)):
                    timers = await self._page.evaluate("performance.now() < window.firkinDue")
                    body = await self._snapshot(max_bytes)
            except playwright.Error as error:
                if "navigation" in error.message and left() > 0:  # it is loading itself again
                    continue
                raise
            idle = 0 if self._requests else looked - self._last_request
            settled = idle > QUIET and not timers and body == before and not has_little_text(body)
            if settled or idle > PATIENCE or left() <= 0:
                break
        return body

    async def _snapshot(self, max_bytes: int) -> bytes:
        markup = await self._page.evaluate(SNAPSHOT, [self._address, max_bytes])
        if origin(self._page.url) != origin(self._address):
            raise Failed("render_failed", "it went to an address that is no page")
        if not isinstance(markup, str) or len(body := markup.encode(errors="replace")) > max_bytes:
            raise Failed("too_large", "once rendered")
        return body

    def _loading_ended(self, page: playwright.Page) -> None:
        self._loaded, self._last_request = True, time.monotonic()

    def _asked(self, event: dict[str, Any]) -> None:
        self._requests.add(task := asyncio.create_task(self._answer(event)))
        task.add_done_callback(self._requests.discard)

    async def _answer(self, event: dict[str, Any]) -> None:
        response, which = await self._response(event["resourceType"], event["request"]), event["requestId"]
        with suppress(playwright.Error):  # the page may have lost interest
            if response is None:
                await self._session.send("Fetch.failRequest", {"requestId": which, "errorReason": "Aborted"})
            else:
                await self._session.send("Fetch.fulfillRequest", {"requestId": which, **_fulfilment(response)})
        if response:
            self._last_request = time.monotonic()

    async def _response(self, kind: str, asked: dict[str, Any]) -> Response | None:
        url, method = asked["url"], asked["method"]
        if kind == "Document" and url == self._address:
            self._loads += 1
            shell = self._shell.copy()
            shell.headers.pop("Content-Disposition", None)
            shell.headers.appendlist("Content-Security-Policy", POLICY)
            return shell if self._loads <= MOST_LOADS else None
        if kind == "Document" and method == "GET":
            self._leaves_for = url + asked.get("urlFragment", "")
        if kind == "Stylesheet":  # it changes no text, but some scripts wait for one
            return Response(url, headers={"Content-Type": "text/css", "Access-Control-Allow-Origin": "*"})
        headers = {name: value for name, value in asked["headers"].items() if name.lower() not in CRAWLERS_OWN}
        if kind not in FETCHED or headers.get("Accept", "").startswith(("image/", "text/event-stream")):
            return None
        body = b"".join(b64decode(part.get("bytes", "")) for part in asked.get("postDataEntries", ()))
        request = Request(url, method=method, headers=headers, body=body, meta={"verbatim_url": True})
        return await self._resources.get(request, script=kind == "Script")


def _fulfilment(response: Response) -> dict[str, Any]:
    lines = (name + b": " + value for name, values in response.headers.items() for value in values)
    return {
        "responseCode": response.status,
        "responsePhrase": "-",
        "binaryResponseHeaders": b64encode(b"\0".join(lines)).decode(),
        "body": b64encode(response.body).decode(),
    }
