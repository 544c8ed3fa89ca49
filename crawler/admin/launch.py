"""Starting `scrapy crawl web` from Python: in this process, or beside a server."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipelines.repository.folder import SUPERVISED, WANTED, DataFolder
from pipelines.support.terminal import say

SETTLED = 60.0  # seconds; a crawl that fails sooner will not be helped by a restart
RESTART = 10.0


def launch(arguments: Mapping[str, Any], until_input_ends: bool = False) -> int:
    """Crawl until done or interrupted, and give the exit status."""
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

    def watch_input() -> None:
        os.read(0, 1)
        asyncio.run_coroutine_threadsafe(stop(), loop)

    if until_input_ends:
        threading.Thread(target=watch_input, daemon=True).start()
    process.start()
    return int(process.bootstrap_failed)


@contextmanager
def crawling_beside(data: Path, arguments: Mapping[str, Any], fail: Callable[[], None]) -> Iterator[None]:
    """Keep a crawl going in a process of its own for as long as the block runs, or this process lives."""
    folder, ending = DataFolder(data), threading.Event()
    folder.lock().close()

    def crawl(arguments: Mapping[str, Any]) -> int | None:
        """Its exit status, or None if it was stopped to lend the data folder."""
        command = [sys.executable, "-P", "-m", "crawler.admin.launch", json.dumps(arguments)]
        # It stops when its input closes, however that comes about.
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            while process.poll() is None and not ending.wait(0.1):
                if folder.locked(WANTED):
                    return None
        return process.returncode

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


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(launch(json.loads(sys.argv[1]), until_input_ends=True))
