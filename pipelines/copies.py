"""Which of a page's URLs is shown.

Copies, canonical links and redirects tie URLs into a family. Who stands for whom depends only on the family as it is
now, never on the order of arrival, so a copy takes over by itself when its original changes or goes.
"""

from collections import defaultdict
from collections.abc import Mapping

from invindex.store import Transaction
from invindex.table import pack
from invindex.urls import version
from pipelines.record import Record, Verdict
from pipelines.repository import COPIES, POINTERS, RECORDS, ids
from pipelines.urls import site_of


def family(txn: Transaction, id: int) -> dict[int, Record]:
    members: dict[int, Record] = {}
    seen, fingerprints, waiting = {0, id}, {0}, [id]
    while waiting:
        kin = list(ids(POINTERS, txn, pack(id := waiting.pop())))
        if record := RECORDS.get(txn, pack(id)):
            members[id] = record
            kin.append(record.target)
            if record.fingerprint not in fingerprints:
                fingerprints.add(record.fingerprint)
                kin += ids(COPIES, txn, pack(record.fingerprint))
        waiting += set(kin) - seen
        seen.update(kin)
    return members


def elect(members: Mapping[int, Record]) -> dict[int, int]:
    """Each member's leader: a usable canonical link, then the preferred version, then the shortest URL. 0 for none."""
    copies: defaultdict[int, list[Record]] = defaultdict(list)
    for record in members.values():
        if record.verdict == Verdict.PAGE:
            copies[record.fingerprint].append(record)
    choices = {fingerprint: _choice(group, members) for fingerprint, group in copies.items()}

    def leader(page: Record) -> int:
        path: list[Record] = []
        while (page := choices[page.fingerprint]) not in path:
            path.append(page)
        return min(path[path.index(page) :], key=rank).id  # pages may name each other in a ring

    return {id: leader(page) if (page := _arrive(id, members)) else 0 for id in members}


def rank(record: Record) -> tuple[int, int, str]:
    return -version(record.url), len(record.url), record.url


def _choice(copies: list[Record], members: Mapping[int, Record]) -> Record:
    named = [page for copy in copies if (page := _arrive(copy.target, members)) and _credible(copy, page)]
    return min(named or copies, key=rank)


def _arrive(id: int, members: Mapping[int, Record]) -> Record | None:
    """The page at the end of any redirects."""
    for _ in range(len(members)):
        record = members.get(id)
        if record is None or record.verdict != Verdict.REDIRECT:
            return record if record and record.verdict == Verdict.PAGE else None
        id = record.target
    return None


def _credible(page: Record, canonical: Record) -> bool:
    """A careless theme names the home page as canonical on every page. Obeying it would empty the site."""
    path, above = _folder_path(page.url), _folder_path(canonical.url)
    below = site_of(page.url) == site_of(canonical.url) and path.startswith(above) and path != above
    return not below or page.title == canonical.title


def _folder_path(url: str) -> str:
    return url.split("://", 1)[-1].partition("?")[0].removesuffix("index.html").rstrip("/") + "/"
