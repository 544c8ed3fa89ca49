"""The heap of a process and all below it: their anonymous memory, which the system cannot take back. Linux only."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import Any


def family(pid: int) -> list[int]:
    with suppress(OSError):
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for file in lists for child in file.read_text().split()]
        return [pid, *(member for child in children for member in family(int(child)))]
    return []


def heap(pid: int) -> int:
    """In bytes."""
    total = 0
    for member in family(pid):
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{member}/status").read_text().partition("RssAnon:")[2].split()[0]) * 1024
    return total


def peak_heap(process: "subprocess.Popen[Any]") -> int:
    """Waits for it to end."""
    peak = 0
    while process.poll() is None:
        peak = max(peak, heap(process.pid))
        time.sleep(0.05)
    return peak
