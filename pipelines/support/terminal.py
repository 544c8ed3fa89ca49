"""Text from pages stays text in a terminal."""

import re
import sys
from contextlib import suppress

_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """One line, with no escape sequence and nothing that turns the writing direction."""
    return _ACTIVE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def say(message: str) -> None:
    with suppress(OSError):  # the log may be on the disk that is full
        print(f"firkin: {plain(message)}", file=sys.stderr, flush=True)
