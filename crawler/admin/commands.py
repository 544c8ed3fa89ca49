"""What an operator can ask of a collection, whether or not a crawl is running."""

from collections.abc import Sequence
from pathlib import Path

from crawler.config import load_config
from crawler.outcomes import MEANINGS
from crawler.run.backend import open_backend
from crawler.scope.scope import Scope
from crawler.scope.seed_store import recall_seeds
from invindex import InputError
from pipelines.embedding.upkeep import erase_removed
from pipelines.items.urls import resolve
from pipelines.repository.bans import Bans, ban_pattern
from pipelines.repository.commands import Ban
from pipelines.repository.folder import DataFolder
from pipelines.repository.record import Verdict


def submit(data: Path, urls: Sequence[str]) -> list[str]:
    """Have the running crawl, or the next one, fetch these URLs. One that it would refuse refuses them all."""
    backend = open_backend(data)
    scope, bans, accepted = Scope(backend.ask(recall_seeds), load_config()), DataFolder(data).bans(), []
    for text in urls:
        if not (url := resolve(text.strip())):
            raise InputError(f"{text!r} is not an http, https or ftp URL")
        if refusal := "removed" if bans.cover(url) else scope.refusal(url):
            raise InputError(f"{url} would not be fetched: {MEANINGS[refusal]}")
        accepted.append(url)
    backend.submit(accepted)
    return accepted


def remove(data: Path, prefix: str) -> int:
    """Remove a URL and all below it for good. Gives the number of this folder's pages that it covered."""
    folder, ban = DataFolder(data), Ban(ban_pattern(prefix))
    bans = Bans([ban.pattern])
    records = folder.repository.records() if folder.repository.store.exists() else ()
    covered = sum(record.verdict == Verdict.PAGE and bans.cover(record.url) for record in records)
    if not covered and "*" in prefix.strip().rstrip("*"):
        raise InputError(f"no page is at {prefix!r}: only a last * is a wildcard here; `exclude` takes any pattern")
    open_backend(data).send([ban])
    erase_removed(folder)
    return covered
