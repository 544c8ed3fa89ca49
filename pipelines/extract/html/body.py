"""Which parts of a body are read, and reading them."""

from collections.abc import Callable

from selectolax.lexbor import LexborNode

from pipelines.extract.config import Selectors
from pipelines.extract.html.decorations import restyle
from pipelines.extract.html.head import Head
from pipelines.extract.html.landmarks import Landmarks
from pipelines.extract.html.reader import Reader
from pipelines.extract.links import Links
from pipelines.items.page import Block
from pipelines.items.urls import origin


class Body:
    """`reader` has its blocks and links, and in `unread` the `mem_id` of each node whose text is left out."""

    def __init__(
        self, body: LexborNode, markup: str, url: str, head: Head, selectors: Selectors, links: Callable[[], Links]
    ) -> None:
        """`links` makes an empty collection of them, for each reading."""
        self._body, self._site, self._title, self._links = body, f"{origin(url)}/", head.title, links
        restyle(body, markup)
        chosen = body.css(selectors.content_selector) if selectors.content_selector else []
        ignored = body.css(selectors.ignore_selector) if selectors.ignore_selector else []
        self.selected = bool(chosen)
        self._ignored = {node.mem_id for node in ignored}
        self._unquoted = {node.mem_id for node in body.css("[data-nosnippet]")} if "nosnippet" in markup else set()

        landmarks, signposts = Landmarks(body, chosen), head.signposts()
        self._boilerplate = landmarks.boilerplate()
        self.reader = self._read(signposts)
        if chosen:
            return
        # Landmarks can lie: read again without those that hide most of the page, or without any if they hide it all.
        if doubted := landmarks.doubted(self.reader):
            self._boilerplate = landmarks.boilerplate(doubted)
            self.reader = self._read(signposts)
        if not self.reader.blocks and not self.unquoted():
            self._boilerplate = set()
            self.reader = self._read(set())

    def unquoted(self) -> list[Block]:
        """The text that `data-nosnippet` kept from `reader`."""
        if not self._unquoted:
            return []
        unread = self._boilerplate | self._ignored
        reader = Reader(self._links(), self._site, unread, set(), self._title)
        for node, _ in self.reader.skipped:
            if node.mem_id in self._unquoted and node.mem_id not in unread:
                reader.read(node)
        return reader.blocks

    def _read(self, signposts: set[str]) -> Reader:
        unread = self._boilerplate | self._ignored | self._unquoted
        reader = Reader(self._links(), self._site, unread, signposts, self._title)
        reader.read(self._body)
        return reader
