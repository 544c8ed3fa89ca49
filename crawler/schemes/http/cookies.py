"""The cookies that sites set. Each origin has a jar of its own, so no cookie can name its way to another."""

import urllib.request
import warnings
from http.client import HTTPResponse
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import cast

from scrapy.http import Response
from scrapy.http.cookies import WrappedResponse

from pipelines.items.urls import origin

JARS = 2000
MAX_BYTES = 7000  # in a jar; most servers refuse every request whose header is over 8 kB


class _AnyDomain(DefaultCookiePolicy):
    """Here a cookie's Domain means nothing, and the usual rules would refuse an intranet's, which has no dot."""

    def _accept(self, *_: object) -> bool:
        return True

    set_ok_domain = return_ok_domain = domain_return_ok = _accept  # type: ignore[assignment]


class Cookies:
    def __init__(self) -> None:
        self._jars: dict[str, CookieJar] = {}

    def header(self, url: str) -> str:
        if not self._jars or (jar := self._jars.pop(root := origin(url), None)) is None:
            return ""
        self._jars[root] = jar  # the last to be dropped now
        jar.add_cookie_header(request := urllib.request.Request(url))
        return request.get_header("Cookie", "")

    def keep(self, response: Response) -> None:
        if not (fresh := response.headers.getlist("Set-Cookie")):
            return
        jar = self._jars.setdefault(origin(response.url), CookieJar(_AnyDomain()))
        with warnings.catch_warnings(action="ignore"):  # it prints a traceback for some malformed cookies
            jar.extract_cookies(cast(HTTPResponse, WrappedResponse(response)), urllib.request.Request(response.url))
        room = max(MAX_BYTES, sum(map(len, fresh)))
        for cookie in reversed(list(jar)):  # the oldest go
            if (room := room - len(f"{cookie.name}={cookie.value}; ")) < 0:
                jar.clear(cookie.domain, cookie.path, cookie.name)
        if len(self._jars) > JARS:
            del self._jars[next(iter(self._jars))]

    def forget(self, url: str) -> None:
        self._jars.pop(origin(url), None)


def merge(*headers: str) -> str:
    """Cookie headers as one. Of cookies with the same name, those of the last header count."""
    pairs: list[str] = []
    for new in (header.split("; ") for header in headers if header):
        names = {pair.partition("=")[0] for pair in new}
        pairs = [pair for pair in pairs if pair.partition("=")[0] not in names] + new
    return "; ".join(pairs)
