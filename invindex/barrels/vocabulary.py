"""The barrels that one analyzer made. A query's words are looked up in each such set by that analyzer's own terms.

So a typed word is one term whatever the language, and a page is matched by the stems of its own language alone.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import groupby
from typing import NamedTuple

from invindex.analysis import stemmer
from invindex.analysis.analyzer import Analyzer, word_id
from invindex.analysis.folding import close_up
from invindex.barrels.barrel import Barrel
from invindex.kernels.kernel import Array


class Vocabulary(NamedTuple):
    analyzer: Analyzer
    barrels: list[Barrel]
    sources: Array  # two SOURCE rows for each
    start: int  # the number of their first document in the snapshot
    stop: int
    documents: int  # that are live
    length: int  # of their bodies

    def term(self, spelling: str) -> tuple[int, int]:
        return terms(self.barrels)(spelling)

    def ids(self, spellings: Iterable[str]) -> list[int]:
        if _recalls(self.analyzer):
            return [_recall(self.barrels, spelling)[0] for spelling in spellings]
        return [*map(self.analyzer.id, spellings)]

    def spellings(self, word: str) -> list[str]:
        """The ways in which each lexicon writes a word, with whatever accents."""
        key = self.analyzer.key(word)
        return [spelling for barrel in self.barrels for _, spelling in barrel.lexicon.spellings(key)]


def terms(barrels: list[Barrel]) -> Callable[[str], tuple[int, int]]:
    """What gives a word's wordID and form."""
    return partial(_recall, barrels) if _recalls(analyzer := barrels[0].analyzer) else analyzer.term


def _recalls(analyzer: Analyzer) -> bool:
    """Importing nltk takes longer than a search, so until something must, stems are found in the lexicons."""
    return analyzer.porter and not stemmer.porter_is_loaded()


def _recall(barrels: list[Barrel], spelling: str) -> tuple[int, int]:
    analyzer = barrels[0].analyzer
    key = analyzer.key(word := analyzer.word(spelling))
    for barrel in barrels if key.isascii() else ():
        for number, _ in barrel.lexicon.spellings(key):
            known = int(barrel.word_ids(number))
            for root in stemmer.possible_stems(close_up(key)):
                if word_id(root) == known:
                    return known, analyzer.form(word, root)
    return analyzer.term(spelling)


def vocabularies(barrels: list[Barrel], sources: Array) -> list[Vocabulary]:
    """`barrels` are a snapshot's, with those of each analyzer together."""
    found: list[Vocabulary] = []
    start = 0
    for analyzer, alike in groupby(barrels, lambda barrel: barrel.analyzer):
        some = list(alike)
        stop = start + sum(len(barrel.rows) for barrel in some)
        documents = sum(barrel.entry.live for barrel in some)
        length = sum(int(barrel.rows["length"][barrel.live].sum()) for barrel in some)
        sources["analyzer"] = len(found)
        found.append(Vocabulary(analyzer, some, sources[: 2 * len(some)], start, stop, documents, length))
        sources, start = sources[2 * len(some) :], stop
    return found
