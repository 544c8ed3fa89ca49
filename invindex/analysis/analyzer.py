"""From a token as it was spelled to the term that is indexed: fold, stem, hash.

Spellings that differ in case, accents, ligatures or invisible characters fold to one word, and words with one stem
are one term. A hit keeps what that loses, as its `form` and `case`.
"""

import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from xxhash import xxh3_64_intdigest

STOP_WORDS = frozenset(
    """a about am an and any are as at be been being but by can could did do does for from had has have how i if in
    into is it its me my no not of on or our s should so such t than that the their them then there these they this
    those to us vs was we were what when where which who why will with would you your""".split()  # noqa: SIM905
)

LOWER_CASE, CAPITALISED, UPPER_CASE, INNER = range(4)  # INNER: a part of a longer word

# Accents, Hebrew and Arabic vowel points, and what cannot be seen. Other scripts' marks are part of the spelling.
_IGNORED = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05c7\u061c\u0640\u064b-\u065f\u1ab0-\u1aff\u1dc0-\u1dff\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u20d0-\u20ff\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_PLAIN = {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "ħ": "h", "þ": "th"}
_UNDECOMPOSED = re.compile(f"[{''.join(_PLAIN)}]")
_ENDINGS = {"s": 1, "e": 2, "d": 3, "g": 4, "y": 5, "n": 6, "r": 7}
_SURROGATES = re.compile("[\ud800-\udfff]")


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _UNDECOMPOSED.sub(lambda letter: _PLAIN[letter[0]], text))


def word_id(root: str) -> int:
    """The wordID of a stem, as a signed 64-bit number."""
    return xxh3_64_intdigest(root.encode()) - (1 << 63)


def form(word: str, root: str) -> int:
    """Five bits that tell a word from the others with its stem: its last letter, and how much was cut off."""
    return 0 if word == root else (_ENDINGS.get(word[-1], 0) << 2 | (len(word) - len(root)) & 3) or 28


def case(spelling: str) -> int:
    return LOWER_CASE if spelling == spelling.lower() else UPPER_CASE if spelling.isupper() else CAPITALISED


class Analyzer:
    """One way to make terms. All of a barrel's are made by one, and a query's are made again by each."""

    def __init__(self, name: str, version: str, stem: Callable[[str], str]) -> None:
        self.name, self.version, self.stem = name, version, stem
        self.term = lru_cache(maxsize=1 << 15)(self._term)

    def _term(self, spelling: str) -> tuple[int, int]:
        """A word's wordID and form."""
        root = self.stem(word := fold(spelling))
        return word_id(root), form(word, root)


def clean(text: str) -> str:
    """Text that can be encoded."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)
