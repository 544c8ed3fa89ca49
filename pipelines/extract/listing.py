"""Sitemaps (sitemaps.org) and RSS and Atom feeds, known by their bytes because servers mislabel them.

Many are not well-formed XML, so whatever can be recovered is taken. Entities that a file declares are never expanded,
which leaves an entity bomb nothing to work with.
"""

import html
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

from pipelines.extract.base import Extractor, decode, tidy
from pipelines.extract.codings import GZIP, undo, unpack
from pipelines.extract.config import ExtractConfig
from pipelines.extract.links import Links
from pipelines.items.dates import real_date
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import resolve_file

Element: TypeAlias = Any  # lxml's

_HEAD = 8192
# What may come before the root, a script's warnings included.
_PROLOG = (
    r"(?:\s|\ufeff|<\?[^>]*>|<!--.*?-->|<!doctype[^>\[]*(?:\[.*?\]\s*)?>"
    r"|<br ?/?>|(?:<b>|PHP )?(?:Warning|Notice|Deprecated)(?:</b>)?:[^\n]*)*+"
)
_ROOT = re.compile(rf"{_PROLOG}(?=<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|rdf)[\s>])", re.DOTALL | re.IGNORECASE)
_URLS = re.compile(rb"(?:\s*+https?://\S++[ \t]*+(?:[\r\n]|\Z))++\s*", re.IGNORECASE)
_FRAGILE = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|&(?:#?\w+;)?", re.DOTALL)
_FEED = re.compile(r"<(?:\w+:)?(?:rss|feed|rdf)", re.IGNORECASE)
_FEED_ENTRY = re.compile(r"(?=<(?:item|(?:\w+:)?entry)[\s>])", re.IGNORECASE)
_SITEMAP_ENTRY = re.compile(r"(?=<(?:\w+:)?(?:url|sitemap)[\s>])", re.IGNORECASE)
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_PUBLISHED = ("pubdate", "published", "issued", "date")
_MODIFIED = ("lastmod", "updated", "modified", *_PUBLISHED)


class Listing(Extractor):
    types = ("application/rss+xml", "application/atom+xml")

    def recognises(self, body: bytes) -> bool:
        if body.startswith(GZIP):
            body = unpack(body, "gzip", _HEAD)
            body = body if len(body) < _HEAD else body.rpartition(b"\n")[0] or body  # whole lines only
        return bool(_ROOT.match(_as_utf8(body[:_HEAD]).decode(errors="ignore")) or _URLS.fullmatch(_as_utf8(body)))

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        body = undo(fetched.body, "gzip", options.max_unpacked_mb << 20)
        text = decode(Fetched(fetched.url, body, fetched.headers))
        links = Links(fetched.url, options.max_links)
        if prolog := _ROOT.match(text):
            for entry, base in _entries(text[prolog.end() :], fetched.url):
                _add(entry, base, links)
        else:
            for href in text.split():
                if href.lower().startswith(("http://", "https://")):
                    links.add(href)
        return Page(url=fetched.url, links=links.found, links_cut=links.cut, listing=True, filetype="xml")


def _as_utf8(body: bytes) -> bytes:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "ignore").encode()
    return body.lstrip().removeprefix(b"\xef\xbb\xbf")


def _entries(text: str, url: str) -> Iterator[tuple[Element, str]]:
    """Each with its base URL. They are parsed one by one, so that a fault costs one entry and no tree is large."""
    from lxml import etree  # most crawls never need it

    parser, text = etree.XMLParser(recover=True, resolve_entities=False), _FRAGILE.sub(_plain, text)
    start = _FEED_ENTRY if _FEED.match(text) else _SITEMAP_ENTRY
    for number, piece in enumerate(start.split(text)):
        if (element := etree.fromstring(piece.encode(errors="replace"), parser)) is not None:
            if not number:  # what comes before the first entry
                url = _base(element, url)
            yield element, url


def _plain(match: re.Match[str]) -> str:
    """Recovery would drop a URL's bare "&" with the name after it, and named references after any fault."""
    text = "" if match[0].startswith("<!--") else html.unescape(match[0]) if match[1] is None else match[1]
    return text.replace("&", "&#38;").replace("<", "&#60;").replace('"', "&#34;").replace("'", "&#39;")


def _add(entry: Element, base: str, links: Links) -> None:
    said = {_name(child): child.text or "" for child in reversed(entry)}
    modified, published = (
        next(filter(None, (real_date(said[name]) for name in names if name in said)), None)
        for names in (_MODIFIED, _PUBLISHED)
    )
    title, listing = tidy(said.get("title", "")), _name(entry) in ("sitemap", "sitemapindex")
    for element in _locations(entry):
        if href := resolve_file(_href(element), _base(element, base if element is entry else _base(entry, base))):
            links.add(href, title, listing=listing, modified=modified, published=published)


def _locations(entry: Element) -> list[Element]:
    """A sitemap's entry may have several, or its URL as its own text. A feed's has one, or else a permalink."""
    own = [child for child in entry if _space(child) == _space(entry) and _href(child)]
    if _name(entry) not in ("item", "entry"):
        return [child for child in own if _name(child) == "loc"] or ([entry] if "/" in _href(entry) else [])
    links = [child for child in [*own, *entry] if _name(child) == "link" and _href(child)]
    links = [link for link in links if link.get("rel", "alternate") == "alternate"]
    ids = [child for child in own if _name(child) == "guid" and child.get("isPermaLink") != "false"]
    return [*links, *(each for each in ids if "://" in _href(each))][:1]


def _href(element: Element) -> str:
    return str(element.get("href") or element.text or "").strip()


def _base(element: Element, outer: str) -> str:
    href = element.get(_XML_BASE)
    return (href and resolve_file(href, outer)) or outer


def _name(element: Element) -> str:
    """Without its namespace, or a prefix that was never declared."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2].lower()


def _space(element: Element) -> str:
    return str(element.tag)[: -len(_name(element))]
