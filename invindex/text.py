"""Stored text: one stream for a barrel, compressed in frames, so that a passage costs a frame and not a page."""

import threading

import numpy as np
import zstandard

from invindex.kernel import Array

FRAME = 1 << 15
_threads = threading.local()


class TextWriter:
    def __init__(self) -> None:
        self._compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        self._waiting, self._frames, self._offsets = bytearray(), bytearray(), [0]

    def write(self, text: bytes | bytearray) -> None:
        view = memoryview(text)
        while view:
            space = FRAME - len(self._waiting)
            self._waiting += view[:space]
            view = view[space:]
            if len(self._waiting) == FRAME:
                self._seal()

    def finish(self) -> dict[str, Array]:
        self._seal()
        return {"text": np.frombuffer(self._frames, np.uint8), "frames": np.array(self._offsets, np.int64)}

    def _seal(self) -> None:
        self._frames += self._compressor.compress(self._waiting)
        self._offsets.append(len(self._frames))
        self._waiting.clear()


class TextReader:
    def __init__(self, text: Array, frames: Array) -> None:
        self._text, self._offsets = text, frames
        self._latest = -1, b""

    def read(self, start: int, end: int) -> bytes:
        first = start // FRAME
        if end <= (first + 1) * FRAME:
            return self._frame(first)[start - first * FRAME : end - first * FRAME]
        frames = b"".join([self._frame(number) for number in range(first, -(-end // FRAME))])
        return frames[start - first * FRAME : end - first * FRAME]

    def _frame(self, number: int) -> bytes:
        latest = self._latest
        if latest[0] != number:
            frame = self._text[self._offsets[number] : self._offsets[number + 1]]
            latest = self._latest = number, decompress(frame, FRAME)
        return latest[1]


def decompress(frame: Array, limit: int | None = None) -> bytes:
    if limit and zstandard.frame_content_size(frame.data) > limit:
        raise zstandard.ZstdError("a frame is too long")
    if not hasattr(_threads, "decompressor"):  # one cannot be shared between threads
        _threads.decompressor = zstandard.ZstdDecompressor()
    data: bytes = _threads.decompressor.decompress(frame.data)
    return data
