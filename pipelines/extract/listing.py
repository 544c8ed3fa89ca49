"""Sitemaps (sitemaps.org) and RSS and Atom feeds, known by their bytes because servers mislabel them.

Many are not well-formed XML, so their tags are scanned, not parsed. Entities that a file declares are never
expanded, which leaves an entity bomb nothing to work with.
"""

import html
import re
from collections.abc import Iterator

from pipelines.extract.base import Extractor, decode, tidy
from pipelines.extract.codings import GZIP, undo, unpack
from pipelines.extract.config import ExtractConfig
from pipelines.extract.links import Links
from pipelines.extract.metadata import timestamp
from pipelines.items.page import Fetched, Page

_HEAD = 8192
_ROOT = re.compile(
    rb"(?:\s|<\?[^>]*>|<!--.*?-->|<!doctype[^>\[]*(?:\[.*?\]\s*)?>)*+<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|rdf)[\s>]",
    re.DOTALL | re.IGNORECASE,
)
_URLS = re.compile(rb"(?:\s*+https?://\S++[ \t]*+(?:[\r\n]|\Z))++\s*", re.IGNORECASE)
_TAG = re.compile(r"<!--.*?-->|<(/?)(\w+:|)(\w+)([^<>]*)>((?:[^<]+|<!\[CDATA\[.*?\]\]>)*+)", re.DOTALL)
_ATTRIBUTE = re.compile(r"""([\w:]+)\s*=\s*["']([^"']*)""")
_ESCAPED = re.compile(r"<!\[CDATA\[(.*?)\]\]>|&#?\w+;", re.DOTALL)
_ENTRIES = ("url", "sitemap", "item", "entry")
_DATES = ("lastmod", "updated", "pubdate", "published", "dc:date", "atom:updated")


class Listing(Extractor):
    types = ("application/rss+xml", "application/atom+xml")

    def recognises(self, body: bytes) -> bool:
        if body.startswith(GZIP):
            body = unpack(body, "gzip", _HEAD)
            body = body if len(body) < _HEAD else body.rpartition(b"\n")[0] or body  # whole lines only
        return bool(_ROOT.match(_as_utf8(body[:_HEAD])) or _URLS.fullmatch(_as_utf8(body)))

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        body = undo(fetched.body, "gzip", options.max_unpacked_mb << 20)
        text = decode(Fetched(fetched.url, body, fetched.headers))
        links = Links(fetched.url, options.max_links)
        if text.lstrip().startswith("<"):
            for kind, entry in _entries(text):
                if href := entry.get("loc") or entry.get("link") or entry.get("permalink"):
                    modified = next((timestamp(entry[name]) for name in _DATES if name in entry), None)
                    links.add(href, tidy(entry.get("title", "")), listing=kind == "sitemap", modified=modified)
        else:
            for href in text.split():
                if href.lower().startswith(("http://", "https://")):
                    links.add(href)
        return Page(url=fetched.url, links=links.found, links_cut=links.cut, listing=True, filetype="xml")


def _as_utf8(body: bytes) -> bytes:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "ignore").encode()
    return body.lstrip().removeprefix(b"\xef\xbb\xbf")


def _entries(text: str) -> Iterator[tuple[str, dict[str, str]]]:
    """Each entry's tag, and the first value of each tag in it. Those of other namespaces keep their prefix."""
    kind, namespace, entry = "", "", dict[str, str]()
    for match in _TAG.finditer(text):
        closing, prefix, name, rest, content = match.groups("")
        name = name.lower()
        if name in _ENTRIES and kind in ("", name) and (not kind or prefix == namespace):
            if entry:
                yield kind, entry
            kind, namespace, entry = "" if closing else name, prefix, {}
        elif kind and not closing:
            attributes = dict(_ATTRIBUTE.findall(rest)) if rest else {}
            if name == "link" and attributes.get("rel", "alternate") != "alternate":
                continue
            if name == "guid" and attributes.get("isPermaLink") != "false" and "://" in content:
                name = "permalink"
            value = _ESCAPED.sub(_unescape, attributes.get("href", content)).strip()
            entry.setdefault(name if prefix == namespace else prefix + name, value)
    if entry:
        yield kind, entry


def _unescape(match: re.Match[str]) -> str:
    return html.unescape(match[0]) if match[1] is None else match[1]
