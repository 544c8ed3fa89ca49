"""Values of a few kilobytes, stored with little waste.

LMDB gives a value of over half a page whole pages of its own, so on average it wastes half of one. Here a value lies
alone only until enough others have come to fill a pack. Then they become one value, and share that waste.
"""

from msgspec import Struct

from invindex.storage.store import Transaction
from invindex.storage.table import Table, pack

PACK = 1 << 15  # bytes that fill one. To change or delete one of its values, the others are written again


class NextPack(Struct, array_like=True):
    number: int = 0
    keys: list[bytes] = []
    size: int = 0


class Packs:
    """Bytes under keys."""

    def __init__(self, prefix: bytes) -> None:
        self.prefix = prefix
        self._loose = Table[bytes](prefix + b"l", bytes)
        self._packs = Table[dict[bytes, bytes]](prefix + b"p", dict[bytes, bytes])  # under a number
        self._numbers = Table[int](prefix + b"n", int)  # of each key's pack
        self._next = Table[NextPack](prefix + b"x", NextPack)

    def get(self, txn: Transaction, key: bytes) -> bytes | None:
        number = self._numbers.get(txn, key)
        return self._loose.get(txn, key) if number is None else self._values(txn, number).get(key)

    def put(self, txn: Transaction, key: bytes, value: bytes) -> None:
        self.delete(txn, key)
        self._loose.put(txn, key, value)
        if len(value) < PACK:
            coming = self._next.get(txn) or NextPack()
            coming.keys.append(key)
            coming.size += len(value)
            self._next.put(txn, b"", coming if coming.size < PACK else self._fill(txn, coming))

    def delete(self, txn: Transaction, key: bytes) -> bool:
        if (number := self._numbers.get(txn, key)) is None:
            return self._loose.delete(txn, key)
        self._save(txn, number, {other: value for other, value in self._values(txn, number).items() if other != key})
        return self._numbers.delete(txn, key)

    def _fill(self, txn: Transaction, full: NextPack) -> NextPack:
        values = {key: value for key in full.keys if (value := self._loose.get(txn, key)) is not None}
        for key in values:
            self._loose.delete(txn, key)
            self._numbers.put(txn, key, full.number)
        self._save(txn, full.number, values)
        return NextPack(full.number + 1)

    def _values(self, txn: Transaction, number: int) -> dict[bytes, bytes]:
        return self._packs.get(txn, pack(number)) or {}

    def _save(self, txn: Transaction, number: int, values: dict[bytes, bytes]) -> None:
        if values:
            self._packs.put(txn, pack(number), values)
        else:
            self._packs.delete(txn, pack(number))
