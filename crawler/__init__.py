"""What to fetch next, and fetching it politely."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crawler.addon import FirkinAddon
    from crawler.spiders.web import WebSpider
    from pipelines.items.page import Link, Page

__all__ = ["FirkinAddon", "Link", "Page", "WebSpider"]

# Loaded on first use: Scrapy takes a second to import, and most commands do without it.
_HOMES = {"FirkinAddon": "crawler.addon", "WebSpider": "crawler.spiders.web"}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES.get(name, "pipelines.items.page")), name)
