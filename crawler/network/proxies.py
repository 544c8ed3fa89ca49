"""Which proxy a URL goes through: that of the `proxy` setting, or of the variables that curl reads."""

import logging
from functools import lru_cache
from urllib.parse import urlsplit
from urllib.request import getproxies_environment, proxy_bypass

from crawler.network.secrets import expand_url
from invindex import InputError
from pipelines.items.urls import origin, site_of

logger = logging.getLogger(__name__)


class Proxies:
    def __init__(self, setting: str) -> None:
        if (proxy := expand_url(setting, "proxy")) and not is_proxy(proxy):
            raise InputError("proxy must look like http://HOST:PORT")
        self._by_scheme = {"all": proxy} if proxy else getproxies_environment()
        if "all" in self._by_scheme and not is_proxy(self._by_scheme["all"]):  # often SOCKS, and meant for others
            logger.warning("all_proxy is not used: only a proxy like http://HOST:PORT can be")
            del self._by_scheme["all"]
        self._choose_once = lru_cache(10_000)(self._choose)

    def of(self, url: str) -> str | None:
        return self._choose_once(origin(url)) if self._by_scheme else None

    def _choose(self, root: str) -> str | None:
        from requests.utils import select_proxy, should_bypass_proxies

        # One of the two knows networks such as 10.0.0.0/8, and the other an address with a port.
        if should_bypass_proxies(root, None) or proxy_bypass(site_of(root)):
            return None
        return _with_scheme(proxy) if (proxy := select_proxy(root, self._by_scheme)) else None


def is_proxy(text: str) -> bool:
    try:
        parts = urlsplit(_with_scheme(text))
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _with_scheme(proxy: str) -> str:
    return proxy if "://" in proxy else f"http://{proxy}"
