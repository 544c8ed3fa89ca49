"""The stemmers: nltk's of Porter (1980) for English, and Snowball's for the other languages."""

import re
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import Stemmer

SNOWBALL_VERSION = ".".join(Stemmer.version().split(".")[:2])

# nltk is slow to import and to run. Every rule that a word can meet first needs one of these endings.
_ENDINGS = (
    *("s", "e", "y", "ed", "ing", "al", "er", "ic", "ou", "ll", "ant", "ent", "ful", "ism", "ator", "sion", "tion"),
    *("nci", "bli", "eli", "lli", "sli", "tli", "iti", "logi"),
)
# Over a third of the rest only lose an e: it follows two syllables, and ends no longer suffix.
_SILENT_E = re.compile(r"(?>.*?[aeiou][^aeiouy]){2}.*(?<!at|iz|iv|bl|nc|ll)e")


def snowball(language: str, word: str) -> str:
    """Threads may not share one of its stemmers, and a new one costs a microsecond."""
    root: str = Stemmer.Stemmer(language, 0).stemWord(word)
    return root


def porter(word: str) -> str:
    """The stem of a folded word. Identifiers, numbers and other alphabets are left as they are."""
    return _stem(word) if word.isalpha() and word.endswith(_ENDINGS) and word.isascii() and len(word) < 25 else word


def porter_is_loaded() -> bool:
    return "nltk.stem.porter" in sys.modules


def possible_stems(word: str) -> Iterator[str]:
    """Porter's stem is nearly always among these: it cuts an ending off, and may put one letter back."""
    return (word[:size] + letter for size in range(len(word), 0, -1) for letter in ("", "e", "i"))


@lru_cache(maxsize=1 << 18)
def _stem(word: str) -> str:
    stemmer, shorter = _stemmer(), word[:-1]
    if word[-1] == "e" and _SILENT_E.fullmatch(word):
        return shorter
    # A regular plural has the stem of its singular, which is often known or needs no stemming.
    if word[-1] == "s" and len(word) > 4 and not word.endswith(("ss", "ies", "sses")) and shorter not in stemmer.pool:
        return porter(shorter)
    root: str = stemmer.stem(word)
    return root


@cache
def _stemmer() -> Any:
    from nltk.stem.porter import PorterStemmer

    return PorterStemmer()
