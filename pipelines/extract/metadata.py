"""What a page says of itself, in meta tags or in HTTP headers: robots rules, dates, language, refreshes."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from pipelines.items.page import Link, Page
from pipelines.items.urls import doc_id, resolve

ROBOT = "firkinbot"
PROMPT_SECONDS = 5  # a page that waits longer before it refreshes is there to be read

_ADDRESSED = re.compile(r"\s*(?!max-|unavailable_after)([a-z*][\w.-]*)(?:/[\w.]+)?\s*:(.*)")
_LINK_HEADER = re.compile(r"<([^<>]*)>([^<]*)")
_REL_CANONICAL = re.compile(r""";\s*rel\s*=\s*(?:"[^"]*)?\bcanonical\b""", re.IGNORECASE)
_REFRESH = re.compile(r"\s*([\d.]+)\s*[;,\s]\s*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.*))", re.IGNORECASE | re.DOTALL)
_LANGUAGE = re.compile(r"\s*([a-z]{2,3})(?:[-_][a-z0-9_-]*)?\s*", re.IGNORECASE)


def apply_headers(page: Page, headers: Mapping[str, str]) -> None:
    """Robots rules add up. For the rest, the page's own word comes first."""
    for line in headers.get("x-robots-tag", "").lower().splitlines():
        ours = True
        for rule in line.split(","):
            if addressed := _ADDRESSED.match(rule):  # a robot's name holds to the end of its line
                ours, rule = addressed[1] in (ROBOT, "robots", "*"), addressed[2]
            if ours:
                apply_robots(page, rule)
    for href, parameters in _LINK_HEADER.findall(headers.get("link", "")):
        if not page.canonical and _REL_CANONICAL.search(parameters):
            page.canonical = resolve(href, page.url) or ""
    if "refresh" in headers:
        apply_refresh(page, headers["refresh"], page.url)
    page.lang = page.lang or language(headers.get("content-language", ""))
    if page.date is None:
        page.date = timestamp(headers.get("last-modified", ""))
        page.date_from_server = page.date is not None


def apply_robots(page: Page, rules: str) -> None:
    words = set(re.split(r"[\s,;]+", re.sub(r"\s*:\s*", ":", rules.lower())))
    page.noindex |= bool(words & {"noindex", "none"})
    page.nofollow |= bool(words & {"nofollow", "none"})
    page.nosnippet |= bool(words & {"nosnippet", "max-snippet:0"})
    page.noarchive |= bool(words & {"noarchive", "nocache"})


def apply_refresh(page: Page, content: str, base: str, *, redirects: bool = True) -> None:
    """The target of a refresh is a link. If it comes promptly, the page is no more than a redirect."""
    if not (match := _REFRESH.match(content)) or not (href := match[2] or match[3] or match[4]):
        return
    if (url := resolve(href, base)) and (number := doc_id(url)) != doc_id(page.url):
        page.links.append(Link(url, number))
        if redirects and float(match[1].partition(".")[0] or 0) <= PROMPT_SECONDS:
            page.refresh = page.refresh or url


def language(tag: str) -> str:
    """The language of a tag, without its region: "pt" for "pt-BR"."""
    return match[1].lower() if (match := _LANGUAGE.fullmatch(tag)) else ""


def timestamp(text: str) -> int | None:
    """Seconds since 1970 for a date that cannot be misread. With no zone, it is in UTC."""
    if not text:
        return None
    if partial := re.fullmatch(r"(\d{4})(-\d\d)?", text := text.strip()):
        text = f"{partial[1]}{partial[2] or '-01'}-01"
    for parse in (datetime.fromisoformat, parsedate_to_datetime, _spelt_out):
        with suppress(ValueError, OverflowError):
            moment = parse(text)
            return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    return None


def _spelt_out(text: str) -> datetime:
    for form in ("%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%a, %d %b %Y"):
        with suppress(ValueError):
            return datetime.strptime(text, form)
    raise ValueError(text)
