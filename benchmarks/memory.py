"""The heap of a process and all below it: their anonymous memory, which the system cannot take back. Linux only."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any


def heap(pid: int) -> int:
    """In bytes."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return own + sum(heap(int(child)) for file in lists for child in file.read_text().split())
    return 0


def peak_heap(process: "subprocess.Popen[Any]") -> int:
    """Waits for it to end."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, heap(process.pid))
        time.sleep(0.05)
    return peak
