"""Decompression that stops at a limit, so that a bomb costs no more than a large file does."""

import zlib

from pipelines.extract.base import Unreadable

GZIP = b"\x1f\x8b"


def undo(body: bytes, codings: str, limit: int) -> bytes:
    """The bytes under a Content-Encoding header's codings."""
    for coding in reversed(codings.lower().replace(",", " ").split()):
        if len(body) <= limit:
            body = unpack(body, coding, limit + 1)
    if len(body) > limit:
        raise Unreadable("parser_limit", f"larger than {limit >> 20} MB when unpacked (max_unpacked_mb)")
    return body


def unpack(body: bytes, coding: str, size: int) -> bytes:
    """About the first `size` bytes. What comes before a cut is kept, and a label that is plainly false is ignored."""
    try:
        if coding in ("gzip", "x-gzip") and body.startswith(GZIP):
            unpacked = bytearray()
            while body.startswith(GZIP) and len(unpacked) < size:
                member = zlib.decompressobj(wbits=31)
                unpacked += member.decompress(body, size - len(unpacked))
                body = member.unused_data
            return bytes(unpacked)
        if coding == "deflate":  # with zlib's header or, against the standard, without
            wrapped = body[:1] and body[0] & 15 == 8 and int.from_bytes(body[:2]) % 31 == 0
            return zlib.decompressobj(wbits=15 if wrapped else -15).decompress(body, size)
        if coding == "zstd":
            import zstandard

            return zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True).read(size)
        if coding == "br":
            import brotli  # type: ignore[import-untyped]

            return bytes(brotli.Decompressor().process(body, output_buffer_limit=size))
    except MemoryError:
        raise
    except Exception as error:  # each library has its own
        raise Unreadable("unparseable", f"damaged {coding} data: {error}") from error
    return body
