"""nltk's Porter stemmer (Porter, 1980). It is slow to import and to run, so it gets only words that it could change."""

from collections.abc import Callable
from functools import cache, lru_cache

# Every rule that a word can meet first needs one of these endings.
_ENDINGS = tuple("s e y ed ing al ci li ti gi er ator ion ic ism ful nt ou ll".split())  # noqa: SIM905


def porter(word: str) -> str:
    """The stem of a folded word. Identifiers, numbers and other alphabets are left as they are."""
    return _stem(word) if word.isalpha() and word.endswith(_ENDINGS) and word.isascii() and len(word) < 25 else word


@lru_cache(maxsize=1 << 18)
def _stem(word: str) -> str:
    return _stemmer()(word)


@cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer

    stem: Callable[[str], str] = PorterStemmer().stem
    return stem
