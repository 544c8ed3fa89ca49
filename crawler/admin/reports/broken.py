"""Dead links, and the pages that hold them."""

from dataclasses import dataclass
from pathlib import Path

from crawler.frontier.entry import Entry
from crawler.frontier.protocol import Frontier
from crawler.outcomes import BROKEN
from crawler.run.backend import open_backend
from pipelines.items.urls import doc_id
from pipelines.repository.folder import DataFolder


@dataclass
class BrokenLink:
    url: str
    outcome: str
    detail: str
    sources: list[str]  # the pages that link to it; none if only a seed list or a sitemap names it


def broken(data: Path) -> list[BrokenLink]:
    """A link is dead too if its redirects end in a dead URL, or never end."""
    folder, dead, redirects = DataFolder(data), dict[int, BrokenLink](), dict[int, Entry]()

    async def gather(frontier: Frontier) -> None:
        async for entries in frontier.entries():
            for entry in entries:
                if entry.visit.outcome in BROKEN:
                    dead[entry.id] = BrokenLink(entry.url, entry.visit.outcome, entry.visit.detail, [])
                elif entry.visit.outcome == "redirect":
                    redirects[entry.id] = entry

    open_backend(folder.path).ask(gather)
    for id, entry in redirects.items():
        end, passed = id, set()
        while end in redirects and end not in passed:
            passed.add(end)
            end = doc_id(redirects[end].visit.detail)
        if end in passed:
            dead[id] = BrokenLink(entry.url, "redirect_loop", entry.visit.detail, [])
        elif end in dead:
            dead[id] = BrokenLink(entry.url, dead[end].outcome, f"redirects to {dead[end].url}", [])
    for id, source in folder.repository.links_to(dead.keys()):
        dead[id].sources.append(source)
    for link in dead.values():
        link.sources.sort()
    return sorted(dead.values(), key=lambda link: (-len(link.sources), link.url))
