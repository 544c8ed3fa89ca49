"""Deciding staged changes. One bad night must not empty an index.

A change that would take a page out of the index waits, with the old copy still served, until a run or a window ends.
If a site would then lose many pages at once, its losses are held until they mend or the operator accepts them.
"""

from collections import defaultdict
from collections.abc import Mapping
from itertools import groupby

from msgspec import Struct

from invindex.store import Transaction
from invindex.table import pack
from pipelines.copies import rank
from pipelines.editor import Editor
from pipelines.record import Record, Verdict
from pipelines.repository import COPIES, RECORDS, SITES, STAGED, Staged, ids, site_key


class Guard(Struct, frozen=True):
    """Losses are held when they are at least `pages`, and over `share` of the site."""

    pages: int = 10
    share: float = 0.3


class Losses(Struct):
    """What a site stands to lose."""

    site: str
    pages: int  # that it has now
    keys: list[bytes]
    harmless: list[bytes]

    def __str__(self) -> str:
        return (
            f"{self.site} would lose {len(self.keys):,} of its {self.pages:,} pages, so those changes are held; "
            "if they are right, run `firkin accept`"
        )


def losses(txn: Transaction) -> list[Losses]:
    found = []
    staged = ((key, RECORDS.get(txn, key[8:]), row.change.record) for key, row in STAGED.items(txn))
    for prefix, rows in groupby(staged, lambda row: row[0][:8]):
        pairs = {key: (old, new) for key, old, new in rows if old}
        starts = defaultdict(set)
        for old, new in pairs.values():
            starts[_end(old, new)].add(old.id if new.title == old.title else old.title)
        lost = {key for key, (old, new) in pairs.items() if _lost(txn, old, new, len(starts[_end(old, new)]) > 1)}
        if site := SITES.get(txn, prefix):
            found.append(Losses(site.name, site.pages, sorted(lost), sorted(pairs.keys() - lost)))
    return found


def decide(editor: Editor, guard: Guard, recent: Mapping[str, int], skip: frozenset[str] = frozenset()) -> list[Losses]:
    """Apply or hold every staged change, and give the losses held. `recent` counts losses already let through."""
    held = []
    for site in losses(editor.txn):
        if site.site in skip:
            continue
        _release(editor, site.harmless)
        before = recent.get(site.site, 0)
        lost = len(site.keys) + before
        was_held = any(staged.held for key in site.keys if (staged := STAGED.get(editor.txn, key)))
        if site.keys and lost >= guard.pages and (was_held or lost > guard.share * (site.pages + before)):
            held.append(site)
            for key in site.keys:
                if (staged := STAGED.get(editor.txn, key)) and not staged.held:
                    STAGED.put(editor.txn, key, Staged(staged.change, held=True))
        else:
            _release(editor, site.keys)
    return held


def accept(editor: Editor, site: str) -> None:
    """Apply what is held for one site, or with "" for all."""
    under = site_key(site) if site else b""
    _release(editor, [key for key, staged in STAGED.items(editor.txn, under) if staged.held])


def _release(editor: Editor, keys: list[bytes]) -> None:
    for key in keys:
        if staged := STAGED.get(editor.txn, key):
            editor.put(staged.change)


def _end(old: Record, new: Record) -> object:
    """What a page has become. Different pages with the same end have met a wall."""
    if new.target not in (0, new.id, old.target):
        return new.target
    return new.digest if new.title == old.title else new.title


def _lost(txn: Transaction, old: Record, new: Record, walled: bool) -> bool:
    if not old.indexed:
        return False
    if new.verdict in (Verdict.REMOVED, Verdict.NOINDEX) or walled:
        return True
    target = RECORDS.get(txn, pack(new.target))
    if new.verdict == Verdict.REDIRECT:
        return not (target and target.verdict == Verdict.PAGE and target.title == old.title)  # else it only moved
    if target and new.target not in (new.id, old.target):
        return target.verdict == Verdict.PAGE
    copies = (RECORDS.get(txn, pack(id)) for id in ids(COPIES, txn, pack(new.fingerprint)))
    return any(copy and copy.url not in old.aliases and rank(copy) < rank(new) for copy in copies)
