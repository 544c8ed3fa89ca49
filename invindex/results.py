"""What comes out of a search. The REST route returns these as they are."""

import re
from dataclasses import dataclass, field
from typing import Literal

Match = Literal["auto", "all", "any"]
Group = Literal["similar", "host", "none"]

_TITLE_BREAK = re.compile(r"\s[-–—|·»]\s")


@dataclass(slots=True)
class SectionLink:
    title: str
    url: str


@dataclass(slots=True)
class Result:
    id: str  # the docID, as 16 hexadecimal digits
    url: str
    title: str
    score: float
    snippet: str  # escaped HTML whose only tag is `mark`; every other field is plain text
    section: SectionLink | None = None
    similar: list[str] = field(default_factory=list)  # folded into this one: near-duplicates, or the rest of its host
    filetype: str = "html"
    lang: str = ""
    archived: bool = True  # false if the page forbids a stored copy
    explanation: dict[str, float] | None = None  # each signal's part of the score
    pinned: bool = False  # the operator put it first for this query
    link: str = ""  # opens the page at the match: by the section's anchor, or else by a text fragment
    date: int | None = None  # in seconds since 1970
    similar_total: int = 0  # `similar` lists only the first of them

    @property
    def heading(self) -> str:
        """The section's title, unless it only repeats the page's, with or without the site's name."""
        heading = self.section.title if self.section else ""
        return "" if _words(heading) in map(_words, [self.title, *_TITLE_BREAK.split(self.title)]) else heading


def _words(text: str) -> list[str]:
    return re.findall(r"[\w+#]+", text.casefold())


@dataclass(slots=True)
class Facets:
    """How many matches each value of a filter has, most first."""

    site: dict[str, int] = field(default_factory=dict)
    filetype: dict[str, int] = field(default_factory=dict)
    lang: dict[str, int] = field(default_factory=dict)


@dataclass(slots=True)
class Explanation:
    """Why one document stands where it does for a query."""

    indexed: bool = False
    rank: int | None = None  # from 1; None if it does not match, or lies beyond the deepest page
    score: float = 0.0
    signals: dict[str, float] = field(default_factory=dict)  # each one's part of the score
    missing: list[str] = field(default_factory=list)  # the query's words that it lacks
    folded_into: str | None = None  # the URL of the near-duplicate that is shown in its place


@dataclass(slots=True)
class Results:
    query: str
    corrected: str | None = None
    total: int = 0
    total_exact: bool = True
    took_ms: float = 0.0
    results: list[Result] = field(default_factory=list)
    dropped: list[str] = field(default_factory=list)  # words given up so that something would match
    excluded: list[str] = field(default_factory=list)  # what a minus sign ruled out
    facets: Facets = field(default_factory=Facets)
    partial: bool = False  # true if a shard did not answer
    missing_shards: list[int] = field(default_factory=list)
    total_at_least: int = 0  # so many can be paged through for certain, even if `total` is an estimate
    totals: dict[str, dict[str, int]] | None = None  # for an option and a value of it, the `total` that it would give


@dataclass(slots=True)
class Passage:
    """Whole sentences or blocks of one section, as plain text."""

    id: str  # of its page
    url: str  # leads to its section
    title: str
    heading: str  # empty before the page's first
    text: str
    score: float
    filetype: str = "html"
    pinned: bool = False


@dataclass
class Passages:
    query: str
    corrected: str | None = None
    total: int = 0  # pages that match
    passages: list[Passage] = field(default_factory=list)
    omitted: int = 0  # better passages that `max_chars` had no room for
    dropped: list[str] = field(default_factory=list)  # as in `Results`
    partial: bool = False
    missing_shards: list[int] = field(default_factory=list)


@dataclass(slots=True)
class VectorProgress:
    """How many pages can be found by meaning."""

    pages: int = 0  # that should have vectors
    started: int = 0  # of them have their first vector, at least
    complete: int = 0  # of them have all their vectors
    passages: int = 0  # that have a vector
    other_languages: int = 0  # pages that get none, since the model lacks their language
    outdated: bool = False  # the store holds another model's vectors, which do not count
    problem: str | None = None  # why searches go by words alone
    model: str = field(default="", compare=False)  # its stamp, if it can be had

    def __str__(self) -> str:
        passages = f"{self.passages:,} passage{'s' * (self.passages != 1)}"
        parts = [f"{self.complete:,} of {self.pages:,} pages have all their vectors ({passages})"]
        if self.started > self.complete:
            parts.append(f"{self.started - self.complete:,} more with a first vector")
        if self.other_languages:
            parts.append(f"the model lacks the language of {self.other_languages:,} more")
        return "; ".join(parts)
