"""The Scrapy project that `firkin init` makes of a folder. The settings of a crawl are in `crawler.defaults`."""

from pathlib import Path

from scrapy.utils.conf import closest_scrapy_cfg

from crawler.defaults import SAFE


def _own_spiders() -> list[str]:
    """Modules beside scrapy.cfg, or in `spiders` there, that extend the web spider. No other script is imported."""
    if not (config := closest_scrapy_cfg()):
        return []
    folder = Path(config).parent
    files = sorted([*folder.glob("*.py"), *folder.glob("spiders/*.py")])
    names = (file.relative_to(folder).with_suffix("").parts for file in files if b"WebSpider" in file.read_bytes())
    return [".".join(parts) for parts in names if all(map(str.isidentifier, parts))]


BOT_NAME = "firkinbot"
SPIDER_MODULES = ["crawler.spiders.web", *_own_spiders()]
SPIDER_LOADER_WARN_ONLY = True
ASYNCIO_EVENT_LOOP = "uvloop.Loop"
LOG_LEVEL = "WARNING"  # a crawl prints its own progress and summary
DOWNLOAD_HANDLERS = dict.fromkeys(["file", "data", "s3", "ftp"])
globals().update(SAFE)  # for a plain Scrapy spider in this folder too, as are these limits
DOWNLOAD_MAXSIZE, DOWNLOAD_TIMEOUT = 20 << 20, 30
