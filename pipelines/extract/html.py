"""HTML and XHTML."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from pipelines.extract.base import Extractor, decode, tidy
from pipelines.extract.config import ExtractConfig, Selectors
from pipelines.extract.landmarks import furniture, ignored
from pipelines.extract.links import Links
from pipelines.extract.metadata import ROBOT, apply_refresh, apply_robots, language, timestamp
from pipelines.extract.reader import Reader
from pipelines.page import Fetched, Page
from pipelines.urls import origin, resolve

# In order of preference: when it last changed, then when it appeared.
_DATES = (
    *("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified", "dc.date.modified"),
    *("last-modified", "article:published_time", "datepublished", "dcterms.issued", "dcterms.date", "dc.date", "date"),
)
_JSON_DATE = re.compile(r'"(dateModified|datePublished)"\s*:\s*"([^"]*)"')
_FEEDS = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_NEIGHBOURS = {"prev", "previous", "next", "up"}
_SELF_CLOSED = re.compile(r"<(?!br\b)([a-z][\w:-]*)((?:\s[^<>]*)?)/>")


class Html(Extractor):
    types = ("text/html", "application/xhtml+xml")
    suffixes = (".html", ".htm", ".xhtml", ".shtml")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        markup = decode(fetched)
        if "xml" in fetched.headers.get("content-type", "") or fetched.url.endswith(".xhtml"):
            markup = _SELF_CLOSED.sub(r"<\1\2></\1>", markup)  # to an HTML parser <script/> never ends
        return read_html(markup, fetched.url, options.selectors_for(fetched.url), options.max_links)


def read_html(markup: str, url: str, selectors: Selectors, max_links: int) -> Page:
    tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
    assert tree.root is not None
    body = tree.body or tree.root  # a frameset has no body
    declared = next((href for node in tree.tags("base") if (href := node.attrs.get("href"))), "")
    base = resolve(declared, url) or url
    relations = [(set((node.attrs.get("rel") or "").lower().split()), node.attributes) for node in tree.tags("link")]

    # Landmarks can lie: when they leave no text at all, read the page again without them.
    for find in (furniture, ignored):
        links = Links(base, max_links)
        reader = Reader(links, f"{origin(url)}/", find(body, selectors), _signposts(relations))
        reader.read(body)
        if reader.blocks:
            break

    page = Page(url=url, title=_title(tree, selectors), blocks=reader.blocks, links=links.found)
    for rels, attributes in relations:
        if not (href := attributes.get("href")):
            continue
        if "canonical" in rels:
            page.canonical = page.canonical or resolve(href, base) or ""
        elif "sitemap" in rels or ("alternate" in rels and (attributes.get("type") or "").lower().startswith(_FEEDS)):
            links.add(href, listing=True)
    page.images, page.links_cut = list(reader.images), links.cut
    _read_meta(tree, page, base)
    page.lang = language(tree.root.attrs.get("lang") or tree.root.attrs.get("xml:lang") or "") or page.lang
    return page


def _signposts(relations: list[tuple[set[str], dict[str, str | None]]]) -> set[str]:
    """The titles of the previous and next pages, which bars at the top and bottom repeat."""
    return {tidy(attributes.get("title") or "") for rels, attributes in relations if rels & _NEIGHBOURS}


def _title(tree: LexborHTMLParser, selectors: Selectors) -> str:
    chosen = tree.css(selectors.title_selector) if selectors.title_selector else []
    for node in [*chosen, *tree.tags("title")]:
        if not _within(node, "svg") and (title := tidy(node.text()).strip("¶ ")):
            return title
    return ""


def _read_meta(tree: LexborHTMLParser, page: Page, base: str) -> None:
    said: dict[str, str] = {}
    for node in tree.tags("meta"):
        attributes = node.attributes
        name = next(filter(None, map(attributes.get, ("name", "property", "http-equiv", "itemprop"))), "")
        name, content = name.strip().lower(), attributes.get("content") or ""
        if name in ("robots", "x-robots-tag", ROBOT):
            apply_robots(page, content)
        elif name == "refresh":  # inside <noscript> it leads to a plea to turn scripts on
            apply_refresh(page, content, base, redirects=not _within(node, "noscript"))
        elif content:
            said.setdefault(name, tidy(content))
    for node in tree.css('script[type="application/ld+json"],time[itemprop]'):
        dates = [(node.attrs.get("itemprop") or "", node.attrs.get("datetime") or ""), *_JSON_DATE.findall(node.text())]
        said = {name.lower(): value for name, value in dates} | said
    page.title = page.title or ("" if any(block.level for block in page.blocks) else said.get("og:title", ""))
    page.description = said.get("description") or said.get("og:description", "")
    page.lang = language(said.get("content-language") or said.get("og:locale", ""))
    page.date = next(filter(None, (timestamp(said[name]) for name in _DATES if name in said)), None)


def _within(node: LexborNode, tag: str) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != tag:
        parent = parent.parent
    return parent is not None
