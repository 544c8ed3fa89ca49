"""The process that parses for a `Parser`. It reads frames from a socket and answers each in order.

A page that passes a limit, or breaks a library, ends the process; the parser then starts another.
"""

import ctypes
import gc
import os
import resource
import signal
import socket
import struct
import sys
from contextlib import suppress
from pathlib import Path

from msgspec import msgpack

from pipelines.extract import ExtractConfig, Unreadable, extract
from pipelines.items.page import Fetched, Page

Answer = Page | tuple[str, str]  # a page, or the outcome and detail of an Unreadable
LENGTH = struct.Struct("<I")
HUGE = 2 << 20  # bytes. A page's tree takes twenty times its size, so such pages are parsed one at a time
_PR_SET_PDEATHSIG = 1


def frame(message: object) -> bytes:
    packed = msgpack.encode(message)
    return LENGTH.pack(len(packed)) + packed


def serve(connection: socket.socket) -> None:
    """The first frame holds the options, and its answer says that the worker is warm."""
    incoming, decoder = connection.makefile("rb"), msgpack.Decoder(Fetched)

    def receive() -> bytes:
        header = incoming.read(LENGTH.size)
        if len(header) < LENGTH.size or len(message := incoming.read(size := LENGTH.unpack(header)[0])) < size:
            raise ConnectionError
        return message

    options = ExtractConfig.model_validate_json(msgpack.decode(receive()))
    _limit_memory(options.parse_memory_mb << 20)
    gc.freeze()
    gc.set_threshold(50_000)
    connection.sendall(frame(None))
    while True:
        fetched = decoder.decode(receive())
        # Nothing handles SIGALRM, so it ends the process even in the middle of a C library.
        signal.setitimer(signal.ITIMER_REAL, options.parse_seconds)
        try:
            answer = frame(extract(fetched, options))
        except Unreadable as error:
            answer = frame((error.outcome, error.detail))
        except (TypeError, ValueError) as error:
            answer = frame(("unparseable", f"its extractor made a faulty page: {error}"))
        signal.setitimer(signal.ITIMER_REAL, 0)
        connection.sendall(answer)
        if len(fetched.body) > HUGE and (give_back := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            give_back(0)  # or glibc would keep what the tree took


def _limit_memory(allowance: int) -> None:
    """Allow this much beyond what the process has now. Only Linux enforces it."""
    with suppress(OSError, ValueError):  # ValueError: a lower limit is in force already
        limit = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize() + allowance
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    if sys.platform == "linux":  # elsewhere an orphan ends when its page does, on finding the socket closed
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    with suppress(ConnectionError):
        serve(socket.socket(fileno=os.dup(0)))
