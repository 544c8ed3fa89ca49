"""Cut UTF-8 text into tokens. Pages, queries and snippets all use this one scanner.

Only words take up positions. What a word is made of, and what it is part of, share its position, so a phrase
matches however its words were cased or joined:

    os.path.isDir_v2    words os, path, isDir, v2; parts is, Dir, v, 2;
                        wholes os.path, isDir_v2, os.path.isDir_v2, path.isDir_v2
    don't               words don, t; whole don't
"""

import unicodedata
from typing import Annotated, TypeAlias

import numpy as np

from invindex.kernels.intrinsics import address_of, i64, lowest_bit
from invindex.kernels.kernel import Array, Kernel, Text, helper, inline, record

SPACE, OTHER, OPERATOR, IDEOGRAPH, MARK, LOWER, UPPER, DIGIT = range(8)  # classes of character

# The roles of a token.
WORD = 0
PART = 1  # of a camelCase word, or either side of the number that ends a word
WHOLE = 2  # snake_case, kebab-case, dotted.name or scoped::name
SIGNED = 3  # --flag, @name, C++ or F#
SYMBOL = 4  # an operator that stands alone, such as ->>
SINGLE = 5  # one character of a script written without spaces
PAIR = 6  # two of them

LONGEST = 200  # bytes; a longer token is data, not a word
TOKEN = record(start=np.int32, end=np.int32, position=np.int32, role=np.int32)
Tokens: TypeAlias = Annotated[Array, TOKEN]

UNDERSCORE, HYPHEN, DOT, COLON, PLUS, HASH = b"_-.:+#"
SIGILS = tuple(b"@$#")
BREAKS = tuple(b" \n")
HANGUL = 0xEA, 0xED  # the range of its first bytes
APOSTROPHE, POSSESSIVE = b"'s"
UNSPACED = [  # Thai and Lao, Myanmar, Khmer, kana, Han, Hangul, compatibility Han, half-width kana
    (0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3005, 0x31FF), (0x3400, 0x9FFF), (0xAC00, 0xD7FF),
    (0xF900, 0xFAFF), (0xFF66, 0xFF9D),
]  # fmt: skip


def _classes() -> Array:
    known = {"Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "Zs": SPACE, "Zl": SPACE, "Zp": SPACE, "Cc": SPACE}
    known |= dict.fromkeys(("Ll", "Lm", "Lo", "Nl"), LOWER) | dict.fromkeys(("Mn", "Mc", "Me", "Cf"), MARK)
    table = np.array([known.get(name, OTHER) for name in map(unicodedata.category, map(chr, range(1 << 16)))], np.uint8)
    for first, last in UNSPACED:
        script = table[first : last + 1]
        script[script == LOWER] = IDEOGRAPH
    table[list(b"=<>!&|+-*/%^~@#?")] = OPERATOR
    table[[0xFF9E, 0xFF9F]] = MARK  # half-width voicing marks
    table[0x02BC] = OTHER  # an apostrophe that Unicode calls a letter
    return table


CLASSES = _classes()


@helper
def _wide(data: Text, at: int) -> tuple[int, int]:
    lead = int(data[at])
    if lead < 0xE0:
        return int(CLASSES[(lead & 31) << 6 | data[at + 1] & 63]), 2
    code = (lead & 15) << 12 | (data[at + 1] & 63) << 6 | data[at + 2] & 63
    if lead < 0xF0:
        return int(CLASSES[code]), 3
    code <<= 6  # beyond the table: old scripts and styled letters, emoji, more Han, selectors
    return (LOWER if code < 0x1F000 else OTHER if code < 0x20000 else IDEOGRAPH if code < 0x40000 else MARK), 4


@inline
def _char(data: Text, at: int, end: int) -> tuple[int, int]:
    """The class of the character at `at`, and its size in bytes."""
    if at >= end:
        return SPACE, 1
    if data[at] < 0x80:
        return int(CLASSES[data[at]]), 1
    return _wide(data, at)


@inline
def _byte(data: Text, at: int, end: int) -> int:
    return int(data[at]) if at < end else 0


@inline
def _emit(tokens: Tokens, n: int, start: int, end: int, position: int, role: int) -> int:
    token = tokens[n]
    token.start, token.end, token.position, token.role = start, end, position, role
    return n + (end - start <= LONGEST)


@helper
def _past_marks(data: Text, at: int, end: int) -> int:
    kind, size = _char(data, at, end)
    while kind == MARK:
        at += size
        kind, size = _char(data, at, end)
    return at


@inline
def _word(data: Text, at: int, end: int, position: int, tokens: Tokens, n: int) -> tuple[int, int]:
    """Emit the word at `at` and its parts. Gives its end and the new count of tokens."""
    start = part = previous = number = at
    before = SPACE
    kind, size = _char(data, at, end)
    while kind >= MARK:
        if kind != before and kind != MARK:
            cut = at if kind == UPPER and before != SPACE else part
            if kind == LOWER and before == UPPER and _char(data, at + size, end)[0] == LOWER:
                cut = previous  # HTTP|Server, but not UR|Ls
            if cut > part:
                n, part = _emit(tokens, n, part, cut, position, PART), cut
            before, number = kind, at
        if kind != MARK:
            previous = at
        at += size
        kind, size = _char(data, at, end)
    if before == DIGIT and number > part:
        n, part = _emit(tokens, n, part, number, position, PART), number
    if part > start:
        n = _emit(tokens, n, part, at, position, PART)
    return at, _emit(tokens, n, start, at, position, WORD)


@inline
def _compound(data: Text, begin: int, at: int, end: int, position: int, tokens: Tokens, n: int) -> tuple[int, int, int]:
    """Emit names joined by dots or `::`, each of them words joined by underscores or hyphens."""
    start, first, dashes = at, position, 0
    while dashes < 3 and at - dashes > begin and data[at - dashes - 1] == HYPHEN:
        dashes += 1
    if not dashes and at > begin and data[at - 1] in SIGILS:
        dashes = 1  # @property, $HOME and #include are kept as a flag is
    flag = 0 < dashes < 3 and _char(data, at, end)[0] != DIGIT
    flag = flag and (at - dashes == begin or CLASSES[data[at - dashes - 1] & 127] < MARK)
    outer, outer_position = start, first  # the name before this one
    while True:
        name, named, word, stop = at, position, at, at
        while True:
            while _byte(data, at, end) == UNDERSCORE:
                at += 1
            if _char(data, at, end)[0] < LOWER:
                break
            word = at
            at, n = _word(data, at, end, position, tokens, n)
            stop, position = at, position + 1
            if _byte(data, at, end) == HYPHEN and _char(data, at + 1, end)[0] >= LOWER:
                at += 1
            elif _byte(data, at, end) != UNDERSCORE:
                break
        if position == named:
            return at, position, n  # only underscores
        if name < word or stop < at:
            n = _emit(tokens, n, name, at, named, WHOLE)
        if flag and name == start:
            n = _emit(tokens, n, start - dashes, at, first, SIGNED)
        if name > start:
            n = _emit(tokens, n, start, at, first, WHOLE)
        if outer > start and _char(data, outer, end)[0] != DIGIT:  # the end of a version number is not a name
            n = _emit(tokens, n, outer, at, outer_position, WHOLE)
        outer, outer_position = name, named
        joint, after = _byte(data, at, end), _byte(data, at + 1, end)
        step = 1 if joint == DOT else 2 if joint == COLON and after == COLON else 0
        if not step or (_char(data, at + step, end)[0] < LOWER and _byte(data, at + step, end) != UNDERSCORE):
            break
        at += step
    if joint == PLUS and after == PLUS:
        n = _emit(tokens, n, word, at + 2, position - 1, SIGNED)
    elif joint == HASH and at - word == 1 and _char(data, at + 1, end)[0] < LOWER:
        n = _emit(tokens, n, word, at + 1, position - 1, SIGNED)
    return at, position, n


@inline
def _apostrophe(data: Text, at: int, end: int) -> int:
    """The size of the apostrophe at `at`, or 0. It may be straight, curly or the letter U+02BC."""
    first, second = _byte(data, at, end), _byte(data, at + 1, end)
    if first == 0xE2 and second == 0x80 and _byte(data, at + 2, end) == 0x99:
        return 3
    return 2 if first == 0xCA and second == 0xBC else int(first == APOSTROPHE)


@inline
def _plain_word(data: Text, at: int) -> int:
    """The length of a word of up to 7 letters from a to z that a space follows, or 0. It tests 8 bytes at once."""
    eight, each = i64(address_of(data, at)), 0x01010101010101
    low = eight & 0x7F * each  # so that a sum sets a byte's top bit, and carries no further
    letters = (low + (0x80 - 0x61) * each) & ~(low + (0x7F - 0x7A) * each) & ~eight
    size = lowest_bit(~letters & 0x80 * each | 1 << 56) >> 3
    return size if eight >> 8 * size & 255 == 32 else 0


@helper
def scan(data: Text, at: int, end: int, position: int, tokens: Tokens) -> tuple[int, int]:
    """Fill `tokens`, which must have `room(end - at)` rows. Gives their count and the next position."""
    begin, n, spaced, word, word_position, resumes = at, 0, True, at, position, -1
    while at < end:
        size = _plain_word(data, at) if spaced and at + 8 <= end else 0
        if size:
            n, position, at = _emit(tokens, n, at, at + size, position, WORD), position + 1, at + size + 1
            continue
        kind, size = _char(data, at, end)
        stop = at + size
        if kind >= LOWER or data[at] == UNDERSCORE:
            elided = at == resumes
            word, word_position = (word, word_position) if elided else (at, position)
            stop, position, n = _compound(data, begin, at, end, position, tokens, n)
            if elided and (stop > at + 1 or data[at] | 32 != POSSESSIVE):  # a stemmer takes that off anyway
                n = _emit(tokens, n, word, stop, word_position, WHOLE)
            resumes = stop + _apostrophe(data, stop, end)
        elif kind == IDEOGRAPH:
            stop = _past_marks(data, stop, end)
            n = _emit(tokens, n, at, stop, position, SINGLE)
            # A line may have been broken anywhere, except in Hangul, whose spaces are real.
            second = stop + (_byte(data, stop, end) in BREAKS and not HANGUL[0] <= data[at] <= HANGUL[1])
            following, size = _char(data, second, end)
            if following == IDEOGRAPH:
                n = _emit(tokens, n, at, _past_marks(data, second + size, end), position, PAIR)
            position += 1
        elif kind == OPERATOR and spaced:
            while _char(data, stop, end)[0] == OPERATOR:
                stop += 1
            if 2 <= stop - at <= 3 and _char(data, stop, end)[0] == SPACE:
                n = _emit(tokens, n, at, stop, position, SYMBOL)
        at, spaced = stop, kind == SPACE
    return n, position


def room(size: int) -> int:
    """More rows than a text of this many bytes can fill."""
    return 2 * size + 8


@Kernel
def _scan_all(data: Text, position: int, tokens: Tokens) -> int:
    return scan(data, 0, len(data), position, tokens)[0]


def tokenize(data: bytes, position: int = 0) -> Array:
    """The tokens of valid UTF-8, in the order in which they end."""
    tokens = np.empty(room(len(data)), TOKEN)
    return tokens[: _scan_all(np.frombuffer(data, np.uint8), position, tokens)]
