"""A server that has a companion, such as a crawl, ends when that fails."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import typer


@contextmanager
def failing_together() -> Iterator[Callable[[], None]]:
    """Gives a function, for any thread, that ends the block as Ctrl-C would and makes the exit status 1."""
    failed = []

    def fail() -> None:
        failed.append(True)
        os.kill(os.getpid(), signal.SIGTERM)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        yield fail
    if failed:
        raise typer.Exit(1)
