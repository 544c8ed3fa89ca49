"""The query language. No text is a syntax error: whatever is not an operator is words to look for."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from functools import lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from msgspec import Struct

from invindex.analysis.folding import LOWER_CASE, case, clean, fold, lower
from invindex.analysis.scanner import PAIR, PART, SIGNED, SINGLE, SYMBOL, WHOLE, WORD, tokenize
from invindex.analysis.urls import UrlParts, url_words
from invindex.barrels.postings import BODY, TITLE, URL
from invindex.errors import QueryError
from invindex.request import LONGEST_QUERY

PAIRS_OF_A_WORD, PAIRS_OF_A_SPELLED_WORD = 2, 6
FIELDS = {"title": TITLE, "url": URL}
FILTERS = ("site", "filetype", "lang", "after", "before")

_FILETYPES = {"htm": "html", "xhtml": "html", "markdown": "md", "text": "txt"}
_QUOTES = '"“”„«»'
_ITEM = re.compile(rf"([+-]?)(?:([^\W\d][\w-]*):(?=[^\s:]))?(?:[{_QUOTES}]([^{_QUOTES}]*)[{_QUOTES}]|(\S+))")
_NEGATABLE = re.compile(r"[^\W\d]\w\w|[^\W\d]\w*[-.:+#/]+\w|[^\W\d]\+\+|[^\W\x00-\u02ff]")  # else a flag or a number
_PATH = re.compile(r"[.:]")
_BRIDGE = re.compile(r"[\s'’ʼ]")  # in a token that pages have only so that they are found by a word written closed up
_HIRAGANA, _KATAKANA = re.compile("[\u3041-\u309f]"), re.compile("[\u30a1-\u30ff]")
_ALPHABETS = re.compile("[\u0e00-\u17ff]")  # among the scripts without spaces: Thai, Lao, Myanmar and Khmer
_DATE = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?")


class Token(NamedTuple):
    spelling: str
    word: str  # in lower case
    case: int
    position: int
    role: int


class Pattern(Struct, gc=False):
    """One way to satisfy a clause: all of `words`, in order if it is a phrase. `extras` only add to the score."""

    words: tuple[Token, ...]
    extras: tuple[Token, ...] = ()
    phrase: bool = False
    field: int = BODY  # BODY means anywhere
    prefix: bool = False  # its last word is only begun
    weight: float = 1.0
    variants: int = 0  # if it is another spelling or a compound of what was typed: how many its clause has
    matches: bool = True  # false: it adds to the score, but does not satisfy its clause


class Clause(Struct):
    """Something typed, with its alternatives."""

    text: str
    patterns: list[Pattern]
    sign: Literal["", "+", "-"] = ""


class Filter(Struct, frozen=True, array_like=True):
    """A document must have one of the values, or none of them. A spider's own fields are named with a dot first."""

    name: str
    values: tuple[str, ...]
    negated: bool = False


class Query(NamedTuple):
    clauses: list[Clause]
    filters: tuple[Filter, ...] = ()
    excluded: tuple[str, ...] = ()
    browses: bool = False  # it has a filter of its own, so with no words it lists whatever passes
    text: str = ""  # what is sought, as it was typed


def parse(text: str, syntax: bool = True, fields: Collection[str] = ()) -> Query:
    """`fields` names the spider's own fields. Any other word before a colon is text."""
    if len(text) > LONGEST_QUERY:
        raise QueryError(f"a query may have at most {LONGEST_QUERY} characters, and this has {len(text)}")
    if not syntax:
        chunks = [Clause(chunk, [found]) for chunk in text.split() if (found := pattern(chunk)).words]
        return Query(_by_pairs(chunks), text=text)
    clauses: list[Clause] = []
    filters: dict[tuple[str, bool], tuple[str, ...]] = {}
    excluded, joining, filtered = [], False, False
    items = list(_ITEM.finditer(text))
    for item in items:
        sign, name, quoted, bare = item.groups()
        name, value = (name or "").lower(), bare or quoted
        if name in FILTERS or name in fields:
            key = name if name in FILTERS else "." + name, sign == "-"
            if accepted := _filter_value(name, value):
                filters[key], joining = (*filters.get(key, ()), accepted), False
                excluded += [item[0][1:]] * (sign == "-")
                filtered = True
                continue
        follows_filter, filtered = filtered, False
        if item[0] == "OR" and follows_filter:  # a filter's values are alternatives already
            continue
        if item[0] == "OR" and clauses and clauses[-1].sign != "-" and item is not items[-1] and not joining:
            joining = True
            continue
        clause = _clause(item[0], sign, name, quoted, bare)
        if not clause.patterns[0].words:
            continue
        if clause.sign == "-":
            excluded.append(clause.text)
        if joining and clause.sign != "-":
            clauses[-1].text += " OR " + clause.text
            clauses[-1].patterns += clause.patterns
        else:
            clauses.append(clause)
        joining = False
    rules = tuple(Filter(name, values, negated) for (name, negated), values in filters.items())
    sought = " ".join([clause.text for clause in clauses if clause.sign != "-"])
    return Query(_by_pairs(clauses), rules, tuple(excluded), not all(rule.negated for rule in rules), sought)


def is_fragment(text: str, query: Query) -> bool:
    """Whether a clause's text is a pair that was cut from a longer run, and so means nothing to a reader."""
    return not text.isascii() and _pairs(pattern(text)) == 1 and text not in query.text.split()


def _by_pairs(clauses: list[Clause]) -> list[Clause]:
    """Text without spaces may be a whole question, so its pairs are so many words. A short run is one word."""
    found = []
    for clause in clauses:
        (first, *others), pairs = clause.patterns, 0 if clause.text.isascii() else _pairs(clause.patterns[0])
        longest = PAIRS_OF_A_SPELLED_WORD if pairs and _ALPHABETS.search(clause.text) else PAIRS_OF_A_WORD
        if pairs <= longest or others or clause.sign or first.phrase or first.prefix:
            found.append(clause)
            continue
        for unspaced, run in groupby(first.words, lambda token: token.role in (PAIR, SINGLE)):
            for words in [(token,) for token in run] if unspaced else [tuple(run)]:
                extras = tuple(t for t in first.extras if words[0].position <= t.position <= words[-1].position)
                weight = _pair_weight(words[0].word) if unspaced else 1.0
                found.append(
                    Clause(" ".join(token.spelling for token in words), [Pattern(words, extras, weight=weight)])
                )
    return found


def _pair_weight(pair: str) -> float:
    """Hiragana mostly spell endings and particles, and one word in katakana has many pairs."""
    return 0.25 if _HIRAGANA.search(pair) else 0.4 if _KATAKANA.search(pair) else 1.0


def _pairs(found: Pattern) -> int:
    return sum(token.role == PAIR for token in found.words)


def _clause(typed: str, sign: str, name: str, quoted: str | None, bare: str | None) -> Clause:
    text, field = typed[len(sign) :], FIELDS.get(name, BODY)
    operator = sign == "+" and (text[0].isalnum() or text[0] in "_-") and pattern(typed).words[:1] != ()
    if quoted is None and not field and not (_NEGATABLE.match(text) if sign == "-" else operator):
        text, sign = typed, ""
    value = (bare or quoted or "") if field or (quoted is not None and not name) else text
    if field == URL:  # as the index reads one: no host, no .html
        value = url_words(UrlParts.of(value).path if "://" in value else value) or value
    exact = bool(sign or field) or (quoted is not None and not name)
    found = pattern(value, exact)
    prefix = quoted is None and bool(re.search(r"\w\w\*$", value)) and value.count("*") == 1
    found = Pattern(found.words, () if prefix else found.extras, exact, field, prefix)
    return Clause(text, [found], "-" if sign == "-" else "+" if sign or field else "")


def _filter_value(name: str, value: str) -> str | None:
    if name not in ("after", "before"):
        value = clean(value) if name == "site" else fold(clean(value)).strip()
        return _FILETYPES.get(value.lstrip("."), value) if name == "filetype" else value
    if not (date := _DATE.fullmatch(value)):
        return None
    try:
        year, month, day = map(int, date.groups("1"))
        return str(int(datetime(year, month, day, tzinfo=UTC).timestamp()))
    except ValueError:
        return None


@lru_cache(maxsize=1 << 12)
def pattern(text: str, exact: bool = False) -> Pattern:
    """The terms of some text. If `exact`, `C++` and `--force` are not satisfied by `C` and `force`."""
    if text.isalpha() and text.isascii() and text.islower() and len(text) < 50:
        return Pattern((Token(text, text, LOWER_CASE, 0, WORD),))
    data, tokens = text.encode(errors="replace"), []
    for start, end, position, role in tokenize(data).tolist():
        spelling = data[start:end].decode()
        if not _BRIDGE.search(spelling):
            tokens.append(Token(spelling, lower(spelling), case(spelling), position, role))
    paired = {token.position + n for token in tokens if token.role == PAIR for n in (0, 1)}
    tokens = [token for token in tokens if token.role != SINGLE or token.position not in paired]
    words = [
        token for token in tokens if token.role in (WORD, SINGLE, PAIR, SYMBOL) or (exact and token.role == SIGNED)
    ]
    taken = set(words)
    extras = [token for token in tokens if token not in taken and not (token.role == PART and len(token.word) < 2)]
    # A page has the beginnings and the neighbouring pairs of a dotted name, so a query needs only the longest.
    paths = {token.word for token in extras if token.role == WHOLE and _PATH.search(token.word)}
    extras = [t for t in extras if t.word not in paths or not any(t.word in path for path in paths - {t.word})]
    return Pattern(tuple(words), tuple(extras))
