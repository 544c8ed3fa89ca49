"""From a token as it was spelled to the term that is indexed: lower, stem, fold, hash.

Words with one stem are one term. A hit keeps what that loses, as its `form` and `case`.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import takewhile
from operator import eq

from xxhash import xxh3_64_intdigest

from invindex.analysis import stemmer
from invindex.analysis.folding import close_up, fold, is_word, lower, unify

LONGEST_STEMMED, SHORTEST_ROOT, SHORTEST_PART, LONGEST_ACRONYM = 60, 5, 4, 5  # letters
_DIGIT = re.compile(r"\d")
_ENDINGS = {"s": 1, "e": 2, "d": 3, "g": 4, "y": 5, "n": 6, "r": 7}


def word_id(root: str) -> int:
    """The wordID of a stem, as a signed 64-bit number."""
    return xxh3_64_intdigest(root.encode()) - (1 << 63)


@dataclass(frozen=True, eq=False)
class Analyzer:
    """One way to make terms. All of a barrel's are made by one. languages.toml explains the fields."""

    name: str
    version: str
    codes: tuple[str, ...] = ()
    snowball: str = ""
    porter: bool = False
    capitals: tuple[str, ...] = ()
    letters: tuple[str, ...] = ()
    prefixes: tuple[str, ...] = ()
    shortest: int = 3
    links: tuple[str, ...] = ()
    stop_words: tuple[str, ...] = ()
    asking: tuple[str, ...] = ()

    @property
    def stems_beyond_ascii(self) -> bool:
        return bool(self.snowball or self.prefixes)

    def word(self, spelling: str) -> str:
        """What the lexicon keeps of a token. A name or an acronym in plain letters is likely to be foreign."""
        if self.capitals and (not spelling.isascii() or (spelling.isupper() and len(spelling) > LONGEST_ACRONYM)):
            spelling = _replaced(spelling, self.capitals)
        return lower(spelling)

    def key(self, word: str) -> str:
        """What the lexicon sorts a word by."""
        return unify(word)

    def root(self, word: str) -> str:
        """Identifiers and numbers have no endings. Accents go last, because Snowball's stemmers read them."""
        word = word if word.isalpha() or self.is_stop(unify(word)) else close_up(word)
        plain = word if word.isascii() else unify(word)
        if self.porter and plain.isascii():
            return stemmer.porter(plain)
        if not self.stems_beyond_ascii or len(word) > LONGEST_STEMMED or not is_word(word) or _DIGIT.search(word):
            return plain
        if self.is_stop(plain):  # a term of its own, or Italian `del` would be found by `delete`
            return plain + "."
        word = _replaced(word, self.letters)
        if self.prefixes:
            word = self._prefixes.sub("", word)
        return unify(stemmer.snowball(self.snowball, word) if self.snowball else word) or word

    def beginning(self, word: str) -> str:
        """How the keys of the words that are derived from the same root begin, or "" if it is too short to tell."""
        key = self.key(word)
        return key[: max(len(self.stem(word)) - 1, SHORTEST_ROOT)] if len(key) >= SHORTEST_ROOT else ""

    def part(self, word: str) -> str:
        """What the keys of a word's compounds have of it, or "" if it has none. A stem need not begin its word."""
        if not self.links or len(key := self.key(word)) < SHORTEST_PART:
            return ""
        shared = sum(takewhile(bool, map(eq, key, self.stem(word))))
        return key[: max(shared, SHORTEST_PART)]

    def form(self, word: str, root: str) -> int:
        """Five bits that tell a word from the others with its stem."""
        if word == root:
            return 0
        if not word.isascii() or not word.isalpha():  # two words that differ in one accent seldom agree in this
            return 1 + int.from_bytes(word.encode("utf-32-be")) % 31
        return _form(word, root)

    @cached_property
    def stem(self) -> Callable[[str], str]:
        """`root`, remembered. A search asks about the same words again and again, and a barrel about each once."""
        return lru_cache(maxsize=1 << 12)(self.root)

    @cached_property
    def term(self) -> Callable[[str], tuple[int, int]]:
        """A token's wordID and form."""

        @lru_cache(maxsize=1 << 15)
        def term(spelling: str) -> tuple[int, int]:
            root = self.stem(word := self.word(spelling))
            return word_id(root), self.form(word, root)

        return term

    @cached_property
    def id(self) -> Callable[[str], int]:
        """A token's wordID alone."""
        return lru_cache(maxsize=1 << 12)(lambda spelling: self.term(spelling)[0])

    def identity(self, spelling: str) -> object:
        """Equal for the spellings of one term."""
        return self.id(spelling)

    def is_stop(self, word: str) -> bool:
        return word in self.stops

    def asks(self, word: str) -> bool:
        """Whether a stop word shows the opening of a question."""
        return word in self.asking

    @cached_property
    def stops(self) -> frozenset[str]:
        """People leave accents out of these too. They add none: `thé` is not `the`."""
        return frozenset(_as_typed(self.stop_words))

    @cached_property
    def _prefixes(self) -> re.Pattern[str]:
        """All that could be prefixes go, so a word has one stem whatever stands before it."""
        longest_first = sorted(self.prefixes, key=len, reverse=True)
        return re.compile(
            "^(?:{})+".format("|".join(f"{p}(?=.{{{self.shortest + 1 - len(p)}}})" for p in longest_first))
        )


class FirstAnalyzer(Analyzer):
    """The one of Firkin 0.1.0, which folded first and read every language as English. Its indexes still use it."""

    def word(self, spelling: str) -> str:
        return fold(spelling).replace("\n", " ")

    def key(self, word: str) -> str:
        return fold(word)

    def root(self, word: str) -> str:
        return stemmer.porter(word)

    def form(self, word: str, root: str) -> int:
        return 0 if word == root else _form(word, root)


def _replaced(word: str, pairs: tuple[str, ...]) -> str:
    for pair in pairs:
        word = word.replace(pair[:-1], pair[-1])
    return word


def _form(word: str, root: str) -> int:
    """Its last letter, and how much was cut off."""
    return (_ENDINGS.get(word[-1], 0) << 2 | (len(word) - len(root)) & 3) or 28


def _as_typed(words: tuple[str, ...]) -> Iterable[str]:
    return (typed for word in words for typed in (lower(word), fold(word), unify(word)))
