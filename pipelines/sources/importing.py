"""Files as commands for the repository."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from pipelines.extract import ExtractConfig, Unreadable
from pipelines.extract.notices import notice
from pipelines.extract.parser import Parser
from pipelines.items.page import Fetched, Page
from pipelines.repository.bans import Bans
from pipelines.repository.commands import Put
from pipelines.repository.record import Change, Verdict
from pipelines.sources.files import kind_of
from pipelines.sources.source import Found, Removed, Skipped, Source, Unchanged

BATCH = 500
BATCH_BYTES = 16 << 20


@dataclass
class Tally:
    """What one `firkin add` has met."""

    added: int = 0
    unchanged: int = 0
    removed: int = 0
    held: int = 0
    errors: int = 0
    skipped: Counter[str] = field(default_factory=Counter)  # by type
    seen: dict[int, float] = field(default_factory=dict)  # docIDs, each with the time of its newest capture, if any
    fingerprints: set[int] = field(default_factory=set)
    unread: set[bytes] = field(default_factory=set)  # files and folders

    def __str__(self) -> str:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in self.skipped.most_common())
        parts = [
            f"Added {self.added:,} pages",
            self.unchanged and f"{self.unchanged:,} unchanged",
            self.removed and f"removed {self.removed:,}",
            self.held and f"held {self.held:,}",
            f"skipped {self.skipped.total():,}" + (kinds and f" ({kinds})"),
            f"{self.errors:,} errors",
        ]
        return "; ".join(map(str, filter(None, parts)))


def as_commands(
    found: Iterable[Found], options: ExtractConfig, bans: Bans, tally: Tally, warn: Callable[[str], None]
) -> Iterator[Put]:
    def skip(part: Skipped) -> None:
        tally.errors += part.error
        tally.skipped.update([] if part.error else [part.kind])
        tally.unread.add(part.file)
        if part.reason:
            warn(f"{part.where}: {part.reason}" + ("" if part.error else "; skipped"))

    def take(source: Source, page: Page) -> list[Change]:
        if source.capture and (outcome := notice(page, source.capture.body)):
            skip(Skipped(page.url, "", outcome, file=source.file))
            return []
        change = source.decisions.change(page, source.response)
        record = change.record
        record.fetched, record.file, record.stamp = source.fetched or record.fetched, source.file, source.stamp
        if (banned := bans.cover(page.url)) or 0 < source.fetched < tally.seen.get(record.id, 0):
            skip(Skipped(page.url, "", "kept out by `firkin remove`" if banned else "older copy"))
            return []
        tally.seen[record.id] = source.fetched
        tally.fingerprints.add(record.fingerprint)
        tally.added += record.verdict == Verdict.PAGE
        if record.verdict != Verdict.PAGE:
            reason = "a sitemap or a feed" if page.listing else "marked noindex"
            skip(Skipped(page.url, reason, "listing" if page.listing else "noindex"))
        elif page.is_scan:
            warn(f"{page.url}: a scan with no text; only its name and title will find it")
        return [change]

    for batch in parse_all(found, options):
        changes = []
        for part, page in batch:
            match part, page:
                case Source(), Page() as page:
                    try:
                        changes += take(part, page)
                    except ValueError as error:
                        skip(Skipped(page.url, f"its exported metadata is wrong: {error}", error=True, file=part.file))
                case Source(content), Unreadable(detail=detail):
                    skip(Skipped(content.url, detail, kind_of(content.url), file=part.file))
                case Unchanged(record), _:
                    tally.unchanged += 1
                    tally.seen[record.id] = 0
                    tally.fingerprints.add(record.fingerprint)
                case Removed(url), _:
                    tally.removed += 1
                    changes.append(Change.of_removal(url))
                case Skipped() as skipped, _:
                    skip(skipped)
        if changes:
            yield Put(changes)


def parse_all(found: Iterable[Found], options: ExtractConfig) -> Iterator[list[tuple[Found, Page | Unreadable | None]]]:
    """Each source with its page, a batch at a time. Documents are parsed under the same limits as in a crawl."""

    async def parse(part: Found) -> Page | Unreadable | None:
        if not isinstance(part, Source):
            return None
        try:
            return await parser.parse(part.content) if isinstance(part.content, Fetched) else part.content
        except Unreadable as error:
            return error

    async def parse_batch(batch: list[Found]) -> list[Page | Unreadable | None]:
        return await asyncio.gather(*map(parse, batch))

    with asyncio.Runner() as runner:
        parser = Parser(options)
        try:
            for batch in _batches(iter(found)):
                yield list(zip(batch, runner.run(parse_batch(batch)), strict=True))
        finally:
            parser.close()


def _batches(found: Iterator[Found]) -> Iterator[list[Found]]:
    while True:
        batch, size = [], 0
        for part in islice(found, BATCH):
            batch.append(part)
            if isinstance(part, Source) and (size := size + _size(part.content)) > BATCH_BYTES:
                break
        if not batch:
            return
        yield batch


def _size(content: Fetched | Page) -> int:
    return sum([len(block.text) for block in content.blocks]) if isinstance(content, Page) else len(content.body)
