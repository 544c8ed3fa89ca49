"""Dead links, and the pages that hold them."""

from dataclasses import dataclass, field
from pathlib import Path

from crawler.frontier.entry import Entry
from crawler.frontier.protocol import Frontier
from crawler.outcomes import BROKEN, MEANINGS
from crawler.run.backend import open_backend
from crawler.scope.seed_store import recall_seeds
from invindex.storage.table import pack
from pipelines.items.urls import doc_id
from pipelines.repository.folder import DataFolder
from pipelines.repository.record import Verdict
from pipelines.repository.repository import POINTERS, RECORDS, Repository, ids


@dataclass
class BrokenLink:
    url: str
    outcome: str
    detail: str
    sources: list[str] = field(default_factory=list)  # the pages that link to it, or name it as canonical
    listings: list[str] = field(default_factory=list)  # the sitemaps and feeds that list it
    seed: bool = False


def broken(data: Path) -> list[BrokenLink]:
    """Each dead URL that something still names. One is dead too if its redirects end in a dead URL, or never end."""
    folder, suspects, listings = DataFolder(data), dict[int, Entry](), list[Entry]()

    async def gather(frontier: Frontier) -> set[int]:
        async for entries in frontier.entries():
            suspects.update((e.id, e) for e in entries if e.visit.outcome in BROKEN or e.visit.outcome == "redirect")
            # One that answered 304 is only known to be no indexed page.
            listings.extend(e for e in entries if e.visit.outcome in ("listing", "unchanged") and not e.kept)
        return {doc_id(seed.url) for seed in await recall_seeds(frontier)}

    seeds, bans = open_backend(folder.path).ask(gather), folder.bans()
    dead = {id: link for id, e in suspects.items() if (link := _follow(e, suspects)) and not bans.cover(e.url)}
    for id in seeds & dead.keys():
        dead[id].seed = True
    complete = _add_sources(dead, folder.repository, listings)
    # What no redirect led to was once linked, and may still be on a page that another machine holds.
    doubted = set() if complete else {id for id in dead if not suspects[id].visit.hops}
    links = [link for id, link in dead.items() if link.sources or link.listings or link.seed or id in doubted]
    return sorted(links, key=lambda link: (-len(link.sources), link.url))


def _follow(start: Entry, suspects: dict[int, Entry]) -> BrokenLink | None:
    """What is wrong at the end of a URL's redirects, if anything."""
    passed, end = {start.id: start.url}, start
    while end.visit.outcome in ("redirect", "redirect_loop"):
        if (onward := doc_id(end.visit.detail)) in passed:
            way = " → ".join([*passed.values(), end.visit.detail])
            return BrokenLink(start.url, "redirect_loop", f"redirects in a loop: {way}")
        if end.visit.outcome == "redirect_loop":
            return BrokenLink(start.url, "redirect_loop", MEANINGS["redirect_loop"])
        if onward not in suspects:
            return None
        end = suspects[onward]
        passed[onward] = end.url
    detail = end.visit.detail if end is start else f"redirects to {end.url}: {end.visit.detail}"
    return BrokenLink(start.url, end.visit.outcome, detail)


def _add_sources(dead: dict[int, BrokenLink], repository: Repository, listings: list[Entry]) -> bool:
    """False if this folder lacks some of what could name a link, as a cluster's machines do."""
    sources = set(repository.links_to(dead.keys()))
    with repository.read() as txn:
        for id in dead:
            records = (RECORDS.get(txn, pack(pointer)) for pointer in ids(POINTERS, txn, pack(id)))
            sources |= {(id, record.url) for record in records if record and record.verdict == Verdict.PAGE}
    for id, source in sorted(sources):
        dead[id].sources.append(source)
    complete = repository.store.exists()
    for listing in listings if dead else ():
        page = repository.page(listing.id)
        complete &= page is not None or listing.visit.outcome != "listing"
        for id in dead.keys() & {link.id for link in (page.links if page and page.listing else ())}:
            dead[id].listings.append(listing.url)
    return complete
