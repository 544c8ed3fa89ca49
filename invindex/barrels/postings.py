"""Posting lists and hitlists: how they are written, and the cursor that reads them.

A term's postings are cut into blocks. Each column of a block is bit-packed at one width, so any posting can be read
without decoding its neighbours. A block's header bounds its scores (Ding and Suel, 2011) with frequencies and lengths,
which stay true whatever the collection's statistics become. Hitlists (Brin and Page, 1998) lie apart.

    terms     sorted wordIDs               firsts  each term's first block, and then the number of blocks
    blocks    a BLOCK for each             hits    for each posting, its hits
    postings  for each block: count, width of sizes, then the columns document, count, prominence, size of hitlist
"""

from typing import Annotated, TypeAlias

import numpy as np

from invindex.kernels.intrinsics import bit_length, i64, prefetch, u8, u16, u32
from invindex.kernels.kernel import Array, Bytes, IntGrid, Ints, Kernel, Record, helper, inline, record

# The kinds of text. With 1 to 6 for headings and TERM (7) they give a hit's field and font size class.
BODY, TITLE, URL, DESCRIPTION, FRAGMENT, ANCHOR, UNINDEXED = 0, 8, 9, 10, 11, 12, 13
HEAD = 4  # runs before the first section: URL, title, description, text. A section has fragment, title and text.

BLOCK_SIZE = 64
END = 1 << 40  # the document of a cursor that has run out
PADDING = 8  # bytes after packed data, so that reading a whole machine word is safe

# `count` is of hits in the body. `prominence` is the weighted count elsewhere. Both stop at 255.
POSTING = record(document=np.uint32, size=np.uint32, count=np.uint8, prominence=np.uint8)
# `spacing` is the least document length over count.
BLOCK = record(last=np.uint32, start=np.uint32, hits=np.uint32, spacing=np.uint16, count=np.uint8, prominence=np.uint8)
# A stretch of one kind of text: its first byte in the document, its first position and how many it takes.
RUN = record(byte=np.uint32, position=np.uint32, width=np.uint32, kind=np.uint32)
# The addresses of one set of lists, and the numbers that its documents and its analyzer have in a snapshot.
SOURCE = np.dtype([(name, np.int64) for name in (
    "terms", "firsts", "blocks", "postings", "hits", "runs", "first_runs", "rows", "vocabulary", "base", "documents",
    "analyzer",
)])  # fmt: skip
CURSOR = np.dtype([(name, np.int64) for name in (
    "document", "index", "block", "first", "stop", "postings", "hitlists",
    "floor", "last", "length", "data", "document_bits", "count_bits", "prominence_bits", "passed", "hits",
)])  # fmt: skip
Layout: TypeAlias = tuple[int, int, int, int, int, int]
Postings: TypeAlias = Annotated[Array, POSTING]
Blocks: TypeAlias = Annotated[Array, BLOCK]
Sources: TypeAlias = Annotated[Array, SOURCE]
Cursors: TypeAlias = Annotated[Array, CURSOR]


def pack(terms: Array, counts: Array, postings: Array, hits: Array, lengths: Array) -> dict[str, Array]:
    """The stored form of `postings`, which are in order of term and then document; `counts` has how many a term."""
    firsts = np.concatenate([[0], np.cumsum(-(-counts // BLOCK_SIZE))])
    blocks = np.empty(firsts[-1], BLOCK)
    data = np.zeros(10 * len(postings) + 3 * len(blocks) + 2 * PADDING, np.uint8)
    size = _pack(counts, postings, lengths.astype(np.int64), blocks, data)
    packed = data[: size + PADDING]
    return {"terms": terms, "firsts": firsts.astype(np.uint32), "blocks": blocks, "postings": packed, "hits": hits}


@Kernel
def _pack(counts: Ints, postings: Postings, lengths: Ints, blocks: Blocks, data: Bytes) -> int:
    at = b = size = hits = 0
    for count in counts:
        floor, end = 0, at + count
        while at < end:
            stop, block = min(at + BLOCK_SIZE, end), blocks[b]
            block.last, block.start, block.hits = postings[stop - 1].document, size, hits
            most = prominence = longest = 0
            spacing = 0xFFFF
            for i in range(at, stop):
                p = postings[i]
                most, prominence, longest = max(most, p.count), max(prominence, p.prominence), max(longest, p.size)
                hits += p.size
                if p.count and lengths[p.document] < spacing * p.count:
                    spacing = lengths[p.document] // p.count
            block.count, block.prominence, block.spacing = most, prominence, spacing
            data[size], data[size + 1] = stop - at, bit_length(longest)
            bit = 8 * (size + 2)
            for i in range(at, stop):
                bit = _put(data, bit, postings[i].document - floor, bit_length(block.last - floor))
            for i in range(at, stop):
                bit = _put(data, bit, postings[i].count, bit_length(most))
            for i in range(at, stop):
                bit = _put(data, bit, postings[i].prominence, bit_length(prominence))
            for i in range(at, stop):
                bit = _put(data, bit, postings[i].size, bit_length(longest))
            at, b, size, floor = stop, b + 1, (bit + 7) >> 3, block.last + 1
    return size


@inline
def _put(data: Bytes, bit: int, value: int, width: int) -> int:
    at, rest = bit >> 3, np.int64(value) << (bit & 7)
    while rest:
        data[at] |= rest & 255
        at, rest = at + 1, rest >> 8
    return bit + width


@inline
def _get(data: int, bit: int, width: int) -> int:
    return i64(data + (bit >> 3)) >> (bit & 7) & ((1 << width) - 1)


@inline
def list_length(source: Record, number: int) -> int:
    """The postings of the term with this number. Only its last block may be short."""
    if number < 0:
        return 0
    first, last = u32(source.firsts + 4 * number), u32(source.firsts + 4 * number + 4) - 1
    fetch(source.postings, source.blocks + 16 * first)  # whoever asks will read it next
    return BLOCK_SIZE * (last - first) + u8(source.postings + u32(source.blocks + 16 * last + 4))


@helper
def start(cursor: Record, source: Record, number: int) -> None:
    """Put a cursor before the first posting of the term with this number."""
    if number < 0:
        cursor.document, cursor.last, cursor.block, cursor.stop = END, -1, 0, 0
        return
    first, stop = u32(source.firsts + 4 * number), u32(source.firsts + 4 * number + 4)
    cursor.first = cursor.block = source.blocks + 16 * first
    cursor.stop, cursor.postings, cursor.hitlists = source.blocks + 16 * stop, source.postings, source.hits
    cursor.document = cursor.last = -1


# Sources come in pairs, a barrel's text and then its anchor text. So do a term's cursors, and its frequencies.


@inline
def list_of(term: int, anchor: int) -> int:
    return 2 * term + anchor


@inline
def term_of(c: int) -> int:
    return c >> 1


@inline
def is_anchor(c: int) -> int:
    return c & 1


@inline
def start_all(cursors: Cursors, sources: Sources, s: int, numbers: IntGrid) -> None:
    """Start every term's two cursors in the barrel whose text is source `s`."""
    for c in range(len(cursors)):
        start(cursors[c], sources[s + is_anchor(c)], numbers[s + is_anchor(c), term_of(c)])


@inline
def header(block: int) -> tuple[int, int, int, int]:
    """A block's last document, least spacing, greatest count and greatest prominence."""
    return u32(block), u16(block + 12), u8(block + 14), u8(block + 15)


@inline
def skip(cursor: Record, target: int) -> bool:
    """Pass the blocks that end before `target`, by their headers alone. False if none is left."""
    block = cursor.block
    while block < cursor.stop and u32(block) < target:
        block += 16
    cursor.block = block
    return bool(block < cursor.stop)


@inline
def fetch(postings: int, block: int) -> None:
    """Have a block's postings on their way from memory."""
    prefetch(postings + u32(block + 4))
    prefetch(postings + u32(block + 4) + 64)


@helper
def _enter(cursor: Record, target: int) -> bool:
    """Move to the first block that reaches `target`."""
    if not skip(cursor, target):
        cursor.document = END
        return False
    block = cursor.block
    stored = layout_at(cursor, block)
    cursor.data, cursor.floor, cursor.length, cursor.document_bits, cursor.count_bits, cursor.prominence_bits = stored
    cursor.last, cursor.index = u32(block), -1
    cursor.passed, cursor.hits = 0, cursor.hitlists + u32(block + 8)
    return True


@inline
def seek(cursor: Record, target: int) -> int:
    """Move forward to the first document at or after `target`, and give it."""
    if cursor.document < target:
        _advance(cursor, target)
    return int(cursor.document)


@helper
def _advance(cursor: Record, target: int) -> None:
    if target <= cursor.last or _enter(cursor, target):
        block, index = layout(cursor), cursor.index + 1
        if posting(block, index)[0] < target:
            index = place(block, target)
        cursor.index, cursor.document = index, posting(block, index)[0]


@inline
def layout(cursor: Record) -> Layout:
    """The cursor's block as plain numbers, which a loop can keep in registers."""
    return cursor.data, cursor.floor, cursor.length, cursor.document_bits, cursor.count_bits, cursor.prominence_bits


@inline
def layout_at(cursor: Record, block: int) -> Layout:
    """The same for any block of the cursor's list."""
    last, _, count, prominence = header(block)
    data, floor = cursor.postings + u32(block + 4) + 2, u32(block - 16) + 1 if block > cursor.first else 0
    return data, floor, u8(data - 2), bit_length(last - floor), bit_length(count), bit_length(prominence)


@inline
def block_length(block: Layout) -> int:
    return block[2]


@inline
def place(block: Layout, target: int) -> int:
    """The index of the first document at or after `target`, in a block that reaches it.

    Each round reads three places, which the processor does at once, and nothing branches on what they hold.
    """
    data, floor, length, bits, _, _ = block
    index, wanted = 0, target - floor
    for step in (16, 4, 1):
        passed = 0
        for n in (1, 2, 3):
            passed += _get(data, min(index + n * step - 1, length - 1) * bits, bits) < wanted
        index += passed * step
    return index


@inline
def posting(block: Layout, index: int) -> tuple[int, int, int]:
    """The document, count and prominence at `index` in a block."""
    data, floor, length, documents, counts, prominences = block
    return (
        floor + _get(data, index * documents, documents),
        _get(data, length * documents + index * counts, counts),
        _get(data, length * (documents + counts) + index * prominences, prominences) if prominences else 0,
    )


@inline
def hitlist_size(cursor: Record, index: int) -> int:
    bits, before = u8(cursor.data - 1), cursor.document_bits + cursor.count_bits + cursor.prominence_bits
    return _get(cursor.data, cursor.length * before + index * bits, bits)


@helper
def hitlist(cursor: Record) -> tuple[int, int]:
    """The addresses at which the current posting's hits start and end."""
    at = cursor.hits
    for index in range(cursor.passed, cursor.index):
        at += hitlist_size(cursor, index)
    cursor.passed, cursor.hits = cursor.index, at
    return at, at + hitlist_size(cursor, cursor.index)


# A hit is a varint: the distance from the last hit, and a bit that says whether its style differs. If so the style
# follows, as a varint of case (2 bits), form (5 bits) and kind.


@inline
def case_of(style: int) -> int:
    return style & 3


@inline
def form_of(style: int) -> int:
    return style >> 2 & 31


@inline
def kind_of(style: int) -> int:
    return style >> 7


@inline
def write_hit(hits: Bytes, at: int, gap: int, style: int, last_style: int, dry: bool) -> int:
    at = _write_varint(hits, at, gap << 1 | (style != last_style), dry)
    return at if style == last_style else _write_varint(hits, at, style, dry)


@inline
def _write_varint(hits: Bytes, at: int, value: int, dry: bool) -> int:
    while True:
        if not dry:
            hits[at] = value & 127 | (128 if value > 127 else 0)
        at, value = at + 1, value >> 7
        if not value:
            return at


@inline
def read_hit(at: int, position: int, style: int) -> tuple[int, int, int]:
    """From the last hit's position and style: the address of the next hit, and this one's position and style."""
    word = i64(at)
    (size, value), differs = _short_varint(word), -(word & 1)
    changed = word >> (8 * size) & 255
    if word & 0x8080 != 0x8080 and not changed & differs & 128:  # nearly always, and then nothing else branches
        return at + size - differs, position + (value >> 1), changed & differs | style & ~differs
    while size < 5 and word >> (8 * size - 1) & 1:
        size, value = size + 1, value | (word >> (8 * size) & 127) << (7 * size)
    more, changed = _short_varint(word >> (8 * size))
    return at + size + (more & differs), position + (value >> 1), changed & differs | style & ~differs


@inline
def _short_varint(word: int) -> tuple[int, int]:
    second = word >> 7 & 1
    return 1 + second, word & 127 | word >> 1 & 0x3F80 & -second


@inline
def runs_of(source: Record, document: int) -> tuple[int, int]:
    """The number of a document's first run, and of the next document's."""
    return u32(source.first_runs + 4 * document), u32(source.first_runs + 4 * document + 4)


@inline
def run(source: Record, number: int) -> tuple[int, int, int]:
    """A run's first position, width and kind."""
    at = source.runs + 16 * number
    return u32(at + 4), u32(at + 8), u32(at + 12)
