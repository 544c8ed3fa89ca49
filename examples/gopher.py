"""A handler for a new scheme, Gopher (RFC 1436). Run `scrapy runspider gopher.py -a seeds=gopher://HOST/`."""

import asyncio
from html import escape
from urllib.parse import quote, unquote_to_bytes, urlsplit

from scrapy.http import Response

from crawler import WebSpider
from crawler.handler import Download, Handler


class GopherHandler(Handler):
    async def fetch(self, download: Download) -> Response:
        url = urlsplit(download.url)
        kind, selector = url.path[1:2] or "1", unquote_to_bytes(url.path[2:])
        if kind not in "01" or any(map(selector.count, b"\r\n")):
            return download.response(404)  # as for /robots.txt
        address, *_ = await self.addresses(download.url)
        reader, writer = await asyncio.open_connection(address, url.port or 70)
        try:
            writer.write(selector + b"\r\n")
            body = await download.read(reader)
        finally:
            writer.close()
        if kind == "0":
            return download.response(200, {"Content-Type": "text/plain"}, body)
        items = (line.split("\t") for line in body.decode(errors="replace").splitlines() if line.startswith(("0", "1")))
        links = (f'<p><a href="/{name[0]}{quote(path)}">{escape(name[1:])}</a>' for name, path, *_ in items)
        return download.response(200, {"Content-Type": "text/html; charset=utf-8"}, "".join(links).encode())


class Gopher(WebSpider):
    name = "gopher"
    custom_settings = {"DOWNLOAD_HANDLERS": {"gopher": GopherHandler}}
