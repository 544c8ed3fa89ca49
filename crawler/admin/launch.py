"""Starting `scrapy crawl web` from Python: in this process, or beside a server."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pipelines.repository.folder import SUPERVISED, WANTED, DataFolder
from pipelines.support.child import Child, Parent
from pipelines.support.terminal import say

SETTLED = 60.0  # seconds; a crawl that fails sooner will not be helped by a restart
RESTART = 10.0


def launch(parent: Parent | None, arguments: Mapping[str, Any]) -> int:
    """Crawl until done, interrupted or left by its parent, and give the exit status."""
    import asyncio

    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.settings import Settings

    from crawler.spiders.web import WebSpider

    settings = Settings()
    settings.setmodule("crawler.settings")
    settings["SPIDER_MODULES"] = []
    process = AsyncCrawlerProcess(settings)
    process.crawl(WebSpider, **arguments)
    loop = asyncio.get_event_loop()

    async def stop() -> None:
        while process.crawlers:  # one that is still starting would not hear
            await asyncio.sleep(0.05)
            if any(crawler.crawling and crawler.engine.running for crawler in process.crawlers):
                await process.stop()

    if parent:
        parent.on_hang_up = lambda: asyncio.run_coroutine_threadsafe(stop(), loop)
    process.start()
    return int(process.bootstrap_failed)


@contextmanager
def crawling_beside(data: Path, arguments: Mapping[str, Any], fail: Callable[[], None]) -> Iterator[None]:
    """Keep a crawl going in a process of its own for as long as the block runs, or this process lives."""
    folder, ending = DataFolder(data), threading.Event()
    folder.lock().close()

    def crawl(arguments: Mapping[str, Any]) -> int | None:
        """Its exit status, or None if it was stopped to lend the data folder."""
        child, wanted = Child(launch, arguments, foreground=True), False
        while child.poll() is None and not ending.wait(0.1) and not (wanted := folder.locked(WANTED)):
            pass
        status = child.hang_up()
        return None if wanted else status

    def supervise() -> None:
        began, status = time.monotonic(), crawl(arguments)
        if (status or 0) > 0 and time.monotonic() - began < SETTLED and not ending.is_set():
            fail()
            return
        while status != 0 and not ending.is_set():
            if status:
                say(f"the crawl ended with status {status}; it starts again in {RESTART:g} s")
                ending.wait(RESTART)
            while folder.locked(WANTED) and not ending.wait(0.1):
                pass
            if not ending.is_set():
                status = crawl({**arguments, "refresh": "none" if arguments.get("refresh") == "none" else "due"})

    with folder.lock(SUPERVISED):
        (supervisor := threading.Thread(target=supervise, daemon=True)).start()
        try:
            yield
        finally:
            ending.set()
            supervisor.join()
