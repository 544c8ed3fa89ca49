"""Keeping a long-lived process as small as what it holds."""

import ctypes

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)


def trim_heap() -> None:
    """Give freed memory back to the system. glibc would keep it, and a process would stay at its largest."""
    if _trim:
        _trim(0)
