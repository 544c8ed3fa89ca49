"""How close a text is to the driving query of a focused crawl.

This is the cosine of tf-idf vectors, weighted lnc.ltc (Salton and Buckley, 1988). Only the query's side carries idf,
so the crawl counts pages for the topic's few words and not for the whole vocabulary.
"""

import re
from collections import Counter
from functools import lru_cache
from math import hypot, log

from invindex import InputError
from invindex.analysis.folding import fold
from invindex.analysis.languages import ENGLISH
from pipelines.items.page import Page

# Scripts that are written without spaces are read a character at a time.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]{{1,40}}")


def stems(text: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for word, count in Counter(_WORD.findall(fold(text))).items():
        counts[ENGLISH.root(word)] += count
    return counts


class Topic:
    """A query, and the idf of its words among the pages read so far."""

    def __init__(self, query: str) -> None:
        roots = stems(query).keys()
        self.stems = sorted(roots - set(map(ENGLISH.root, ENGLISH.stop_words)) or roots)
        if not self.stems:
            raise InputError(f"the topic {query!r} has no words")
        self._pages = 0
        self._pages_with: Counter[str] = Counter()
        self._query = self._weigh()
        self._page: Page | None = None
        self._vector: dict[str, float] = {}
        self._phrase = lru_cache(maxsize=20_000)(self._vectorise)  # menus repeat on every page

    def read(self, page: Page) -> float:
        """A page's similarity. It counts towards idf once, however many orderings ask in turn."""
        if page is not self._page:
            self._page, self._vector = page, self._vectorise(f"{page.title}\n{page.text}")
            if not page.listing:
                self._pages += 1
                self._pages_with.update(self._vector.keys())
                self._query = self._weigh()
        return self._cosine(self._vector)

    def covers(self, page: Page) -> bool:
        """Whether a page has every word of the topic."""
        self.read(page)
        return len(self._vector) == len(self.stems)

    def similarity(self, text: str) -> float:
        """From 0, for a text with none of the topic's words, to 1."""
        return self._cosine(self._phrase(text) if len(text) < 200 else self._vectorise(text))

    def _vectorise(self, text: str) -> dict[str, float]:
        """The topic's coordinates of a text's unit vector."""
        counts = stems(text)
        found = [root for root in self.stems if root in counts]
        length = hypot(*[1 + log(count) for count in counts.values()]) if found else 0.0
        return {root: (1 + log(counts[root])) / length for root in found}

    def _weigh(self) -> dict[str, float]:
        idf = {root: log((self._pages + 1) / (self._pages_with[root] + 0.5)) for root in self.stems}
        length = hypot(*idf.values())
        return {root: weight / length for root, weight in idf.items()}

    def _cosine(self, vector: dict[str, float]) -> float:
        return sum([weight * self._query[root] for root, weight in vector.items()]) if vector else 0.0
