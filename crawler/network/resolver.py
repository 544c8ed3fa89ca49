"""Host names, each looked up in a thread of its own. In the event loop's small pool, dead names hold up all others."""

import asyncio
import socket
from concurrent.futures import ThreadPoolExecutor

from aiohttp.abc import AbstractResolver, ResolveResult

THREADS = 4096  # as many as there can be connections; one is started only while all the others are busy


class Resolver(AbstractResolver):
    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(THREADS, "resolver")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        return await asyncio.wrap_future(self._threads.submit(_look_up, host, port, family))

    async def close(self) -> None:
        self._threads.shutdown(wait=False)


def _look_up(host: str, port: int, wanted: socket.AddressFamily) -> list[ResolveResult]:
    found, flags = [], socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
    usable = 0 if ":" in host else socket.AI_ADDRCONFIG  # no IPv6 address for a name, on a machine that has none
    for family, _, proto, _, address in socket.getaddrinfo(host.encode(), port, wanted, socket.SOCK_STREAM, 0, usable):
        zone = f"%{address[3]}" if len(address) == 4 and address[3] else ""  # of a link-local IPv6 address
        found.append(
            ResolveResult(hostname=host, host=f"{address[0]}{zone}", port=port, family=family, proto=proto, flags=flags)
        )
    return found
