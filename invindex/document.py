"""What goes into an index."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from xxhash import xxh3_64_intdigest

TERM = 7  # the level of a definition term; headings are 1 to 6
INDEXED_FIELDS = ("url", "title", "description", "text")  # "text" takes in the sections


class Section(Struct, array_like=True, gc=False):
    """A heading or definition term, and the text up to the next one. Lines of `text` are blocks.

    With no title, it resumes the earlier section that has its anchor, as after a definition list.
    """

    title: str
    text: str = ""
    anchor: str = ""  # the URL fragment that leads here, without "#"
    level: int = 2


class Document(Struct, kw_only=True):
    """One page. `text` is what comes before the first section."""

    url: str
    title: str = ""
    text: str = ""
    sections: Sequence[Section] = ()
    description: str = ""
    aliases: Sequence[str] = ()  # other URLs of the same page, best first; each matches its own `site` filter
    fields: Mapping[str, str] = {}  # searchable as name:value
    filetype: str = "html"
    lang: str = ""
    date: int | None = None  # of the last change that is known, in seconds since 1970
    published: int | None = None  # when it first appeared
    unquoted: str = ""  # more text, which is matched but never quoted
    snippet: bool = True  # false: its text is matched but never quoted
    archive: bool = True  # false: results offer no stored copy
    id: int | None = None  # 64 bits that survive a refresh; by default a hash of the URL
    analyzer: str = ""  # the name of what stems its words, or "none"; by default its language's
    unindexed: Sequence[str] = ()  # any of INDEXED_FIELDS: they are stored and shown, but never matched

    @property
    def key(self) -> int:
        """A document with the same key replaces this one."""
        return xxh3_64_intdigest(self.url.encode(errors="replace")) if self.id is None else self.id


class Inlinks(Struct, array_like=True):
    """What the link graph says of one document."""

    id: int
    rank: float = 1.0  # PageRank, scaled so that the mean is 1
    anchors: Sequence[tuple[str, int]] = ()  # each anchor text, and how many pages use it
