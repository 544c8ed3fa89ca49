"""The time from the first `firkin up` on a machine to the first search result.

    python benchmarks/first_result.py URL WORD [--runs 3]

Serve the site on loopback, and name a word of its first page. Each run has a new data folder and an empty kernel cache.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from statistics import median
from urllib.parse import urlencode
from urllib.request import urlopen


def finds(port: int, word: str) -> bool:
    with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/api/search?{urlencode({'q': word})}") as reply:
        return bool(json.load(reply)["results"])
    return False


def first_result(url: str, word: str) -> float:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as scratch:
        command, began = [sys.executable, "-m", "firkin", "up", url, "--port", str(port)], time.monotonic()
        variables = os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/kernels"}
        with subprocess.Popen(command, cwd=scratch, env=variables, stdout=subprocess.DEVNULL) as firkin:
            try:
                while not finds(port, word):
                    if firkin.poll() is not None:
                        sys.exit("firkin up has ended")
                    time.sleep(0.1)
                return time.monotonic() - began
            finally:
                firkin.terminate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("url")
    parser.add_argument("word")
    parser.add_argument("--runs", type=int, default=3)
    given = parser.parse_args()
    times = [first_result(given.url, given.word) for _ in range(given.runs)]
    print(f"median {median(times):.1f} s of", ", ".join(f"{seconds:.1f}" for seconds in times))


if __name__ == "__main__":
    main()
