"""A page's links. Pages in one folder repeat each other's links, so resolving is memoised by folder."""

import re
from functools import lru_cache

from pipelines.page import Link
from pipelines.urls import doc_id, resolve_file

MAX_TEXT = 300  # a link around a whole teaser is not a name for its target
_MAX_MEMOISED = 300
_PATHLESS = re.compile(r"[\0- ]*(?:\w+:)?[\0- ]*(?:\?.*)?", re.DOTALL)


class Links:
    """Collects each target once for each different text, in page order, up to a limit."""

    def __init__(self, base: str, limit: int) -> None:
        self.found: list[Link] = []
        self.cut = False
        self._seen: set[tuple[int, str, bool, bool]] = set()
        self._base, self._limit = base, limit
        self._folder = resolve_file(".", base) or base

    def target(self, href: str) -> tuple[str, int] | None:
        """The URL and docID that a reference leads to."""
        href = href.partition("#")[0]
        return (len(href) <= _MAX_MEMOISED and _from_folder(href, self._folder)) or _target(href, self._base)

    def add(
        self,
        href: str,
        text: str = "",
        block: int = -1,
        nofollow: bool = False,
        listing: bool = False,
        modified: int | None = None,
    ) -> str:
        """Record a link and return its URL, or "" if it leads nowhere that can be fetched."""
        if not (target := self.target(href)):
            return ""
        url, number = target
        if (key := (number, text, nofollow, listing)) not in self._seen:
            if len(self.found) < self._limit:
                self._seen.add(key)
                self.found.append(Link(url, number, text[:MAX_TEXT], block, nofollow, listing, modified))
            else:
                self.cut = True
        return url


def _target(href: str, base: str) -> tuple[str, int] | None:
    return (url, doc_id(url)) if (url := resolve_file(href, base)) else None


@lru_cache(maxsize=1 << 16)
def _from_folder(href: str, folder: str) -> tuple[str, int] | None:
    """None for a reference with no path, whose target depends on the page too."""
    return None if _PATHLESS.fullmatch(href) else _target(href, folder)
