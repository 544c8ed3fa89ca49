"""What the zipped formats share. Most are turned into plain HTML, and read as that."""

import re
from abc import abstractmethod
from collections import Counter

from pipelines.extract.base import Extractor, Tree, tidy
from pipelines.extract.config import ExtractConfig, Selectors
from pipelines.extract.documents.package import Element, Package, find_all, holds, text_of
from pipelines.extract.documents.titles import file_name, own_title
from pipelines.extract.html import read_html
from pipelines.extract.metadata import language
from pipelines.items.dates import real_date
from pipelines.items.page import Fetched, Page

UNTITLED = 6  # the level of a heading that Firkin makes up, such as "Slide 2". It is never taken for a title

_WHOLE = Selectors(content_selector="body")  # a document has no menus, and no part in its site's template


class Packaged(Extractor):
    """A format that comes as a `Package`. The first of its `suffixes` is its name in a `filetype:` filter."""

    part = "mimetype"  # the part that it is known by; if that is "mimetype", by the media type in it

    def recognises(self, body: bytes) -> bool:
        return holds(body, self.part, self.types[0].encode() if self.part == "mimetype" else b"")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        package = Package(fetched.body, options)
        page, about = self.content(package, fetched, options), self.properties(package)
        page.title = own_title(text_of(about, "title")) or page.title or file_name(fetched)
        page.description = tidy(text_of(about, "description", "subject"))
        page.lang, page.filetype = language(text_of(about, "language")), self.suffixes[0][1:]
        changed = (each.text for each in find_all(about, "meta") if each.get("property") == "dcterms:modified")
        page.published = real_date(text_of(about, "created", "creation-date"))
        page.date = real_date(next(changed, "") or text_of(about, "modified", "date")) or page.published
        _name_sections(page)
        return page

    def tree(self, fetched: Fetched, options: ExtractConfig) -> Tree:
        tree = read_markup(self.html(Package(fetched.body, options), fetched), fetched, options)
        tree.page.filetype = self.suffixes[0][1:]
        _name_sections(tree.page)
        return tree

    def content(self, package: Package, fetched: Fetched, options: ExtractConfig) -> Page:
        page = read_markup(self.html(package, fetched), fetched, options).page
        page.title = next((block.text for block in page.blocks if 0 < block.level < UNTITLED), "")
        return page

    @abstractmethod
    def html(self, package: Package, fetched: Fetched) -> str:
        """The document's body."""

    def properties(self, package: Package) -> Element:
        """The element with its Dublin Core metadata."""
        return package.xml(next(iter(package.related("", "core-properties")), "meta.xml"), optional=True)


def read_markup(body: str, fetched: Fetched, options: ExtractConfig) -> Tree:
    return read_html(f"<body>{body}", fetched.url, _WHOLE, options.max_links)


def slide(number: int, title: str, body: str) -> str:
    """`title` and `body` are HTML."""
    return (f"<h2>{title}</h2>" if title.strip() else f"<h{UNTITLED}>Slide {number}</h{UNTITLED}>") + body


def _name_sections(page: Page) -> None:
    """A result names only a section that has an anchor."""
    taken = Counter[str]()
    for block in page.blocks:
        if block.level:
            slug = "-".join(re.findall(r"\w+", block.text[:60].lower())) or "section"
            block.anchor = f"{slug}-{taken[slug]}" if taken[slug] else slug
            taken[slug] += 1
