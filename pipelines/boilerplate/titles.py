"""A page's title without its site's name: by what the site's titles share, or else by the page's own evidence."""

import re
from collections import Counter
from collections.abc import Sequence, Set
from urllib.parse import unquote

from pipelines.items.page import Block, Page
from pipelines.items.urls import hostname

MAX_TITLE = 300
MIN_TITLES = 3  # that must share an affix
NAME_WORDS = 4  # the most that a site's name is assumed to have

_SEPARATOR = re.compile(r" (?:[-–—|·•»«›‹/~:]|::|--|>>?) |: | (?=[(\[])|[|｜]")
_BEFORE_NAME = re.compile(r" (?:[-–—·•«‹]|::) |[|｜]")  # the separators that a headline seldom has itself
_IDENTIFIER = re.compile(r"[^\sA-Z]+")


def usual_affixes(titles: list[str]) -> frozenset[str]:
    """What most titles share. On a small site a few plain titles must not outvote the suffix that the rest have."""
    counts = Counter(affix for title in titles for affix in _affixes(title))
    divided = sum(bool(_SEPARATOR.search(title)) for title in titles)
    return frozenset(
        affix
        for affix, count in counts.items()
        if (count >= MIN_TITLES and 2 * count > len(titles))
        or (_SEPARATOR.match(affix) and count > 1 and 2 * count > divided and 3 * count >= len(titles))
    )


def without_affixes(title: str, affixes: Set[str]) -> str:
    """It is "" if the whole title is one of them."""
    if title in affixes:
        return ""
    cuts = list(_SEPARATOR.finditer(title)) if affixes else []
    end = next((cut.start() for cut in cuts if cut.start() and title[cut.start() :] in affixes), len(title))
    start = max((cut.end() for cut in cuts if cut.end() < end and title[: cut.end()] in affixes), default=0)
    return title[start:end].strip()


def lone_title(page: Page) -> str:
    """With no other titles to compare, the evidence is the page's headings, its metadata and its host's name."""
    title, declared = page.title[:MAX_TITLE], page.headline[:MAX_TITLE]
    if page.is_home or page.headline == page.title:  # a home page is found by the site's name
        return title
    names = {_letters(page.site_name), *_host_names(page.url)} - {""}
    headings = [block for block in page.blocks if 0 < block.level <= 3 and _letters(block.text) not in names]
    if repeated := _repeated(title, headings) or _repeated(declared, [b for b in headings if b.level == 1]):
        return repeated
    title, declared = (without_affixes(each, _naming(each, names)) for each in (title, declared))
    if declared and _letters(declared) in _letters(title) and 2 * len(declared) > len(title):
        title = declared
    return _without_likely_name(title or declared, page.url) or page.title


def readable_title(title: str, url: str, blocks: Sequence[Block]) -> str:
    """A wiki may title a page by its identifier, such as `guide:set_up`, which the URL has too. The h1 says more."""
    if _IDENTIFIER.fullmatch(title) and (re.search("[:_/-]", title) or "?" in url) and _names_url(title, url):
        return next((block.text for block in blocks if block.level == 1), title)
    return title


def _repeated(title: str, headings: list[Block]) -> str:
    """The part of a title that a heading repeats. Of two, the site's name is the shorter or the earlier."""
    cuts = list(_SEPARATOR.finditer(title))[:8]
    starts, ends = [0, *(cut.end() for cut in cuts)], [*(cut.start() for cut in cuts), len(title)]
    parts = {_letters(title[start:end]): title[start:end].strip() for start in starts for end in ends if start < end}
    found = [parts[key] for heading in headings if (key := _letters(heading.text)) and key in parts]
    if found and 2 * len(longest := max(found, key=len)) > len(title):
        return longest
    return next((part for part in reversed(found) if title.startswith(part) or len(set(found)) > 1), "")


def _naming(title: str, names: Set[str]) -> set[str]:
    """The affixes of a title that name the site."""
    return {affix for affix in _affixes(title) if {(key := _letters(affix)), key.removeprefix("the")} & names}


def _without_likely_name(title: str, url: str) -> str:
    """A few words after a bar, after a much longer headline, or after the page's identifier."""
    if (cut := _SEPARATOR.search(title)) and ":" in title[: cut.start()] and _names_url(title[: cut.start()], url):
        return title[: cut.start()]
    while cut := max(_BEFORE_NAME.finditer(title), key=re.Match.start, default=None):
        head, tail = title[: cut.start()].strip(), title[cut.end() :].strip()
        certain = cut[0] in "|｜" or (len(head.split()) >= NAME_WORDS and not tail[:1].islower())
        if not head or not certain or len(tail.split()) > max(NAME_WORDS, len(head.split())):
            break
        title = head
    return title


def _names_url(title: str, url: str) -> bool:
    return bool(key := _letters(title)) and key in _letters(unquote(url.partition("//")[2].partition("/")[2]))


def _host_names(url: str) -> list[str]:
    labels = hostname(url).removeprefix("www.").split(".")
    return [_letters(name) for name in ("".join(labels), *labels[:-1]) if len(name) > 2 and not name.isdigit()]


def _affixes(title: str) -> set[str]:
    cuts = list(_SEPARATOR.finditer(title))
    return {title, *(title[cut.start() :] for cut in cuts), *(title[: cut.end()] for cut in cuts)} - {""}


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text[: 2 * MAX_TITLE].casefold()))
