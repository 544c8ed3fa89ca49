"""What does not tell one word from another: case, accents, widths, joiners, and the forms of digits and letters."""

import re
import unicodedata

LOWER_CASE, CAPITALISED, UPPER_CASE, INNER = range(4)  # INNER: a part of a longer word

# Accents, Hebrew and Arabic vowel points, the nukta, and what cannot be seen. Other marks are part of the spelling.
_IGNORED = re.compile(
    "[\xad\u0300-\u036f\u0591-\u05c7\u061c\u0640\u064b-\u065f\u093c\u1ab0-\u1aff\u1dc0-\u1dff\u200b-\u200f"
    "\u202a-\u202e\u2060-\u206f\u20d0-\u20ff\ufe00-\ufe0f\ufeff\U000e0000-\U000e01ef]"
)
_PLAIN = {"æ": "ae", "œ": "oe", "ø": "o", "đ": "d", "ð": "d", "ł": "l", "ı": "i", "ħ": "h", "þ": "th"}
_UNDECOMPOSED = re.compile(f"[{''.join(_PLAIN)}]")
# Yeh, kaf, heh and alef, as Arabic, Persian and Urdu keyboards type them, and apostrophes.
_LOOK_ALIKES = dict(
    zip("\u064a\u0649\u0643\u0629\u06c1\u06d5\u0671’ʼ", "\u06cc\u06cc\u06a9\u0647\u0647\u0647\u0627''", strict=True)
)
_VARYING = re.compile(rf"[{''.join(_LOOK_ALIKES)}]|(?![0-9])\d")
# Cyrillic, Han and Hangul that have nothing to fold. Telling so is ten times as quick as folding them.
_SIMPLE = re.compile("[\u0410-\u0418\u041a-\u0438\u043a-\u044f\u4e00-\u9fff\uac00-\ud7a3]+")
_JOINED = re.compile(r"[^-_.:@$#+'’ʼ]+(?:[-'’ʼ][^-_.:#+'’ʼ]+)+")
_JOINERS = re.compile(r"(?<!\d)[-'’ʼ]|[-'’ʼ](?!\d)")
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\x7f’ʼ]+")
_SURROGATES = re.compile("[\ud800-\udfff]")


def lower(spelling: str) -> str:
    """A word as a dictionary would print it: in lower case, with its accents."""
    if spelling.isascii() or _SIMPLE.fullmatch(spelling):
        return spelling.lower()
    return "".join(_IGNORED.sub("", unicodedata.normalize("NFKC", spelling).lower()).split())


def fold(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    text = _IGNORED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", _UNDECOMPOSED.sub(lambda letter: _PLAIN[letter[0]], text))


def unify(text: str) -> str:
    """Folded, with one form of each digit and letter."""
    if text.isascii() or _SIMPLE.fullmatch(text):
        return text.lower()
    return _VARYING.sub(lambda found: _LOOK_ALIKES.get(found[0]) or str(int(found[0])), fold(text))


def close_up(word: str) -> str:
    """`wi-fi` and `don't` without their joiners. A flag, a longer name and a range of numbers keep theirs."""
    return _JOINERS.sub("", word) if _JOINED.fullmatch(word) else word


def is_word(text: str) -> bool:
    """Whether it is one word, and not a name made of several. Unlike `isalnum`, it allows marks."""
    return bool(_WORD.fullmatch(text))


def case(spelling: str) -> int:
    return LOWER_CASE if spelling == spelling.lower() else UPPER_CASE if spelling.isupper() else CAPITALISED


def clean(text: str) -> str:
    """Text that can be encoded."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)
