"""What a page says of itself in its title, its <link> and <meta> elements, and its structured data."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from html import unescape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from pipelines.extract.base import tidy
from pipelines.extract.config import Selectors
from pipelines.extract.html import structured
from pipelines.extract.html.dating import set_dates
from pipelines.extract.links import Links, with_legacy_query
from pipelines.extract.metadata import ROBOT, apply_refresh, apply_robots, language, leads_to_page
from pipelines.items.page import Page
from pipelines.items.urls import resolve

_FEEDS = ("application/rss+xml", "application/atom+xml", "application/rdf+xml")
_NEIGHBOURS = {"prev", "previous", "next", "up"}


class Head:
    def __init__(self, tree: LexborHTMLParser, markup: str, url: str, selectors: Selectors, encoding: str) -> None:
        self._tree, self._markup, self._encoding = tree, markup, encoding
        found = defaultdict[str | None, list[LexborNode]](list)
        for node in tree.css("base[href],link,meta"):  # any of them may stray into the body
            found[node.tag].append(node)
        self._metas, declared = found["meta"], next(iter(found["base"]), None)
        self.base = (declared and resolve(with_legacy_query(declared.attrs.sget("href"), encoding), url)) or url
        self._chosen = _text(tree.css(selectors.title_selector)) if selectors.title_selector else ""
        self.title = self._chosen or _text([tree.css_first("title")])
        self._links = [(_relations(said.get("rel")), said) for node in found["link"] if (said := node.attributes)]
        # Searching the markup first spares most pages a walk over their tree.
        self.items = structured.items(tree) if "ld+json" in markup else []

    def signposts(self) -> set[str]:
        """The titles of a page and its neighbours in a book, which bars at the top and bottom repeat."""
        if not any(titles := [attributes.get("title") for rels, attributes in self._links if rels & _NEIGHBOURS]):
            return set()
        if shortcut := self._tree.css_first("a[accesskey=u]"):  # "up" is seldom declared in the head
            titles.append(shortcut.attrs.get("title"))
        return {self.title, *map(tidy, filter(None, titles))}

    def add_links(self, page: Page, links: Links) -> None:
        linked: set[int] = set()
        for rels, attributes in self._links:
            if "stylesheet" in rels or not (href := attributes.get("href")):
                continue
            if "canonical" in rels and not page.canonical and (target := links.target(href)):
                page.canonical = resolve(target[0]) or ""
            if "sitemap" in rels or ("alternate" in rels and (attributes.get("type") or "").lower().startswith(_FEEDS)):
                links.add(href, listing=True)
            elif leads_to_page(rels, attributes):
                linked = linked or {link.id for link in links.found}
                if (target := links.target(href)) and target[1] not in linked:  # or it would be a second vote
                    links.add_element(href, attributes, "")

    def describe(self, page: Page) -> None:
        """The page has its blocks by now."""
        said, root = self._metadata(page), self._tree.root
        headline = said.get("headline") or said.get("og:title") or said.get("twitter:title", "")
        page.title = self.title or ("" if any(block.level for block in page.blocks) else headline)
        page.headline = self._chosen or ("" if headline == page.title else headline)
        page.site_name = said.get("og:site_name") or said.get("application-name", "")
        page.description = said.get("description") or said.get("og:description", "")
        declared = language(root.attrs.sget("lang") or root.attrs.sget("xml:lang")) if root else ""
        page.lang = declared or language(said.get("content-language") or said.get("og:locale", ""))
        set_dates(page, said)

    def _metadata(self, page: Page) -> dict[str, str]:
        """The first value under each name. Robots rules and refreshes go straight to the page."""
        said: dict[str, str] = {}
        for name in ("headline", "dateModified", "datePublished", "dateCreated") if self.items else ():
            if value := structured.first(self.items, name):
                said[name.lower()] = tidy(unescape(value))
        for node in self._metas:
            attributes = node.attributes
            name = next(filter(None, map(attributes.get, ("name", "property", "http-equiv", "itemprop"))), "")
            name, content = name.strip().lower(), attributes.get("content") or ""
            if name in ("robots", "x-robots-tag", ROBOT):
                apply_robots(page, content)
            elif name == "refresh":  # inside <noscript> it leads to a plea to turn scripts on
                content = with_legacy_query(content, self._encoding)
                apply_refresh(page, content, self.base, redirects=not _within(node, "noscript"))
            elif content and name != "headline":  # as microdata, it may be another article's
                said.setdefault(name, tidy(content))
        for node in self._tree.css("[datetime]") if "datetime=" in self._markup else ():
            said.setdefault(_meaning(node), node.attrs.sget("datetime"))
        return said


@lru_cache(256)
def _relations(rel: str | None) -> frozenset[str]:
    return frozenset((rel or "").lower().split())


def _meaning(time: LexborNode) -> str:
    """The name under which a <meta> would give the same date."""
    if name := time.attrs.sget("itemprop").lower():
        return name.split()[0] if name.strip() else ""
    if time.tag != "time" or not _within(time, "article"):
        return ""
    kind = time.attrs.sget("class").lower()
    return "updated" if ("updated" in kind or "modified" in kind) and "published" not in kind else "time"


def _text(nodes: Iterable[LexborNode | None]) -> str:
    texts = (tidy(node.text().replace("¶", " ")) for node in nodes if node and not _within(node, "svg"))
    return next(filter(None, texts), "")


def _within(node: LexborNode, tag: str) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != tag:
        parent = parent.parent
    return parent is not None
