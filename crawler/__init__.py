"""What to fetch next, and fetching it politely."""

from typing import TYPE_CHECKING

from invindex.loading import lazy_exports

if TYPE_CHECKING:
    from crawler.addon import FirkinAddon
    from crawler.spiders.web import WebSpider
    from pipelines.items.page import Link, Page
else:  # Scrapy takes a second to import, and most commands do without it
    __getattr__ = lazy_exports(
        __name__, {"FirkinAddon": ".addon", "Link": "pipelines", "Page": "pipelines", "WebSpider": ".spiders.web"}
    )

__all__ = ["FirkinAddon", "Link", "Page", "WebSpider"]
