"""Entries as the Lua script takes and stores them.

A row is a header, the signals and a body. The script never looks into the body: its numbers are all doubles, which
would round a 64-bit hash.
"""

import struct
from collections.abc import Iterable

from msgspec import Raw, Struct, msgpack

from crawler.frontier.entry import Entry, Kind, State, Visit, host_name
from crawler.frontier.offers import Links, merge
from crawler.frontier.protocol import Report
from crawler.frontier.signals import Signals
from invindex.storage.table import pack

_HEADER = struct.Struct(">BBBxQ8xH")  # state, kind, kept, (leased), host, (arrival), the length of the signals


class _Body(Struct, array_like=True, omit_defaults=True):
    url: str
    visit: Visit | None = None
    due: float = 0.0


_signals: msgpack.Decoder[Signals | tuple[()]] = msgpack.Decoder(Signals | tuple[()])  # Lua's empty map is a list
_body = msgpack.Decoder(_Body)


def binary(data: bytes) -> Raw:
    """Bytes dressed as a MessagePack string, since Redis's decoder knows no binary type."""
    return Raw(b"\xdb" + len(data).to_bytes(4) + data)


def encode_offers(batch: Iterable[Links]) -> list[object]:
    offers: list[object] = []
    for offer in merge(batch):
        target = offer.target
        body = _Body(target.url, Visit(hops=target.hops) if target.hops else None)
        offers.append((binary(target.key), target.kind, binary(msgpack.encode(body)), offer.updates))
    return offers


def encode_report(report: Report) -> dict[str, object]:
    entry = report.entry
    return {
        "token": report.lease.token,
        "state": entry.state,
        "kind": entry.kind,
        "due": entry.due,
        "kept": int(entry.kept),
        "name": host_name(entry.url),
        "host": binary(pack(entry.host)),
        "body": binary(msgpack.encode(_Body(entry.url, entry.visit, entry.due))),
    }


def decode_entry(key: bytes, row: bytes) -> Entry:
    state, kind, kept, host, length = _HEADER.unpack_from(row)
    end = _HEADER.size + length
    signals, body = _signals.decode(row[_HEADER.size : end]) or {}, _body.decode(row[end:])
    return Entry(key, body.url, Kind(kind), host, signals, State(state), body.due, bool(kept), body.visit or Visit())
