"""Sloppy answers. aiohttp's parser refuses much that browsers take, so each head is put in order before it sees it.

That costs microseconds and no second request.
"""

import asyncio
import re
from urllib.parse import quote

import aiohttp
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection

from crawler.schemes.base import Failed

MAX_BYTES = 256 * 1024  # of a head, as in Chromium

_STATUS = re.compile(rb"HTTP/(\d)(?:\.(\d))?[ \t]+(\d{3})", re.IGNORECASE)
_END = re.compile(rb"\n\r?\n")
_FOLD = re.compile(rb"\n[ \t]+")
_FIELD = re.compile(rb"^([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.MULTILINE)
_CONTROLS = bytes.maketrans(bytes([*range(10), *range(11, 32), 127]), b" " * 32)
_ASCII = bytes(range(128))


def tidy(head: bytes) -> bytes:
    """The lines after the status line as RFC 9112 wants them. One that is no header is dropped."""
    lines, lengths, chunked = [], set[int](), False
    for name, value in _FIELD.findall(_FOLD.sub(b" ", head.translate(_CONTROLS))):
        match name.lower():
            case b"content-length":
                lengths.update(int(each) for each in value.split(b",") if each.strip().isdigit() and len(each) < 20)
            case b"transfer-encoding":
                chunked |= b"chunked" in value.lower()
            case b"location":  # its bytes name the page, whatever their encoding
                lines.append(b"Location: %b\r\n" % quote(value.strip(), _ASCII).encode())
            case _:
                lines.append(b"%b: %b\r\n" % (name, value.strip()))
    # Chunks overrule a length (section 6.3). Lengths that differ stay, to be refused.
    lines += [b"Transfer-Encoding: chunked\r\n"] if chunked else [b"Content-Length: %d\r\n" % n for n in lengths]
    return b"".join(lines)


class TidyResponse(aiohttp.ClientResponse):
    async def start(self, connection: Connection) -> aiohttp.ClientResponse:
        if connection.transport and connection.protocol is not None:
            connection.transport.set_protocol(_Tidier(self, connection.protocol))
        return await super().start(connection)


class _Tidier(asyncio.Protocol):
    """Stands between the connection and aiohttp's parser, for one answer."""

    def __init__(self, response: aiohttp.ClientResponse, parser: ResponseHandler) -> None:
        self._response, self._parser = response, parser
        self._held: bytes | None = b""  # until the head is whole

    def data_received(self, data: bytes) -> None:
        if self._held is None:
            return self._feed(data)
        self._held += data
        # What precedes the status line was left over from the connection's last answer.
        while (status := _STATUS.search(self._held)) and (end := _END.search(self._held, status.end())):
            fields, self._held = self._held[status.end() : end.start()], self._held[end.end() :]
            if not status[3].startswith(b"1"):  # or the real answer is still to come
                version = b"1.0" if status.group(1, 2) == (b"1", b"0") else b"1.1"
                # The head goes by itself: bytes beyond the body's end then cost the connection, and not the answer.
                self._feed(b"HTTP/%b %b \r\n%b\r\n" % (version, status[3], tidy(fields.partition(b"\n")[2])))
                return self._release()
        if len(self._held) > MAX_BYTES:
            self._parser.set_exception(Failed("unreachable", f"its answer has over {MAX_BYTES >> 10} kB of headers"))
            self._held = None
        return None

    def connection_lost(self, error: Exception | None) -> None:
        self._release()
        self._parser.connection_lost(error)

    def pause_writing(self) -> None:
        self._parser.pause_writing()

    def resume_writing(self) -> None:
        self._parser.resume_writing()

    def _release(self) -> None:
        held, self._held = self._held, None
        if held:
            self._feed(held)

    def _feed(self, data: bytes) -> None:
        if not self._parser.exception():
            self._parser.data_received(data)
            if self._parser.exception():
                asyncio.get_running_loop().call_soon(self._break_off)

    def _break_off(self) -> None:
        """aiohttp would leave the body's reader waiting."""
        if (body := getattr(self._response, "content", None)) and not body.is_eof():
            body.set_exception(Failed("unreachable", "its answer is not valid HTTP (a chunk is damaged)"))
