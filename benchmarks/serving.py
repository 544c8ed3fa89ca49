"""Time the whole of /api/search, over HTTP.

    python benchmarks/serving.py latency DATA QUERIES...   one client, one query at a time
    python benchmarks/serving.py load DATA QUERIES...      wrk: 32 connections for a minute, then an overload
    python benchmarks/serving.py meaning DATA QUERIES...   the median with vectors and without; run `firkin embed` first
    python benchmarks/serving.py log DATA QUERIES...       the median with the query log on and off

DATA is a data folder, which is served on a free loopback port. To measure during a crawl, start one on that folder
first. Each QUERIES file has one query a line, as plain text or as JSON with a "query". Every query searches all sites,
and goes into DATA's query log, so use a copy of a folder that is in service.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

SERVE = (
    "import sys, pathlib, api, pipelines.support.config as config;"
    "api.serve(pathlib.Path(sys.argv[1]), config.load_table('serve', api.ServeConfig, dict(host='127.0.0.1', port=0)))"
)
WRK = """
local paths, at, threads = {}, 0, {}
statuses = {}
for line in io.lines(%s) do paths[#paths + 1] = line end
function setup(thread) threads[#threads + 1] = thread end
function request() at = at %% #paths + 1; return wrk.format("GET", paths[at]) end
function response(status) statuses[status] = (statuses[status] or 0) + 1 end
function done(summary, latency)
  local counts, e = threads[1]:get("statuses"), summary.errors
  local ok, refused = counts[200] or 0, counts[503] or 0
  print(string.format("%%.0f queries a second; median %%.1f ms, 99th percentile %%.1f ms; %%d refused, %%d errors",
    ok / summary.duration * 1e6, latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, refused,
    summary.requests - ok - refused + e.connect + e.read + e.write + e.timeout))
end
"""


def read_queries(files: list[Path]) -> list[str]:
    lines = [line for file in files for line in file.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
    return [json.loads(line)["query"] if line.startswith('{"') else line for line in lines]


def get(connection: HTTPConnection, path: str) -> tuple[int, bytes]:
    connection.request("GET", path)
    reply = connection.getresponse()
    return reply.status, reply.read()


@contextmanager
def serving(data: Path, **variables: str) -> Iterator[HTTPConnection]:
    command = [sys.executable, "-c", SERVE, str(data)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | variables) as server:
        try:
            assert server.stdout
            if not (greeting := server.stdout.readline()):
                sys.exit("the server did not start")
            connection = HTTPConnection(urlsplit(greeting.split()[-1]).netloc)
            while b"starting" in get(connection, "/healthz")[1]:
                time.sleep(0.2)
            if not (pages := json.loads(get(connection, "/api/stats")[1]).get("documents")):
                sys.exit(f"{data} has no pages that can be searched")
            print(f"{pages:,} pages")
            yield connection
        finally:
            server.terminate()


def timed(connection: HTTPConnection, path: str) -> float:
    """Milliseconds."""
    started = time.perf_counter()
    status, body = get(connection, path)
    if status != 200:
        sys.exit(f"{path}: {status} {body.decode()}")
    return (time.perf_counter() - started) * 1000


def latency(connection: HTTPConnection, paths: list[str]) -> None:
    """The first pass counts too: it is what a user meets after a restart."""
    for label in ("first pass", "second pass"):
        times = [timed(connection, path) for path in paths]
        print(
            f"{label}: {len(times)} queries; median {statistics.median(times):.1f} ms, "
            f"99th percentile {statistics.quantiles(times, n=100, method='inclusive')[-1]:.1f} ms, "
            f"mean {statistics.mean(times):.1f} ms, slowest {max(times):.1f} ms"
        )


def meaning(connection: HTTPConnection, data: Path, paths: list[str]) -> None:
    """A second server has no model. The two take each query in turn, so that they meet the same noise."""
    vectors = json.loads(get(connection, "/api/stats")[1])["vectors"]
    if not vectors or vectors["problem"] or vectors["complete"] < vectors["pages"]:
        sys.exit(f"the vectors are not ready: {vectors}")
    with serving(data, FIRKIN_MODEL="none") as plain:
        connection.close()  # it has idled, and opens again by itself
        for label in ("first pass", "second pass"):
            pairs = [(timed(connection, path), timed(plain, path)) for path in paths]
            on, off = map(statistics.median, zip(*pairs, strict=True))
            print(f"{label}: median {on:.1f} ms with vectors, {off:.1f} ms without: {on / off:.2f} times")


def log(connection: HTTPConnection, data: Path, paths: list[str]) -> None:
    """A second server keeps no log. Each query goes to both, and they take turns to be first."""
    with serving(data, FIRKIN_QUERY_LOG_DAYS="0") as unlogged:
        connection.close()
        for turn, label in enumerate(("first pass", "second pass", "third pass")):
            times: dict[HTTPConnection, list[float]] = {connection: [], unlogged: []}
            for n, path in enumerate(paths, turn):
                for server in (connection, unlogged) if n % 2 else (unlogged, connection):
                    times[server].append(timed(server, path))
            on, off = map(statistics.median, times.values())
            print(f"{label}: median {on:.2f} ms with the log, {off:.2f} ms without: {on / off:.3f} times")
    if not (data / "queries.sqlite").exists():
        sys.exit("nothing was logged: is query_log_days 0, or the folder read-only?")


def load(connection: HTTPConnection, paths: list[str], seconds: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        listed, script = Path(scratch, "paths"), Path(scratch, "load.lua")
        listed.write_text("\n".join(paths))
        script.write_text(WRK % json.dumps(str(listed)))
        for connections, duration in ((32, seconds), (512, min(seconds, 10))):
            options = ["-t1", f"-c{connections}", f"-d{duration}s", "--timeout=10s", f"-s{script}"]
            command = ["wrk", *options, f"http://127.0.0.1:{connection.port}"]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
                waits = refusals(connection.port, paths[0], wrk) if connections > 32 else []
                print(f"{connections} connections, {duration} s: {wrk.communicate()[0].splitlines()[-1]}")
            if waits:
                print(f"A new client's 503: median {statistics.median(waits):.0f} ms, slowest {max(waits):.0f} ms")


def refusals(port: int, path: str, wrk: "subprocess.Popen[str]") -> list[float]:
    """The milliseconds from connecting to a 503, for as long as the load lasts."""
    waits = []
    while wrk.poll() is None:
        started = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", port)) as newcomer:
            if get(newcomer, path)[0] == 503:
                waits.append((time.perf_counter() - started) * 1000)
        time.sleep(0.05)
    return waits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("mode", choices=["latency", "load", "meaning", "log"])
    parser.add_argument("data", type=Path)
    parser.add_argument("queries", type=Path, nargs="+")
    parser.add_argument("--seconds", type=int, default=60, help="how long the load lasts")
    arguments = parser.parse_args()
    if arguments.mode == "load" and not shutil.which("wrk"):
        parser.error("wrk is not installed")
    paths = [f"/api/search?{urlencode({'q': query})}" for query in read_queries(arguments.queries)]
    with serving(arguments.data) as connection:
        if arguments.mode == "latency":
            latency(connection, paths)
        elif arguments.mode == "meaning":
            meaning(connection, arguments.data, paths)
        elif arguments.mode == "log":
            log(connection, arguments.data, paths)
        else:
            load(connection, paths, arguments.seconds)


if __name__ == "__main__":
    main()
