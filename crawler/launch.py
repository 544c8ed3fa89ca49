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

from invindex import BusyError
from pipelines.folder import DataFolder
from pipelines.terminal import say

SETTLED = 60.0  # seconds; a crawl that fails sooner will not be helped by a restart
RESTART = 30.0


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
    if DataFolder(data).locked():
        raise BusyError(f"the data folder {data} is in use by another crawl or command")
    ending = threading.Event()
    rope, our_end = os.pipe()  # the crawl stops when our end closes, however that comes about

    def supervise() -> None:
        again: dict[str, str] = {}
        while True:
            began = time.monotonic()
            command = [sys.executable, "-P", "-m", "crawler.launch", json.dumps({**arguments, **again})]
            status = subprocess.call(command, stdin=rope)
            if not status or ending.is_set():
                return None
            if status > 0 and not again and time.monotonic() - began < SETTLED:
                return fail()
            pause = RESTART if again else 1
            say(f"the crawl ended with status {status}; it starts again in {pause:g} s")
            if ending.wait(pause):
                return None
            again = {"refresh": "none" if arguments.get("refresh") == "none" else "due"}

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        ending.set()
        os.close(our_end)
        supervisor.join()


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(launch(json.loads(sys.argv[1]), until_input_ends=True))
