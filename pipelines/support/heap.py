"""Keeping a long-lived process near the size of what it holds."""

import ctypes
import time

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
_trimmed = time.monotonic()


def trim_heap(rest: float = 4.0) -> None:
    """Give freed memory back to the system: glibc would keep it, and a process would stay at its largest.

    It costs time to take that memory again, so nothing is done within `rest` seconds of the last trim.
    """
    global _trimmed
    if _trim and time.monotonic() >= _trimmed + rest:
        _trim(0)
        _trimmed = time.monotonic()
