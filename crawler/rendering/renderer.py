"""From a shell to the response that stands for it. Only a crawl that meets one imports this."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from crawler.handler import Failed
from crawler.rendering.browser import Browser
from crawler.rendering.resources import Resources, Shared, asks_for_a_pause
from crawler.rendering.tab import Tab
from crawler.run.run import run_of
from crawler.visit.in_flight import FETCH
from pipelines.extract import Unreadable
from pipelines.extract.html.routes import RENDERED
from pipelines.extract.html.shells import has_little_text
from pipelines.items.page import Fetched

HTML = "text/html; charset=utf-8"
FEW_WORDS = 40  # characters


class Renderer:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler, self._run, self._shared = crawler, run_of(crawler), Shared(crawler)
        self._browser = Browser(self._run.setup.config.chromium, self._run.setup.network.user_agent)

    async def render(self, request: Request, shell: Response) -> Response:
        """The page, a redirect, or its server's word to come back later. Raises `Failed`."""
        config, resources = self._run.setup.config, Resources(self._shared, request)
        limits = config.timeout, int(config.max_page_mb * (1 << 20))
        page = await self._browser.use(lambda tab: Tab(tab, shell, resources).render(*limits))
        self._crawler.stats.inc_value("firkin/rendered")
        if page.status != 200:
            return page
        if (fault := resources.fault) and asks_for_a_pause(fault):
            return fault.replace(url=shell.url, request=None)
        if has_little_text(page.body):
            empty = await self._is_empty(page, bool(resources.missed))
            if fault and (empty or request.meta[FETCH].lease.entry.kept):  # or "Could not load" would replace the text
                return fault.replace(url=shell.url, request=None)
            if empty:
                raise Failed("render_failed", "it stays empty" + f"; {resources.missed}" * bool(resources.missed))
        for name in ("ETag", "Last-Modified", "Content-Length"):  # the shell's say nothing of the text
            page.headers.pop(name, None)
        page.headers.update({"Content-Type": HTML, RENDERED: "1"})
        return page.replace(encoding="utf-8")

    async def close(self) -> None:
        await self._browser.close()

    async def _is_empty(self, response: Response, incomplete: bool) -> bool:
        try:
            page = await self._run.parser.parse(
                Fetched(response.url, response.body, {"content-type": HTML, RENDERED: "1"})
            )
        except Unreadable:
            return False
        return page.shell and (incomplete or len(page.text) < FEW_WORDS)
