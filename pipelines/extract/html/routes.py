"""Routes. On a page that scripts have made, a fragment such as #/guide leads to another page and not down this one."""

from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from pipelines.extract.base import tidy
from pipelines.extract.links import MAX_TEXT
from pipelines.items.page import Link, Page
from pipelines.items.urls import doc_id, resolve, route_of

RENDERED = "x-firkin-rendered"  # a header that is stored with a page that came out of the browser


def read_routes(page: Page, markup: str, max_links: int) -> None:
    """Add the page's links to routes, and give a heading that has a route of its own that for its anchor."""
    tree, headings = LexborHTMLParser(markup), {block.anchor for block in page.blocks if block.level} - {""}
    declared = tree.css_first("base[href]")
    base = (declared and resolve(declared.attrs.sget("href"), page.url)) or page.url
    here, anchors, links = _split(page.url, headings)[0], dict[str, str](), dict[tuple[str, str], Link]()
    for node in tree.css("a[href*='#']"):
        if not (url := resolve(node.attrs.sget("href"), base)) or not route_of(url):
            continue
        if (split := _split(url, headings))[0] == here:
            anchors[split[1]] = route_of(url)
        else:
            text, nofollow = tidy(node.text())[:MAX_TEXT], "nofollow" in node.attrs.sget("rel").lower().split()
            links[url, text] = Link(url, doc_id(url), text, nofollow=nofollow)
    page.links += links.values()
    page.links_cut |= len(page.links) > max_links
    del page.links[max_links:]
    for block in page.blocks:
        if block.anchor and block.anchor in anchors:
            block.anchor = unquote(anchors[block.anchor])
    if not route_of(page.url):
        # Its routes may each be the same page with another part unfolded. What they all repeat must stay on one.
        page.selected |= any(url.startswith(f"{page.url}#") for url, _ in links)
    elif not route_of(page.canonical):  # that one is the shell's, and on every route
        page.canonical = here if here != page.url else ""


def _split(url: str, headings: set[str]) -> tuple[str, str]:
    """The page, and the heading of it that a route names, as #/guide?id=setup and #/guide#setup do."""
    address, _, route = url.partition("#")
    route, _, anchor = route.partition("#")
    path, _, query = route.partition("?")
    if not anchor and (value := unquote(query.partition("=")[2])) in headings:
        route, anchor = path, value
    return resolve(f"{address}#{route}") or url, unquote(anchor)
