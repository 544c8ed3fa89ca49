"""The Scrapy settings that a `WebSpider` runs with, in any project."""

from collections.abc import Container
from typing import Any

from scrapy.settings import BaseSettings

from crawler.config import CrawlConfig

SAFE = {
    # Both listen on a port and run the code that they are sent.
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "COOKIES_ENABLED": False,
    "DOWNLOAD_MAXSIZE": 20 << 20,
    "DOWNLOAD_WARNSIZE": 0,
    "DOWNLOAD_TIMEOUT": 30,
}

# The frontier alone decides when a host is asked, and what is asked for again.
FRONTIER_DECIDES = {
    "SCHEDULER": "crawler.scheduler.FrontierScheduler",
    "ROBOTSTXT_OBEY": False,  # it lets pages through before robots.txt has arrived
    "DOWNLOAD_DELAY": 0,
    "AUTOTHROTTLE_ENABLED": False,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 4096,
    "RETRY_ENABLED": False,
    "REDIRECT_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "JOBDIR": None,
}

LEAN = {
    "CONCURRENT_ITEMS": 1,  # Scrapy starts this many tasks for every response
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 64 << 20,  # a response counts until its page is committed
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    "DOWNLOADER_STATS": False,
    "HTTPPROXY_ENABLED": False,  # the download handler sees to proxies
}

SETTINGS: dict[str, Any] = SAFE | FRONTIER_DECIDES | LEAN

COMPONENTS: dict[str, dict[str, Any]] = {
    "DOWNLOAD_HANDLERS": {
        **dict.fromkeys(["http", "https"], "crawler.handler.HttpHandler"),
        **dict.fromkeys(["file", "data", "s3", "ftp"]),  # or a link in a page could read a local file
    },
    "ITEM_PIPELINES": {
        "pipelines.stages.ContentSeenPipeline": 800,
        "pipelines.stages.RepositoryPipeline": 810,
        "pipelines.stages.HitlistPipeline": 820,
        "pipelines.stages.BarrelPipeline": 830,
    },
    "DOWNLOADER_MIDDLEWARES": dict.fromkeys(
        f"scrapy.downloadermiddlewares.{name}"
        for name in (
            "offsite.OffsiteMiddleware",
            "httpauth.HttpAuthMiddleware",
            "downloadtimeout.DownloadTimeoutMiddleware",
            "defaultheaders.DefaultHeadersMiddleware",
            "useragent.UserAgentMiddleware",
        )
    ),
    "SPIDER_MIDDLEWARES": dict.fromkeys(
        f"scrapy.spidermiddlewares.{name}"
        for name in (
            "start.StartSpiderMiddleware",
            "httperror.HttpErrorMiddleware",
            "referer.RefererMiddleware",
            "urllength.UrlLengthMiddleware",
            "depth.DepthMiddleware",
            "metacopy.MetaCopyDetectionMiddleware",
        )
    ),
}


def complete(settings: BaseSettings, config: CrawlConfig, spared: Container[object]) -> None:
    """Add the components beside a project's own, and the limits of `[crawl]`. `spared` settings are the spider's."""
    for name, components in COMPONENTS.items():
        settings.set(name, {**components, **settings.getdict(name)}, settings.getpriority(name) or 0)
    limits = {
        "CONCURRENT_REQUESTS": config.connections,
        "DOWNLOAD_TIMEOUT": config.timeout,
        "DOWNLOAD_MAXSIZE": int(config.max_page_mb * (1 << 20)),
    }
    settings.setdict({name: value for name, value in limits.items() if name not in spared}, "spider")
