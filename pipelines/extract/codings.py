"""Decompression that stops at a limit, so that a bomb costs no more than a large file does."""

import re
import struct
import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pipelines.extract.base import Unreadable

ACCEPTED = "gzip, deflate, br, zstd"
GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"

_STEP = 1024  # compressed bytes at a time; so few cannot make more than 32 MB
_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*<[!?a-zA-Z][\t-~]{16}")


class CutShort(Unreadable):
    """A compressed stream has no end."""


def undo(body: bytes, codings: str, limit: int, whole: bool = False) -> bytes:
    """The bytes under a Content-Encoding header's codings. Unless they must be `whole`, what precedes a cut is kept."""
    for coding in reversed(codings.lower().replace(",", " ").split()):
        body, ended = _unpack(body, coding, limit + 1)
        if len(body) > limit:
            raise Unreadable("parser_limit", f"larger than {limit >> 20} MB when unpacked (max_unpacked_mb)")
        if whole and not ended:
            raise CutShort("unparseable", f"its {coding} data is cut short")
    return body


def unpack(body: bytes, coding: str, size: int) -> bytes:
    """The first `size` bytes."""
    return _unpack(body, coding, size)[0][:size]


def _unpack(body: bytes, coding: str, size: int) -> tuple[bytes, bool]:
    """About the first `size` bytes, and whether the stream ended. A label that is plainly false is ignored."""
    try:
        if coding in ("gzip", "x-gzip") and body.startswith(GZIP):
            unpacked, last = _frames(body, GZIP, size, lambda: zlib.decompressobj(31))
            return unpacked, last.eof or _lacks_only_its_trailer(last, unpacked)
        if coding == "zstd" and body.startswith(ZSTD):
            import zstandard

            unpacked, last = _frames(body, ZSTD, size, zstandard.ZstdDecompressor().decompressobj)
            return unpacked, last.eof
        if coding == "deflate" and body and not _MARKUP.match(body):  # with zlib's header or, wrongly, without
            wrapped = body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
            stream = zlib.decompressobj(15 if wrapped else -15)
            return stream.decompress(body, size), stream.eof
        if coding == "br" and body and not _MARKUP.match(body):
            import brotli  # type: ignore[import-untyped]

            last = brotli.Decompressor()
            return bytes(last.process(body, output_buffer_limit=size)), last.is_finished()
    except MemoryError:
        raise
    except Exception as error:  # each library has its own
        raise Unreadable("unparseable", f"damaged {coding} data: {error}") from error
    return body, True


def _frames(body: bytes, signature: bytes, size: int, new_decompressor: Callable[[], Any]) -> tuple[bytes, Any]:
    """The content of frames that follow each other, and the decompressor of the last."""
    unpacked, at = bytearray(), 0
    while body.startswith(signature, at) and len(unpacked) < size:
        frame = new_decompressor()
        while not frame.eof and at < len(body) and len(unpacked) < size:
            unpacked += frame.decompress(step := body[at : at + _STEP])
            at += len(step) - len(frame.unused_data)
    return bytes(unpacked), frame


def _lacks_only_its_trailer(frame: Any, unpacked: bytes) -> bool:
    """Some servers leave off gzip's checksum, though the data has come to its end."""
    with suppress(zlib.error):
        return not frame.decompress(struct.pack("<II", zlib.crc32(unpacked), len(unpacked))) and frame.eof
    return False
