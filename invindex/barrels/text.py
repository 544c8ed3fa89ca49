"""Stored text: one stream for a barrel, compressed in small frames, so that a passage costs a frame and not a page.

Small frames compress badly alone, so they share a dictionary that is trained on the barrel's own text.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress

import numpy as np
from zstandard import (
    ZstdCompressionDict,
    ZstdCompressor,
    ZstdDecompressor,
    ZstdError,
    frame_content_size,
    train_dictionary,
)

from invindex.kernels.kernel import Array

FRAME = 1 << 13
LEVEL, COMPACT_LEVEL = 2, 7  # the second takes five times as long, saves a sixth, and reads as fast
LARGEST_DICTIONARY = 1 << 18
SMALLEST_TRAINED = 1 << 20  # less text than this would not repay a dictionary
SAMPLE = 1 << 12


def samples(read: Callable[[int, int], bytes], size: int, total: int) -> list[bytes]:
    """One stream's share of the training text for a barrel that will have `total` bytes."""
    if total < SMALLEST_TRAINED:
        return []
    step = SAMPLE * total // (12 * _dictionary_size(total))
    return [read(start, start + SAMPLE) for start in range(0, size - SAMPLE, step)]


def write_text(
    pieces: Iterable[bytes | bytearray], sampled: list[bytes], total: int, level: int = LEVEL
) -> dict[str, Array]:
    dictionary = None
    if sampled:
        with suppress(ZstdError):  # some text has nothing to learn from
            size = _dictionary_size(total)
            dictionary = train_dictionary(size, [*sampled], k=400, d=8, f=18, steps=1, split_point=1.0, level=level)
            dictionary.precompute_compress(level=level)
    compressor = ZstdCompressor(level, dictionary, write_checksum=True, write_dict_id=False)
    waiting, frames, offsets = bytearray(), bytearray(), [0]

    def seal() -> None:
        frames.extend(compressor.compress(waiting))
        offsets.append(len(frames))
        waiting.clear()

    for piece in pieces:
        view = memoryview(piece)
        while view:
            space = FRAME - len(waiting)
            waiting += view[:space]
            view = view[space:]
            if len(waiting) == FRAME:
                seal()
    seal()
    return {
        "text": np.frombuffer(frames, np.uint8),
        "frames": np.array(offsets, np.int64),
        "dictionary": np.frombuffer(dictionary.as_bytes() if dictionary else b"", np.uint8),
    }


def _dictionary_size(total: int) -> int:
    return min(total // 64, LARGEST_DICTIONARY)


class Decompressors:
    """A decompressor serves one thread at a time, so a barrel keeps as many as have been wanted at once."""

    def __init__(self, dictionary: Array) -> None:
        self._dictionary = ZstdCompressionDict(dictionary.tobytes()) if len(dictionary) else None
        self._idle: list[ZstdDecompressor] = []

    def decompress(self, frame: memoryview) -> bytes:
        if frame_content_size(frame) > FRAME:
            raise ZstdError("a frame is too long")
        try:
            decompressor = self._idle.pop()
        except IndexError:
            decompressor = ZstdDecompressor(self._dictionary)
        text = decompressor.decompress(frame)
        self._idle.append(decompressor)
        return text


class TextReader:
    def __init__(self, text: Array, frames: Array, decompressors: Decompressors) -> None:
        self._text, self._offsets, self._decompressors = text.data, frames, decompressors
        self._latest = -1, b""

    def read(self, start: int, end: int) -> bytes:
        first, skipped = divmod(start, FRAME)
        if end <= (first + 1) * FRAME:
            return self._frame(first)[skipped : skipped + end - start]
        frames = b"".join([self._frame(number) for number in range(first, -(-end // FRAME))])
        return frames[skipped : skipped + end - start]

    def _frame(self, number: int) -> bytes:
        latest = self._latest
        if latest[0] != number:
            frame = self._text[self._offsets.item(number) : self._offsets.item(number + 1)]
            latest = self._latest = number, self._decompressors.decompress(frame)
        return latest[1]
