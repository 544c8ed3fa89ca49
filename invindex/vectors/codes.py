"""Vectors in few bits, and the loops that compare them with a query.

A vector is kept twice. Its signs take one bit a dimension: the Hamming distance between signs estimates the angle
between vectors (Charikar, 2002), and is quick enough to take for every passage. Its codes take four bits a dimension,
which give the cosine to within about 0.01. Sums are of integers, so every machine finds the same similarity.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from invindex.kernels.intrinsics import bit_count, byte_of, i64, prefetch, u32
from invindex.kernels.kernel import Array, Factors, Ints, Kernel, record

LEVELS = 15  # a code c stands for 2c - 15
ENDLESS = (1 << 32) - 1  # the square of a vector that has no direction, which makes it like nothing
UNIT = 8192  # the length of a query, in integers
FAINT = 0.6  # times a query's typical value: a sign is not compared where the query is nearer zero than this
AHEAD = 1024  # bytes of signs that take as long to compare as a read from memory

# `hash` is of what the model read, and `check` of the document's bytes from `start` to `end`.
# `square` is that of the length of its codes.
PASSAGE = record(
    hash=np.uint64, run=np.uint32, position=np.uint32, start=np.uint32, end=np.uint32, check=np.uint32, square=np.uint32
)
STRIDE = PASSAGE.itemsize
RUN, POSITION, SQUARE = (PASSAGE.fields[name][1] for name in ("run", "position", "square"))  # type: ignore[index]
ADDRESSES = record(passages=np.int64, signs=np.int64, codes=np.int64)  # of a block's arrays
# Where a document's vectors are. `norm` is the length of their sum.
SPAN = record(number=np.int32, block=np.int32, first=np.int32, count=np.int32, norm=np.float32, complete=np.bool_)
# `mean` is the cosine with the sum of the page's vectors. `passage` is the best one's number in the page.
PAGE_SIMILARITY = record(
    first=np.float64, best=np.float64, mean=np.float64, passage=np.int64, offset=np.int64, count=np.int64,
    complete=np.bool_,
)  # fmt: skip
PASSAGE_SIMILARITY = record(similarity=np.float64, run=np.int64, position=np.int64)
Addresses: TypeAlias = Annotated[Array, ADDRESSES]
Spans: TypeAlias = Annotated[Array, SPAN]


class Probe(NamedTuple):
    """A query, ready to be compared."""

    values: Array
    signs: Array
    strong: Array  # a bit for each sign that counts


def padded(dimensions: int) -> int:
    """Signs are compared 64 at a time."""
    return -(-dimensions // 64) * 64


def quantise(vectors: Array) -> tuple[Array, Array, Array]:
    """The signs, codes and square of each row. A byte holds a code from each half of the vector."""
    vectors = _pad(vectors)
    peaks = np.abs(vectors).max(axis=1, keepdims=True)
    levels = np.rint((vectors / np.where(peaks, peaks, 1) + 1) * (LEVELS / 2)).astype(np.uint8)
    low, high = np.hsplit(levels, 2)
    squares = np.where(peaks[:, 0], np.square(2 * levels.astype(np.int16) - LEVELS).sum(axis=1), ENDLESS)
    return np.packbits(vectors > 0, axis=1), low | high << 4, squares.astype(np.uint32)


def restore(codes: Array, squares: Array) -> Array:
    vectors: Array = (2.0 * np.hstack([codes & 15, codes >> 4]) - LEVELS) / np.sqrt(squares)[:, None]
    return vectors


def probe(vector: Array) -> Probe:
    vector = _pad(vector[None])[0]
    values = np.rint(vector * (UNIT / (np.linalg.norm(vector) or 1))).astype(np.int16)
    strong = np.abs(values) > FAINT * UNIT / len(values) ** 0.5
    return Probe(values, np.packbits(values > 0).view(np.int64), np.packbits(strong).view(np.int64))


def _pad(vectors: Array) -> Array:
    found = np.zeros((len(vectors), padded(vectors.shape[1])), np.float32)
    found[:, : vectors.shape[1]] = np.where(np.isfinite(vectors), vectors, 0)
    return found


@Kernel
def measure_distances(
    blocks: Addresses, spans: Spans, allowed: Factors, signs: Ints, strong: Ints, places: Ints, distances: Ints
) -> int:
    """List the spans of allowed documents, each with its first passage's distance plus its least. Gives how many."""
    found, words = 0, len(signs)
    for place in range(len(spans)):
        span = spans[place]
        if not span.count or not allowed[span.number]:
            continue
        at, first, least = blocks[span.block].signs + 8 * words * span.first, 0, 64 * words
        for passage in range(span.count):
            prefetch(at + AHEAD)
            distance = 0
            for word in range(words):
                distance += bit_count((i64(at + 8 * word) ^ signs[word]) & strong[word])
            at, first, least = at + 8 * words, first if passage else distance, min(least, distance)
        places[found], distances[found] = place, first + least
        found += 1
    return found


@Kernel
def measure_similarities(
    blocks: Addresses,
    spans: Spans,
    query: Annotated[Array, np.int16],
    pages: Annotated[Array, PAGE_SIMILARITY],
    passages: Annotated[Array, PASSAGE_SIMILARITY],
) -> None:
    """Fill `pages`, which starts as zeros, with a row for each span, and `passages` with a row for each vector."""
    half, offset, bias = len(query) // 2, 0, 0
    low, high = query[:half], query[half:]
    for value in query:
        bias += LEVELS * value
    for n in range(len(spans)):
        span, page = spans[n], pages[n]
        page.offset, page.count, page.complete = offset, span.count, span.complete
        for i in range(span.count):
            block, row = blocks[span.block], span.first + i
            stored, codes, dot = block.passages + STRIDE * row, block.codes + half * row, np.int32(0)
            for d in range(half):
                both = np.int32(byte_of(codes, d))
                dot = np.int32(dot + (both & 15) * low[d] + (both >> 4) * high[d])
            similarity = (2 * int(dot) - bias) / (UNIT * np.sqrt(u32(stored + SQUARE)))
            passage = passages[offset + i]
            passage.similarity, passage.run, passage.position = similarity, u32(stored + RUN), u32(stored + POSITION)
            page.mean += similarity / span.norm
            if i == 0:
                page.first = similarity
            if i == 0 or similarity > page.best:
                page.best, page.passage = similarity, i
        offset += span.count
