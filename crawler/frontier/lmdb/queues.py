"""The frontier on disk. Each entry stands in exactly one place: a host's queue, a calendar, or neither."""

import struct
from collections import Counter
from collections.abc import Container, Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from crawler.frontier.entry import Entry, Kind, State, host_name
from crawler.frontier.offers import Offer
from crawler.frontier.signals import priority
from invindex.storage.store import Format, Transaction
from invindex.storage.table import Table, pack

FORMAT = Format("frontier", 1, "delete that folder and crawl again; the pages are safe in the repository")
FIRST = bytes(8)  # the rank of a robots.txt


class Row(Struct, array_like=True):
    entry: Entry
    place: bytes  # in its queue or calendar


class Totals(Struct):
    queued: int = 0
    arrivals: int = 0
    weights: dict[str, float] = {}  # those that the queues are ranked by
    running: bool = False  # true after a crash


ROWS = Table[Row](b"e", Row)  # key
QUEUES = Table[bytes](b"q", bytes)  # host, rank, arrival: key
CALENDARS = Table[bytes](b"d", bytes)  # state, due, key: key
GATES = Table[None](b"g", None)  # key of a queued robots.txt
PAUSES = Table[tuple[float, float]](b"p", tuple[float, float])  # host: ready time and delay
KEPT = Table[int](b"k", int)  # host name
MEMOS = Table[bytes](b"m", bytes)  # name
COUNTS = Table[int](b"c", int)  # site, feature
TOTALS = Table[Totals](b"t", Totals)


class QueueWriter:
    """The changes of one transaction. `touched` names the hosts whose next URL may differ afterwards."""

    def __init__(self, txn: Transaction, weights: Mapping[str, float]) -> None:
        self.txn, self.weights = txn, weights
        self.totals = TOTALS.get(txn) or Totals()
        self.touched: set[int] = set()
        self._kept: Counter[str] = Counter()

    def offer(self, offer: Offer) -> None:
        row = ROWS.get(self.txn, offer.target.key)
        entry = row.entry if row else offer.target.entry()
        signals = offer.apply(entry.signals)
        if not row or signals != entry.signals:
            self.move(row, replace(entry, signals=signals))

    def requeue(self, key: bytes) -> None:
        if (row := ROWS.get(self.txn, key)) and row.entry.state != State.QUEUED:
            self.move(row, replace(row.entry, state=State.QUEUED))

    def move(self, old: Row | None, entry: Entry) -> None:
        """Store an entry, and put it where its state and priority say."""
        place = self._place(old, entry)
        if old is None or old.place != place:
            if old:
                self._take_out(old)
            self._put_in(entry, place)
        if change := entry.kept - bool(old and old.entry.kept):
            self._kept.update({host_name(entry.url): change, "": change})
        ROWS.put(self.txn, entry.key, Row(entry, place))

    def close(self) -> None:
        TOTALS.put(self.txn, b"", self.totals)
        for name, change in self._kept.items():
            KEPT.put(self.txn, name.encode(), (KEPT.get(self.txn, name.encode()) or 0) + change)

    def _place(self, old: Row | None, entry: Entry) -> bytes:
        if entry.state == State.DONE:
            return b""
        if entry.state != State.QUEUED:
            return pack(entry.state, int(entry.due * 1000)) + entry.key
        rank = FIRST if entry.kind == Kind.ROBOTS else _descending(priority(entry.signals, self.weights))
        if old and old.entry.state == State.QUEUED:
            return pack(entry.host) + rank + old.place[-8:]
        self.totals.arrivals += 1
        return pack(entry.host) + rank + pack(self.totals.arrivals)

    def _take_out(self, row: Row) -> None:
        if row.entry.state == State.QUEUED:
            QUEUES.delete(self.txn, row.place)
            self.totals.queued -= 1
            self.touched.add(row.entry.host)
            if row.entry.kind == Kind.ROBOTS:
                GATES.delete(self.txn, row.entry.key)
                self.touched.add(row.entry.home)
        elif row.place:
            CALENDARS.delete(self.txn, row.place)

    def _put_in(self, entry: Entry, place: bytes) -> None:
        if entry.state == State.QUEUED:
            QUEUES.put(self.txn, place, entry.key)
            self.totals.queued += 1
            self.touched.add(entry.host)
            if entry.kind == Kind.ROBOTS:
                GATES.put(self.txn, entry.key, None)
                self.touched.add(entry.home)
        elif place:
            CALENDARS.put(self.txn, place, entry.key)


def head(txn: Transaction, host: int, leased: Container[bytes], start: bytes) -> tuple[bytes, bytes] | None:
    """The place and key of the best URL that a host may be asked for, looking from `start` on."""
    for place, key in QUEUES.items(txn, pack(host), start):
        if key not in leased:
            gated = place[8:16] != FIRST and any(GATES.keys(txn, pack(host)))
            return None if gated else (place, key)
    return None


def hosts_with_queues(txn: Transaction) -> Iterator[int]:
    start = b""
    while place := next(QUEUES.keys(txn, start=start), None):
        yield int.from_bytes(place[:8])
        start = place[:8] + b"\xff" * 17


def _descending(number: float) -> bytes:
    """Eight bytes that sort higher numbers first."""
    (bits,) = struct.unpack(">Q", struct.pack(">d", number + 0.0))
    return pack(bits if number < 0 else bits ^ (1 << 63) - 1)
