"""What every format shares."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence, Set
from typing import TYPE_CHECKING, NamedTuple

from selectolax.lexbor import LexborNode
from w3lib.encoding import html_to_unicode

from invindex.errors import FirkinError
from pipelines.items.page import Fetched, Page

if TYPE_CHECKING:
    from pipelines.extract.config import ExtractConfig

_VALUE = re.compile(r'(?:[^,"\n]|"[^"]*")+')
_TYPE = re.compile(r"\s*([\w.+-]+/[\w.+-]+)(.*)")
_CONTROLS = re.compile(r"[\0-\x08\x0e-\x1b\x7f\ud800-\udfff](?:(?<=\x1b)\[[\d;]*m)?")  # with a terminal's colour codes


class Unreadable(FirkinError):
    """One document cannot be read. `outcome` is "unsupported", "unparseable" or "parser_limit"."""

    def __init__(self, outcome: str, detail: str) -> None:
        super().__init__(outcome, detail)
        self.outcome, self.detail = outcome, detail

    def __str__(self) -> str:
        return self.detail


class Tree(NamedTuple):
    """A page with the HTML that it was read from, if any. Only its Markdown needs more than the page."""

    page: Page
    root: LexborNode | None = None
    starts: Sequence[LexborNode] = ()  # the node with which each block begins
    unread: Set[int] = frozenset()  # the `mem_id` of each node whose text was left out
    base: str = ""  # of its links


class Extractor(ABC):
    """One format. Name a subclass under `extractors` in firkin.toml to add another."""

    types: tuple[str, ...] = ()  # its media types, in lower case
    suffixes: tuple[str, ...] = ()  # consulted when the type says nothing, as for a file

    def recognises(self, body: bytes) -> bool:
        """True claims a body whatever its type, so look only for an unmistakable signature."""
        return False

    @abstractmethod
    def read(self, fetched: Fetched, options: "ExtractConfig") -> Page:
        """The document's text and links. The caller adds what the HTTP headers say."""

    def tree(self, fetched: Fetched, options: "ExtractConfig") -> Tree:
        """The same with its lists, tables and code, for a format that has them."""
        return Tree(self.read(fetched, options))


def decode(fetched: Fetched) -> str:
    """The body as a browser decodes it: by its BOM, its header, its own declaration, or else a guess."""
    return decode_with_encoding(fetched)[0]


def decode_with_encoding(fetched: Fetched) -> tuple[str, str]:
    body = fetched.body + b" " * (fetched.body[-5:].lower() == b"<meta")  # frostwork 0.2.2 panics at that ending
    encoding, text = html_to_unicode(last_type(fetched.headers.get("content-type", "")), body, url=fetched.url)
    return text, encoding


def last_type(content_type: str) -> str:
    """Of several values the last counts, with a charset from any other of its type (Fetch, "extract a MIME type")."""
    if "," not in content_type and "\n" not in content_type:
        return content_type
    values = [(match[1].lower(), match[2]) for match in map(_TYPE.match, _VALUE.findall(content_type)) if match]
    kind = values[-1][0] if values else ""
    return kind + "".join(parameters for each, parameters in reversed(values) if each == kind)


def tidy(text: str) -> str:
    """One line, with single spaces and no control characters."""
    text = text.replace("\n", " ").strip()
    if not text.isprintable():
        return " ".join(_CONTROLS.sub("", text).split())
    return " ".join(text.split()) if "  " in text else text  # the scans cost far less than a split
