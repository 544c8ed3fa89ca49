"""Credentials for intranets. They come from the environment and go to one origin each."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import quote

from pydantic import SecretStr

from crawler.config import CrawlConfig, SiteConfig
from crawler.scope.seeds import Seed
from invindex import InputError
from pipelines.items.urls import hostname, origin, resolve, site_of
from pipelines.support.textfile import readable


@dataclass(frozen=True)
class Login:
    url: str
    fields: Mapping[str, str] = field(repr=False)


@dataclass(frozen=True, repr=False)
class Credentials:
    """What one origin is given."""

    username: str = ""
    password: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)  # for HTTP, with those two and any cookies among them
    login: Login | None = None


def expand(text: str, where: str, escape: Callable[[str], str] = str) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise InputError(f"{where} needs the environment variable {match[1]}, which is not set")
        if not readable(os.environ[match[1]]):
            raise InputError(f"{where}: the environment variable {match[1]} is not UTF-8")
        return escape(os.environ[match[1]])

    return re.sub(r"\$\{(\w+)\}", value, text)


def expand_url(text: str, where: str) -> str:
    """A variable before the @ is a user name or a password as it is typed."""
    user, at, rest = text.rpartition("@")
    return expand(user, where, partial(quote, safe=":")) + at + expand(rest, where)


def credentials(config: CrawlConfig, seeds: Sequence[Seed]) -> dict[str, Credentials]:
    """By origin. A site that is named without a scheme means https, and any seed's origin on it."""
    found: dict[str, Credentials] = {}
    for name, site in sorted(config.sites.items(), key=lambda pair: len(pair[0])):
        if not site.has_credentials:
            continue
        where = f'[crawl.sites."{name}"]'
        seeded = {origin(seed.url) for seed in seeds if name in (site_of(seed.url), hostname(seed.url))}
        roots, given = {name} if "://" in name else {f"https://{name}", *seeded}, _read(site, where)
        found |= dict.fromkeys(roots, given)
        if not site.login:
            continue
        fields = _expand_all(site.login.fields, where)
        for url in {resolve(site.login.url, root) or "" for root in roots if root.startswith("http")} or {""}:
            if name not in (origin(url), site_of(url), hostname(url)):
                raise InputError(f"{where}: the `url` of its `login` must be on that site, as its secrets stay there")
            found[origin(url)] = replace(given, login=Login(url, fields))
    return found


def _read(site: SiteConfig, where: str) -> Credentials:
    headers = {name: value.strip() for name, value in _expand_all(site.headers, where).items()}
    cookies = [headers.pop(name) for name in site.headers if name.lower() == "cookie"]
    if cookies := cookies + [f"{name}={value.strip()}" for name, value in _expand_all(site.cookies, where).items()]:
        headers["Cookie"] = "; ".join(cookies)
    username = password = ""
    if site.username:
        from aiohttp import encode_basic_auth

        username, password = expand(site.username, where), expand(site.password.get_secret_value(), where)
        if ":" in username:
            raise InputError(f"{where}: a username may hold no colon")
        headers["Authorization"] = encode_basic_auth(username, password)
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not value.isprintable():
            raise InputError(f"{where}: the header {name!r} holds a character that HTTP does not allow")
    return Credentials(username, password, headers)


def _expand_all(secrets: Mapping[str, SecretStr], where: str) -> dict[str, str]:
    return {name: expand(value.get_secret_value(), where) for name, value in secrets.items()}
