"""The indexer of a running crawl, in a process of its own.

It needs nothing but the repository's log. Apart from the crawl it has a core and a GIL to itself, and loading or
compiling its kernels holds up no fetch.
"""

import asyncio
import gc
import os
import queue
import sys
import threading
from pathlib import Path
from typing import IO, Any

from msgspec import json

from invindex import FirkinError, errors
from pipelines.repository.folder import DataFolder
from pipelines.support.terminal import say


class IndexerProcess:
    """Calls the methods of an `Indexer`, one at a time."""

    def __init__(self, folder: DataFolder, lock: IO[bytes]) -> None:
        self._folder, self._lock = folder, lock
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def start(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-c", "from pipelines.indexer.process import main; main()", self._folder.path),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            pass_fds=[self._lock.fileno()],  # the folder stays locked for as long as either process lives
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
            limit=1 << 32,
        )

    async def call(self, method: str, *arguments: object) -> Any:
        return await asyncio.shield(self._call(method, arguments))  # an unread answer would go to the next caller

    async def close(self) -> None:
        """Ends it at once. What it had not committed is still in the log."""
        if self._process and self._process.returncode is None:
            self._process.kill()
            await self._process.wait()

    async def _call(self, method: str, arguments: object) -> Any:
        async with self._turn:
            assert self._process and self._process.stdin and self._process.stdout
            if not self._process.stdin.is_closing():
                self._process.stdin.write(json.encode([method, arguments]) + b"\n")
            if not (line := await self._process.stdout.readline()):
                status = await self._process.wait()
                raise FirkinError(f"the indexer ended with status {status}; `firkin check` looks for damage")
        error, result = json.decode(line)
        if error:
            raise getattr(errors, error, FirkinError)(result)
        return result


def announce_compiling() -> None:
    say("compiling the search kernels; this happens once, and takes up to a minute")


def main() -> None:
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    gc.set_threshold(50_000)
    from invindex import warm_up
    from pipelines.indexer.indexer import indexing

    try:
        warm_up(announce_compiling)
        with indexing(DataFolder(Path(sys.argv[1]))) as indexer:
            while True:
                method, arguments = json.decode(requests.get())
                _answer("", getattr(indexer, method)(*arguments))
    except FirkinError as error:
        _answer(type(error).__name__, str(error))
    os._exit(1)


def _listen(requests: queue.SimpleQueue[bytes]) -> None:
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)  # the crawl is gone


def _answer(error: str, result: object) -> None:
    sys.stdout.buffer.write(json.encode([error, result]) + b"\n")
    sys.stdout.buffer.flush()
