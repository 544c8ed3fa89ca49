"""Which blocks are not a page's main text, by the evidence of that page alone.

An article is a run of paragraphs in one element, its core. The clutter around it is what is mostly links, or what a
class or an id calls comments, teasers or the like. Any other page, such as a table, a thread or a front page, loses
only the menus, footers and notices that are so named.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from pipelines.extract.html.parts import PARAGRAPH, Part, parts, words
from pipelines.extract.html.reader import Reader
from pipelines.items.page import Block, Page

MOST_BLOCKS = 10_000  # a page with more is data, and its clutter is too little to matter
ARTICLE = 300  # characters of prose in a core
SEVERAL = 3  # parts of one name, which are then the items of a page and not its frame
TEASER = 400  # and the most, on average, under each linked heading of a front page
DOUBTFUL = 0.2  # what a paragraph counts for before the headline, or in a part that is named as clutter
POINTERS = 0.3  # links, against prose, below which those that stand alone are taken for "read more"
SEQUEL = 0.2  # the share of an article's prose that a later part must have, to be more of it

# Words in the names of clutter. A restaurant has a menu too, so the first count only for a part that is mostly links.
_MENUS = words("aside breadcrumb breadcrumbs menu nav navbar navigation pager pagination sidebar skip social")
_FRAME = words("ad ads advert advertisement consent cookie cookies footer gdpr modal newsletter popup")
_COMMENTS = words("comment commentlist comments disqus")
_ASIDES = words(
    "author bio breadcrumb breadcrumbs byline credit gallery meta next popular prev promo rail recent recommended"
    " related respond share sharing sidebar signup slideshow sponsor sponsored subscribe subscription tags teaser"
    " trending widget"
)
_ANSWERS = words("answer answers")
_REPEATING = ("article", "li", "tr", "dd")
_DISCUSSION = re.compile(
    r"forum|\b(?:(?:view|show)?(?:thread|topic)s?|questions|discussions?|issues|comments|faqs?)\b|QA?Page",
    re.IGNORECASE,
)


def find_clutter(page: Page, reader: Reader, types: str) -> list[int]:
    """The numbers of those blocks. `types` are what its structured data says that it is."""
    if len(page.blocks) > MOST_BLOCKS:
        return []
    tree, headline = parts(reader), _headline(page)
    root, core = tree[0], _core(tree, headline)
    if core.prose < ARTICLE or _is_thread(page, core, headline, types) or _is_front_page(page, core, tree):
        numbers = _numbers(_frame(root, headline))
    else:
        declared = bool(page.published or re.search("Article|Posting", types))
        numbers = _numbers(_Article(page.blocks, core, core.first if headline < 0 else headline, declared).clutter())
        numbers |= _echoes(page, numbers) if declared else set()
    return sorted(numbers - {headline})


def _frame(root: Part, headline: int) -> list[Part]:
    """Whatever their names, it is not the items of a list, nor nearly all that follows the headline."""
    named = list(_outermost(root.children, lambda part: _is_frame(part) and 2 * part.plain < root.plain))
    named = [part for part in named if not (0 <= headline < part.first and 4 * part.size > 3 * root.size)]
    kinds = Counter(part.words for part in named)
    return [part for part in named if kinds[part.words] < SEVERAL or part.words & _MENUS]


class _Article:
    """One that is `declared`, by a date or by structured data, is trimmed harder: any other may be a manual's page."""

    def __init__(self, blocks: list[Block], core: Part, start: int, declared: bool) -> None:
        self._blocks, self._core, self._start, self._declared = blocks, core, start, declared

    def clutter(self) -> Iterator[Part]:
        kept, declared = self._core.children[:], self._declared
        for inner, outer in pairwise(self._core.path()):
            declared |= inner.tag == "article"
            prose = Counter[tuple[str, frozenset[str]]]()  # of each kind of part, such as a thread's replies
            for part in outer.children:
                prose[part.tag, part.words] += part.prose if part is not inner else 0
            for part in outer.children:
                if part is inner:
                    continue
                if self._is_beside(part, inner, declared, prose[part.tag, part.words] if part.words else part.prose):
                    yield part
                else:
                    kept.append(part)
        few_links = sum(part.linked for part in kept if part.first > self._start) < POINTERS * self._core.prose
        yield from _outermost(kept, lambda part: self._is_clutter(part, self._declared and few_links))

    def _is_beside(self, part: Part, inner: Part, declared: bool, prose: int) -> bool:
        """Whether a part that stands beside one of the core's wrappers, `inner`, is no more of the article."""
        core, alike = self._core, _alike(part, inner)
        if part.last < self._start:
            return part.linking or (declared and not alike)
        under_headline = not inner.holds(self._start)
        if part.mostly_links and part.linked > core.prose and (under_headline or not declared):
            return False  # the list that the article introduces
        if not declared:
            wrapped = under_headline and inner.parent is not None and inner.parent.parent is not None
            named = part.words & _ASIDES and (part.linking or 2 * part.listed < part.size)
            return not (wrapped or alike) and bool(named or part.mostly_links)
        if part.words & _ANSWERS:
            return False
        if part.mostly_links:
            return True
        opening = part.prose and self._start < part.first == part.last < core.first
        if opening or (alike and part.linked < part.prose) or 2 * part.listed > part.size:
            return False
        return part.linking or prose < SEQUEL * core.prose

    def _is_clutter(self, part: Part, pointers: bool) -> bool:
        core = self._core
        if part.mostly_links and part.last < self._start:
            return True
        if part.tag == "td" and not part.linking:  # a column may be called anything
            return False
        if pointers and 3 * part.plain < part.linked and not (part.prose or part.listed):
            return True
        aside = part.words & _ASIDES and (self._declared or part.linking)
        # A manual has sections on cookies, consent and the like.
        section = not (self._declared or part.linking) and part.first < part.last and self._blocks[part.first].level
        named = bool(aside or part.words & _COMMENTS or (_is_frame(part) and not section))
        return named and not (core.holds(part.first) and 2 * part.prose > core.prose)


def _numbers(found: Iterable[Part]) -> set[int]:
    return {number for part in found for number in range(part.first, part.last + 1)}


def _echoes(page: Page, dropped: set[int]) -> set[int]:
    """Prose that has been said already, as when a caption repeats its image's text."""
    prose = [n for n, block in enumerate(page.blocks) if len(block.text) >= PARAGRAPH and n not in dropped]
    return set(prose) - set({page.blocks[number].text: number for number in reversed(prose)}.values())


def _headline(page: Page) -> int:
    """The number of the heading that is most like the title, or -1."""
    title = set(f"{page.title} {page.headline}".lower().split())

    def likeness(number: int) -> float:
        own = set(page.blocks[number].text.lower().split())
        return len(own & title) / len(own | title) + 0.3 * (page.blocks[number].level == 1)

    headings = [number for number, block in enumerate(page.blocks) if 0 < block.level <= 3]
    return max((number for number in headings if likeness(number) >= 0.3), key=likeness, default=-1)


def _core(tree: list[Part], headline: int) -> Part:
    """A paragraph counts for the nearest part that has other blocks too, and half as much for the next."""
    scores, doubted, holder = defaultdict[Part, float](float), set[Part](), {tree[0]: tree[0]}
    for part in tree:
        if not (outer := part.parent):
            continue
        if outer in doubted or (part.words & (_FRAME | _COMMENTS | _ASIDES) and not part.holds(headline)):
            doubted.add(part)
        holder[part] = holder[outer] if outer.size == part.size else outer
        if part.prose and not part.children:
            score = part.prose * (DOUBTFUL if part in doubted or part.first < headline else 1)
            scores[holder[part]] += score
            scores[holder[holder[part]]] += score / 2
    return max(scores, key=scores.__getitem__, default=tree[0])


def _is_thread(page: Page, core: Part, headline: int, types: str) -> bool:
    """It says so, or its best text is itself one of the comments."""
    return bool(_DISCUSSION.search(f"{types} {page.url}")) or any(
        part.words & _COMMENTS and (not part.holds(headline) or any(_alike(part, each) for each in outer.children))
        for part, outer in pairwise(core.path())
    )


def _is_front_page(page: Page, core: Part, tree: list[Part]) -> bool:
    """It is the site's home, or its best text is teasers from the start."""
    if page.is_home and not page.published:
        return True
    blocks = [part for part in tree if not part.children and core.holds(part.first)]
    teasers = [part.first for part in blocks if page.blocks[part.first].level and part.mostly_links]
    lead = sum(part.prose for part in blocks if teasers and part.first < teasers[0])
    return len(teasers) >= 3 and lead < ARTICLE and core.prose < TEASER * len(teasers)


def _alike(part: Part, other: Part) -> bool:
    """As the sections of a manual are, or the posts of a thread."""
    if part is other or part.tag != other.tag:
        return False
    if part.tag in _REPEATING or not (either := part.words | other.words):
        return part.tag != "div"
    return 2 * len(part.words & other.words) > len(either)


def _is_frame(part: Part) -> bool:
    return bool(part.words & _FRAME or (part.words & _MENUS and part.mostly_links))


def _outermost(within: Iterable[Part], test: Callable[[Part], bool]) -> Iterator[Part]:
    """The outermost parts that pass a test."""
    waiting = list(within)
    while waiting:
        if test(part := waiting.pop()):
            yield part
        else:
            waiting += part.children
