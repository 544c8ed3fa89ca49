"""Whose turn it is. A host with work and a free connection is in one of two heaps: paused, or ready."""

import math
from collections import defaultdict
from dataclasses import dataclass
from heapq import heapify, heappop, heappush
from typing import Any

from crawler.frontier.protocol import Pace


@dataclass(slots=True)
class Host:
    paused_until: float = 0.0  # from the end of a response
    spaced_until: float = 0.0  # from the start of a request
    delay: float = 0.0
    connections: int = 1
    busy: int = 0
    last_token: int = 0
    place: bytes = b""  # of its best URL that is not leased; nothing before that needs looking at
    ticket: int = 0  # a heap item with an older ticket is void

    @property
    def ready_at(self) -> float:
        return max(self.paused_until, self.spaced_until)

    def occupy(self, token: int, now: float) -> None:
        self.busy += 1
        self.last_token, self.spaced_until = token, now + self.delay

    def release(self, token: int, pace: Pace | None, now: float) -> None:
        self.busy -= 1
        if pace:
            self.paused_until = max(self.paused_until, now + pace.pause)
            self.delay, self.connections = pace.delay, pace.connections
        elif token == self.last_token:
            self.spaced_until = 0.0


class HostHeap:
    """Hosts by the time that they are ready, and those that are ready by their best URL."""

    def __init__(self) -> None:
        self.hosts: defaultdict[int, Host] = defaultdict(Host)
        self._paused: list[tuple[float, int, int]] = []
        self._ready: list[tuple[bytes, int, int]] = []

    def enter(self, id: int, place: bytes | None, now: float) -> None:
        """Line a host up for the URL at `place`. With None it has nothing to give."""
        host = self.hosts[id]
        host.ticket += 1
        if place is None:
            return
        host.place = place
        if host.busy >= host.connections:
            return
        if host.ready_at > now:
            self._push(self._paused, (host.ready_at, id, host.ticket))
        else:
            self._push(self._ready, (place[8:], id, host.ticket))

    def next(self, now: float) -> int | None:
        """The ready host with the best URL. The caller enters it again."""
        while self.wait(now) <= 0:
            id = heappop(self._paused)[1]
            self.enter(id, self.hosts[id].place, now)
        return heappop(self._ready)[1] if self._has_top(self._ready) else None

    def wait(self, now: float) -> float:
        return self._paused[0][0] - now if self._has_top(self._paused) else math.inf

    def _valid(self, item: tuple[Any, int, int]) -> bool:
        return self.hosts[item[1]].ticket == item[2]

    def _has_top(self, heap: list[Any]) -> bool:
        while heap and not self._valid(heap[0]):
            heappop(heap)
        return bool(heap)

    def _push(self, heap: list[Any], item: tuple[Any, int, int]) -> None:
        heappush(heap, item)
        if len(heap) > 2 * len(self.hosts) + 64:
            heap[:] = filter(self._valid, heap)
            heapify(heap)
