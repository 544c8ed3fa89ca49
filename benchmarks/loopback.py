"""Made-up sites on loopback for the benchmarks, and the `firkin` command."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FIRKIN = [sys.executable, "-m", "firkin"]


def serve(address: str, answer: Callable[[str], bytes | None], latency: float = 0) -> str:
    """Serve `answer(path)`, or 404 for None, until the process ends. Gives the site's URL."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

        def do_GET(self) -> None:
            body = answer(self.path)
            time.sleep(latency)
            self.send_response(404 if body is None else 200)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_: object) -> None:
            pass

    server = ThreadingHTTPServer((address, 0), Handler)
    threading.Thread(target=server.serve_forever, args=[60], daemon=True).start()
    return f"http://{address}:{server.server_port}/"


def firkin(*arguments: object) -> str:
    done = subprocess.run([*FIRKIN, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout
