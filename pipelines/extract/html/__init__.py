"""HTML and XHTML: from markup to a page's blocks, links and metadata.

Every link is kept, even from a part whose text is left out. What is only likely to be clutter is marked, not dropped.
"""

from functools import partial
from itertools import accumulate

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from pipelines.extract.base import Extractor, Tree, Unreadable, decode_with_encoding
from pipelines.extract.config import ExtractConfig, Selectors
from pipelines.extract.html import structured
from pipelines.extract.html.body import Body
from pipelines.extract.html.clutter import find_clutter
from pipelines.extract.html.head import Head
from pipelines.extract.html.markup import as_html, prepared
from pipelines.extract.html.routes import RENDERED, read_routes
from pipelines.extract.html.scripts import follow_scripts
from pipelines.extract.html.shells import is_shell
from pipelines.extract.links import Links
from pipelines.items.page import Fetched, Page

NEARLY_EMPTY = 300  # characters of text


class Html(Extractor):
    types = ("text/html", "application/xhtml+xml")
    suffixes = (".html", ".htm", ".xhtml", ".shtml")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        return self.tree(fetched, options).page

    def tree(self, fetched: Fetched, options: ExtractConfig) -> Tree:
        markup, encoding = decode_with_encoding(fetched)
        if markup.count("\0", 0, 1024) > 2:  # a browser shrugs off a stray one
            raise Unreadable("unsupported", "binary data, not HTML")
        if "xml" in fetched.headers.get("content-type", "") or fetched.url.endswith(".xhtml"):
            markup = as_html(markup)
        tree = read_html(markup, fetched.url, options.selectors_for(fetched.url), options.max_links, encoding)
        if RENDERED in fetched.headers:
            read_routes(tree.page, markup, options.max_links)
        return tree


def read_html(markup: str, url: str, selectors: Selectors, max_links: int, encoding: str = "utf-8") -> Tree:
    try:
        tree = LexborHTMLParser(markup := prepared(markup), options=LexborDocumentOptions.WO_EVENTS)
    except SelectolaxError as error:  # any text is HTML, so only an allocation can have failed
        raise MemoryError from error
    assert tree.root is not None
    head = Head(tree, markup, url, selectors, encoding)
    body = Body(tree.body or tree.root, markup, url, head, selectors, partial(Links, head.base, max_links, encoding))
    reader, links = body.reader, body.reader.links

    page = Page(url=url, blocks=reader.blocks, links=links.found, images=list(reader.images), selected=body.selected)
    page.unquoted = body.unquoted()
    page.nosnippet = any("data-nosnippet" in node.attrs for node in (tree.root, tree.body) if node)
    if page.unquoted and not page.blocks:
        page.blocks, page.unquoted, page.nosnippet = page.unquoted, [], True
    head.add_links(page, links)
    page.shell = is_shell(page, markup)
    if not page.selected and _is_nearly_empty(page):
        follow_scripts(page, tree, links)
        # Structured data may repeat what the page asks not to have quoted.
        if not page.unquoted and len(declared := structured.as_markup(head.items)) > 2 * len(page.text):
            page.blocks = page.blocks + read_html(declared, url, Selectors(content_selector="body"), 1).page.blocks
    head.describe(page)
    if selectors.main_text and not page.selected and page.blocks is reader.blocks:
        page.clutter = find_clutter(page, reader, " ".join(str(item.get("@type")) for item in head.items))
    page.links_cut = links.cut
    return Tree(page, tree.body or tree.root, reader.nodes, reader.unread, head.base)


def _is_nearly_empty(page: Page) -> bool:
    return all(size < NEARLY_EMPTY for size in accumulate(len(block.text) for block in page.blocks))
