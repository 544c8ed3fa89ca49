"""A snapshot's answers to the requests that are about words, and not about documents."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.process import extract

from invindex.analysis.folding import is_word
from invindex.barrels.lexicon import Lexicon
from invindex.barrels.vocabulary import Vocabulary
from invindex.kernels.kernel import Array
from invindex.query.parser import Filter
from invindex.retrieval.matching import count_terms, count_words
from invindex.retrieval.snapshot import Snapshot
from invindex.search.messages import Complete, Count, Relate, Resemble, Usage
from invindex.search.relatives import by_length


def count(snapshot: Snapshot, request: Count) -> list[Usage]:
    usages, allowed = [], snapshot.filtered(request.filters).factors
    for vocabulary in snapshot.vocabularies:
        if request.only in ("", vocabulary.analyzer.name):
            searched = _searched(vocabulary, allowed) if request.filters else vocabulary.documents
            ids = vocabulary.ids(request.spellings)
            frequencies = count_terms(snapshot, vocabulary, ids).tolist()
            found = [guess for guess in request.guesses if searched and _is_used(vocabulary, guess, allowed)]
            sizes = vocabulary.documents, vocabulary.length, searched
            usages.append(Usage(vocabulary.analyzer.name, sizes, ids, frequencies, found))
    return usages


def complete(snapshot: Snapshot, request: Complete, allowed: Array) -> dict[str, int]:
    """Stems are counted first, which is quick. Only the commonest have their words told apart."""
    used: Counter[str] = Counter()
    for vocabulary in snapshot.vocabularies:
        prefix = vocabulary.analyzer.key(request.prefix)
        starting = Lexicon.nearly_starting if request.mistyped and len(prefix) > 2 else Lexicon.starting
        found = [(barrel, starting(barrel.lexicon, prefix)) for barrel in vocabulary.barrels]
        ids = [barrel.word_ids(words) for barrel, words in found]
        terms = np.unique(np.concatenate(ids))
        counts = count_terms(snapshot, vocabulary, terms, allowed if request.filters or request.context else None)[::2]
        order = np.argsort(-counts, kind="stable")[: min(2 * request.limit + 8, np.count_nonzero(counts))]
        words = {
            word
            for (barrel, numbers), stems in zip(found, ids, strict=True)
            for word in barrel.lexicon.words(numbers[np.isin(stems, terms[order])])
        }
        used.update(count_words(vocabulary, [word for word in words if request.names or is_word(word)], allowed))
    return used


def resemble(snapshot: Snapshot, request: Resemble) -> dict[str, int]:
    used: Counter[str] = Counter()
    for vocabulary, allowed in _vocabularies(snapshot, request.filters):
        key = vocabulary.analyzer.key(request.word)
        edits, lexicons = 1 if len(key) < 8 else 2, [barrel.lexicon for barrel in vocabulary.barrels]
        similar = {word for lexicon in lexicons for word in lexicon.words(lexicon.resembling(key, edits))}
        keys = {word: vocabulary.analyzer.key(word) for word in similar if word.isalpha()}
        near = extract(key, keys, scorer=OSA.distance, score_cutoff=edits, limit=None)
        used.update(count_words(vocabulary, [word for _, _, word in near], allowed))
    return used


def relate(snapshot: Snapshot, request: Relate) -> dict[str, list[dict[str, int]]]:
    return {
        vocabulary.analyzer.name: [_relatives(vocabulary, word, allowed) for word in request.words]
        for vocabulary, allowed in _vocabularies(snapshot, request.filters)
        if vocabulary.analyzer.snowball
    }


def _relatives(vocabulary: Vocabulary, word: str, allowed: Array) -> dict[str, int]:
    analyzer, lexicons = vocabulary.analyzer, [barrel.lexicon for barrel in vocabulary.barrels]

    def used(words: Iterable[str], limit: int) -> dict[str, int]:
        """The shortest that have another stem and are on a searched page."""
        rest = (other for other in by_length(words) if analyzer.identity(other) != analyzer.identity(word))
        found: dict[str, int] = {}
        while some := list(islice(rest, limit - len(found))):
            found |= count_words(vocabulary, some, allowed, Relate.COUNTED)
        return found

    found = used(vocabulary.spellings(word), Relate.ALIKE)
    if begun := analyzer.beginning(word):
        found |= used((other for each in lexicons for other in each.words(each.starting(begun))), Relate.ALIKE)
    if part := analyzer.part(word):
        found |= used((other for each in lexicons for other in each.words(each.containing(part))), Relate.LONGER)
    return found


def _is_used(vocabulary: Vocabulary, word: str, allowed: Array) -> bool:
    """A lexicon remembers deleted pages."""
    return any(count_words(vocabulary, [spelling], allowed, enough=1) for spelling in vocabulary.spellings(word))


def _searched(vocabulary: Vocabulary, allowed: Array) -> int:
    return int(np.count_nonzero(allowed[vocabulary.start : vocabulary.stop]))


def _vocabularies(snapshot: Snapshot, filters: tuple[Filter, ...]) -> list[tuple[Vocabulary, Array]]:
    """Those of the searched pages, each with the factors of the filters."""
    allowed = snapshot.filtered(filters).factors
    return [(vocabulary, allowed) for vocabulary in snapshot.vocabularies if _searched(vocabulary, allowed)]
