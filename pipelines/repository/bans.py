"""URLs that the operator has removed for good."""

from collections.abc import Iterable

from invindex import InputError
from invindex.storage.store import Transaction
from pipelines.items.urls import url_key
from pipelines.repository.repository import BANS


class Bans:
    """A ban covers a URL and all below it: /a covers /a/b and /a?x, but /about only if it is written /a*."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.patterns = sorted(patterns)
        self._exact = {pattern for pattern in self.patterns if not pattern.endswith("*")}
        self._prefixes = tuple(
            prefix
            for pattern in self.patterns
            for prefix in (
                [pattern.rstrip("*")] if pattern[-1] in "*/" else [pattern + "/", pattern + "?", pattern + "&"]
            )
        )

    @classmethod
    def load(cls, txn: Transaction) -> "Bans":
        return cls(pattern for _, pattern in BANS.items(txn))

    def cover(self, url: str) -> bool:
        return bool(self.patterns) and ((bare := _bare(url)) in self._exact or bare.startswith(self._prefixes))


def ban_pattern(text: str) -> str:
    """The normal form of a URL or prefix as typed. It holds for every scheme."""
    stem = text.strip().rstrip("*")
    bare = _bare(stem if "://" in stem else f"https://{stem}")
    if not bare.strip("/") or any(map(str.isspace, bare)):
        raise InputError(f"{text!r} is not a URL or the start of one")
    return bare + "*" * text.strip().endswith("*")


def _bare(url: str) -> str:
    return url_key(url).split("://", 1)[-1]
