"""Keeping a long-lived process near the size of what it holds."""

import ctypes
import time

REST = 4.0  # seconds

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
_trimmed = time.monotonic()


def trim_heap(now: bool = False) -> None:
    """Give freed memory back to the system: glibc would keep it, and a process would stay at its largest.

    It costs time to take that memory again, so unless it must be `now`, this is done only every few seconds.
    """
    global _trimmed
    if _trim and (now or time.monotonic() > _trimmed + REST):
        _trim(0)
        _trimmed = time.monotonic()
