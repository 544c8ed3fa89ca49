"""Whether a page says anything that its site has not said before.

The frontier counts the pages of a site that have had each feature: a part of a title, a short block, or a sample of a
long block's four-word shingles (Broder, 1997). What many pages have is template, and the rest is a page's own text.
"""

import re
from dataclasses import dataclass
from heapq import nsmallest
from urllib.parse import unquote_plus

from xxhash import xxh3_64_intdigest

from crawler.frontier.entry import Entry
from crawler.frontier.protocol import Frontier
from crawler.scope.seeds import bare_site, path_of
from pipelines.items.page import Page

TEMPLATE = 5  # pages that have had a feature
NEW_SHARE = 0.25  # of a page's own text; a revision or a diff has less
LONG = 20  # words in a block that is cut into shingles
SAMPLED = 8  # one shingle in so many is a feature
MOST = 1000  # features of one page
COUNTERS = 2  # blocks such as "Results 61 to 80"

_WORDS = re.compile(r"\b(?![a-f]*\d[\da-f]{6,}\b)[^\W\d_][^\W_]*")  # a hash is no word
_NUMBERS = re.compile(r"\b\d+\b")
_MOMENTS = re.compile(r"\d+:\d\d(?::\d\d)?|\d{4}-\d\d-\d\d|[\d.]+ ?(?:ms|s|sec|seconds|min|minutes)\b")
_TITLE_PARTS = re.compile(r" [-–—|·•»«/~@]+ |[:|｜()\[\]\"“”,]")
_ORDINAL = re.compile(r"\b(?:page|p|r|rev|revision|v|version|diff)\W*\d+")


@dataclass
class Novelty:
    """Amounts of text are in words."""

    own: int = 0
    new: int = 0
    figures: int = 0  # blocks in which only the numbers are new
    titled: bool = False  # a part of its title is new. A post is a page, though a list has had all its text
    reordered: bool = False  # another page has had just these words
    again: bool = False  # this very page was counted before, so the counts say nothing

    def is_new(self, in_series: bool = False) -> bool:
        if self.again or self.titled:
            return True
        figures = 0 if in_series and self.figures <= COUNTERS else self.figures
        return not self.reordered and self.new + figures > NEW_SHARE * self.own


async def novelty(frontier: Frontier, entry: Entry, page: Page) -> Novelty:
    """Compare a page with those before it, and count it among them."""
    address, whole = unquote_plus(path_of(entry.url)).lower(), page.text.lower()
    text, figures = _features(page, address)
    title, numbered = _title(page.title, address, _NUMBERS), _title(page.title, address, _ORDINAL)
    bag, itself = _hash("words", *sorted(whole.split())), _hash("page", entry.url, page.title, whole)
    wanted = list({*nsmallest(MOST, [*text, *figures]), *title, *numbered, bag, itself})
    counts = dict(zip(wanted, await frontier.count(_hash(bare_site(entry.url)), wanted, TEMPLATE), strict=True))
    own = sum(words for feature, words in text.items() if counts.get(feature, TEMPLATE) < TEMPLATE)
    return Novelty(
        own=own,
        new=sum(words for feature, words in text.items() if counts.get(feature) == 0),
        figures=sum(counts.get(feature) == 0 for feature in figures),
        titled=not all(counts[feature] for feature in (numbered if own >= LONG else title)),
        reordered=bool(counts[bag]),
        again=bool(counts[itself]),
    )


async def first_linked(frontier: Frontier, url: str, pattern: str, targets: list[str]) -> list[str]:
    """Those of a page's links that no earlier page of its pattern has had."""
    features = [_hash("link", pattern, target) for target in targets]
    counts = await frontier.count(_hash(bare_site(url)), features, 1)
    return [target for target, count in zip(targets, counts, strict=True) if not count]


def _features(page: Page, address: str) -> tuple[dict[int, int], set[int]]:
    """Those of its words, each with how many it stands for, and those of its numbers. An echo of its URL is neither."""
    echoes = {*_WORDS.findall(address), *_NUMBERS.findall(address)}
    text, figures = dict[int, int](), set[int]()
    for block in page.blocks:
        words = _WORDS.findall(line := block.text.lower())
        if len(words) >= LONG:
            shingles = map(_hash, words, words[1:], words[2:], words[3:])
            text |= {shingle: SAMPLED for shingle in shingles if not shingle % SAMPLED} | {_hash(*words): 1}
        elif words := [word for word in words if word not in echoes]:
            text[_hash(*words)] = len(words)
        if not block.place and (numbers := [n for n in _NUMBERS.findall(_MOMENTS.sub("", line)) if n not in echoes]):
            figures.add(_hash(*words, *numbers))
    return text, figures


def _title(title: str, address: str, uncounted: re.Pattern[str]) -> set[int]:
    """A view of a page may put the page's name in other words, as in "History of Heron"."""
    path, _, query = address.partition("?")
    name = set(_WORDS.findall(path if query else ""))
    parts = (re.findall(r"\w+", part) for part in _TITLE_PARTS.split(uncounted.sub("", title.lower())))
    return {_hash("title", *words) for part in parts if (words := [word for word in part if word not in name])}


def _hash(*words: str) -> int:
    return xxh3_64_intdigest(" ".join(words).encode(errors="replace"))
