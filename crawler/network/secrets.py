"""Credentials for intranets. They come from the environment and go to one origin each."""

import os
import re
from base64 import b64encode
from collections.abc import Sequence

from crawler.config import CrawlConfig, SiteConfig
from crawler.scope.seeds import Seed
from invindex import InputError
from pipelines.items.urls import hostname, origin, site_of


def expand(text: str, where: str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{where} needs the environment variable {match[1]}, which is not set")
        return os.environ[match[1]]

    return re.sub(r"\$\{(\w+)\}", value, text)


def credentials(config: CrawlConfig, seeds: Sequence[Seed]) -> dict[str, dict[str, str]]:
    """Headers by origin. A site that is named without a scheme means https, and any seed's origin on it."""
    found: dict[str, dict[str, str]] = {}
    for name, site in sorted(config.sites.items(), key=lambda pair: len(pair[0])):
        if headers := _headers(site, f'[crawl.sites."{name}"]'):
            seeded = {origin(seed.url) for seed in seeds if name in (site_of(seed.url), hostname(seed.url))}
            found |= dict.fromkeys({name} if "://" in name else {f"https://{name}", *seeded}, headers)
    return found


def _headers(site: SiteConfig, where: str) -> dict[str, str]:
    headers = {name: expand(value.get_secret_value(), where).strip() for name, value in site.headers.items()}
    if site.cookies:
        pairs = (f"{name}={expand(value.get_secret_value(), where).strip()}" for name, value in site.cookies.items())
        headers["Cookie"] = "; ".join(pairs)
    if site.username:
        login = expand(f"{site.username}:{site.password.get_secret_value()}", where)
        headers["Authorization"] = f"Basic {b64encode(login.encode()).decode()}"
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not value.isprintable():
            raise InputError(f"{where}: the header {name!r} holds a character that HTTP does not allow")
    return headers
