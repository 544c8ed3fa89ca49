"""What to fetch next, and fetching it politely."""

from typing import TYPE_CHECKING

from crawler.clashes import warn_of_clashes
from invindex.loading import lazy_exports

if TYPE_CHECKING:
    from crawler.addon import FirkinAddon
    from crawler.spiders.web import WebSpider
    from pipelines.items.page import Link, Page
else:
    _find = lazy_exports(
        __name__, {"FirkinAddon": ".addon", "Link": "pipelines", "Page": "pipelines", "WebSpider": ".spiders.web"}
    )

    def __getattr__(name):
        """Scrapy takes a second to import, and most commands do without it."""
        if name in __all__:
            warn_of_clashes()
        return _find(name)


__all__ = ["FirkinAddon", "Link", "Page", "WebSpider"]
