"""A real redis-server on a free loopback port. conftest.py offers its fixtures to every test."""

import socket
import subprocess
import time

import pytest
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class RedisServer:
    """It logs every write before it answers, so it can be killed and started again with its data."""

    def __init__(self, program, folder, *options):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}"
        self._command = [program, "--bind", "127.0.0.1", "--port", str(port), "--dir", str(folder), "--save", ""]
        self._command += ["--appendonly", "yes", "--appendfsync", "no", "--logfile", "redis.log", *options]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *error):
        self.kill()

    def start(self):
        self._process = subprocess.Popen(self._command)
        deadline = time.monotonic() + 30
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"redis-server did not start: {self._command}")
            time.sleep(0.01)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError as error:
            return isinstance(error, redis.AuthenticationError)


@pytest.fixture
def redis_server(program, tmp_path_factory):
    with RedisServer(program("redis-server"), tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
async def redis_client(redis_server):
    from crawler.frontier.redis.client import connect

    client = connect(redis_server.url)
    yield client
    await client.aclose()
