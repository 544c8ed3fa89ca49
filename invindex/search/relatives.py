"""The words of the searched pages that are related to a typed one, though its language's stemmer tells them apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from invindex.analysis.analyzer import Analyzer
from invindex.analysis.folding import is_word
from invindex.analysis.languages import recorded
from invindex.search.census import Census
from invindex.search.messages import Relate

SHORTEST_PIECE, LONGEST_SPLIT = 3, 40  # letters
LONGEST_SUFFIX = 3  # letters that a derived word's stem may have more
LONG_PIECE = 7  # letters that are not in another word by chance, and are too many for a prefix


def pieces(word: str, links: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Every way to read a word as two."""
    for cut in range(SHORTEST_PIECE, len(word) - SHORTEST_PIECE + 1 if len(word) <= LONGEST_SPLIT else 0):
        for link in ("", *links):
            if word.startswith(link, cut) and len(tail := word[cut + len(link) :]) >= SHORTEST_PIECE:
                yield word[:cut], tail


def by_length(words: Iterable[str]) -> list[str]:
    return sorted(filter(is_word, set(words)), key=lambda word: (len(word), word))


class Relatives:
    """Each list has the commonest first. The shortest of all the shards' shortest are those of one index."""

    def __init__(self, census: Census, words: list[str]) -> None:
        words = list(dict.fromkeys(words))
        pages: dict[str, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
        for reply in census.shards.ask(Relate(words, census.filters)).values():
            for name, word, others in reply:
                pages[name][word].update(others)
        self._found: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for name, related in pages.items():
            analyzer = recorded(name)
            found = [("compound", *pair) for pair in _compounds(analyzer, related, census)]
            for word, others in related.items():
                found += [("accented", word, other) for other in others if analyzer.key(other) == analyzer.key(word)]
                found += [("derived", word, other) for other in _derived(analyzer, word, others)]
            for kind, word, other in found:
                self._found[kind, word][other] += min(related[word][other], Relate.COUNTED)

    def accented(self, word: str) -> list[str]:
        """Those that differ only in accents or in the forms of letters."""
        return _commonest(self._found["accented", word])

    def compounds(self, word: str) -> list[str]:
        """Those that are made of it and of another word of the same language, or of several if it is long."""
        return _commonest(self._found["compound", word])

    def derived(self, word: str) -> list[str]:
        """One for each other stem that begins as its own does, and is little longer."""
        return _commonest(self._found["derived", word])


def _commonest(pages: Counter[str]) -> list[str]:
    return sorted(pages, key=lambda word: (-min(pages[word], Relate.COUNTED), word))


def _derived(analyzer: Analyzer, word: str, others: Counter[str]) -> Iterable[str]:
    begun, longest = analyzer.beginning(word), len(analyzer.stem(word)) + LONGEST_SUFFIX
    alike = by_length(other for other in others if begun and analyzer.key(other).startswith(begun))[: Relate.ALIKE]
    stems = {analyzer.stem(other): other for other in _commonest(Counter({o: others[o] for o in alike}))[::-1]}
    return (other for stem, other in stems.items() if len(stem) <= longest)


def _compounds(analyzer: Analyzer, related: dict[str, Counter[str]], census: Census) -> set[tuple[str, str]]:
    longer = [
        (word, part, other)
        for word, others in related.items()
        if (part := analyzer.part(word))
        for other in by_length(other for other in others if part in analyzer.key(other))[: Relate.LONGER]
    ]
    certain = {(word, other) for word, part, other in longer if min(len(part), len(other) - len(word)) >= LONG_PIECE}
    doubtful = [
        (word, other, rest)
        for word, part, other in longer
        if (word, other) not in certain
        for piece, rest in _holding(part, other, analyzer)
        if analyzer.identity(piece) == analyzer.identity(word) and not analyzer.is_stop(rest)
    ]
    if not doubtful:
        return certain
    language = Census(census.shards, census.filters, analyzer.name)
    language.look_up(rest for _, _, rest in doubtful)
    return certain | {(word, other) for word, other, rest in doubtful if language.pages(rest)}


@lru_cache(maxsize=1 << 14)
def _holding(part: str, word: str, analyzer: Analyzer) -> list[tuple[str, str]]:
    """The ways to read a word as two of which one, given first, begins with `part`."""
    both = (pair for cut in pieces(word, analyzer.links) for pair in (cut, cut[::-1]))
    return [pair for pair in both if analyzer.key(pair[0]).startswith(part)]
