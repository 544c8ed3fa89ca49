"""HTML and XHTML."""

import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from pipelines.extract.base import Extractor, Unreadable, decode, tidy
from pipelines.extract.config import ExtractConfig, Selectors
from pipelines.extract.html.landmarks import boilerplate
from pipelines.extract.html.reader import Reader
from pipelines.extract.html.routes import RENDERED, read_routes
from pipelines.extract.html.shells import is_shell
from pipelines.extract.links import Links
from pipelines.extract.metadata import ROBOT, apply_refresh, apply_robots, language, timestamp
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import origin, resolve

# In order of preference: when it last changed, then when it appeared.
_DATES = (
    *("article:modified_time", "og:updated_time", "datemodified", "dcterms.modified", "dc.date.modified"),
    *("last-modified", "article:published_time", "datepublished", "dcterms.issued", "dcterms.date", "dc.date", "date"),
    "time",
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
        if markup.count("\0", 0, 1024) > 2:  # a browser shrugs off a stray one
            raise Unreadable("unsupported", "binary data, not HTML")
        if "xml" in fetched.headers.get("content-type", "") or fetched.url.endswith(".xhtml"):
            markup = as_html(markup)
        page = read_html(markup, fetched.url, options.selectors_for(fetched.url), options.max_links)
        if RENDERED in fetched.headers:
            read_routes(page, markup, options.max_links)
        page.shell = is_shell(page, markup)
        return page


def as_html(xhtml: str) -> str:
    return _SELF_CLOSED.sub(r"<\1\2></\1>", xhtml)  # to an HTML parser <script/> never ends


def read_html(markup: str, url: str, selectors: Selectors, max_links: int) -> Page:
    try:
        tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
    except SelectolaxError as error:  # any text is HTML, so only an allocation can have failed
        raise MemoryError from error
    assert tree.root is not None
    body = tree.body or tree.root  # a frameset has no body
    declared = tree.css_first("base[href]")
    base = (declared and resolve(declared.attrs.sget("href"), url)) or url
    relations = [(set((node.attrs.get("rel") or "").lower().split()), node.attributes) for node in tree.tags("link")]
    title = _title(tree, selectors)
    chosen = _select(tree, selectors.content_selector)
    ignored = {node.mem_id for node in _select(tree, selectors.ignore_selector)}

    # Landmarks can lie: when they leave no text at all, read the page again without them.
    for unread, signposts in ((boilerplate(body, chosen), _signposts(body, relations, title)), (set(), set())):
        links = Links(base, max_links)
        reader = Reader(links, f"{origin(url)}/", unread | ignored, signposts, title)
        reader.read(body)
        if reader.blocks or chosen:
            break

    page = Page(url=url, title=title, blocks=reader.blocks, links=links.found, selected=bool(chosen))
    for rels, attributes in relations:
        if not (href := attributes.get("href")):
            continue
        if "canonical" in rels:
            page.canonical = page.canonical or resolve(href, base) or ""
        elif "sitemap" in rels or ("alternate" in rels and (attributes.get("type") or "").lower().startswith(_FEEDS)):
            links.add(href, listing=True)
    page.images, page.links_cut = list(reader.images), links.cut
    _read_meta(tree, page, base, markup)
    page.lang = language(tree.root.attrs.get("lang") or tree.root.attrs.get("xml:lang") or "") or page.lang
    return page


def _select(tree: LexborHTMLParser, selector: str) -> list[LexborNode]:
    return tree.css(selector) if selector else []


def _signposts(body: LexborNode, relations: list[tuple[set[str], dict[str, str | None]]], title: str) -> set[str]:
    """The titles of a page and its neighbours in a book, which bars at the top and bottom repeat."""
    if not any(titles := [attributes.get("title") for rels, attributes in relations if rels & _NEIGHBOURS]):
        return set()
    if shortcut := body.css_first("a[accesskey=u]"):  # "up" is seldom declared in the head
        titles.append(shortcut.attrs.get("title"))
    return {title, *map(tidy, filter(None, titles))}


def _title(tree: LexborHTMLParser, selectors: Selectors) -> str:
    for node in [*_select(tree, selectors.title_selector), tree.css_first("title")]:
        if node and not _within(node, "svg") and (title := " ".join(tidy(node.text()).replace("¶", " ").split())):
            return title
    return ""


def _read_meta(tree: LexborHTMLParser, page: Page, base: str, markup: str) -> None:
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
    # Searching the markup first spares most pages a walk over their tree.
    for node in tree.css("time[datetime]") if "datetime=" in markup else ():
        name = node.attrs.get("itemprop") or ("time" if _within(node, "article") else "")
        said.setdefault(name.lower(), node.attrs.get("datetime") or "")
    for node in tree.css('script[type="application/ld+json"]') if "ld+json" in markup else ():
        for name, value in _JSON_DATE.findall(node.text()):
            said.setdefault(name.lower(), value)
    page.title = page.title or ("" if any(block.level for block in page.blocks) else said.get("og:title", ""))
    page.description = said.get("description") or said.get("og:description", "")
    page.lang = language(said.get("content-language") or said.get("og:locale", ""))
    page.date = next(filter(None, (timestamp(said[name]) for name in _DATES if name in said)), None)


def _within(node: LexborNode, tag: str) -> bool:
    parent = node.parent
    while parent is not None and parent.tag != tag:
        parent = parent.parent
    return parent is not None
