"""Files as commands for the repository."""

import asyncio
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from pipelines.extract import ExtractConfig, Unreadable
from pipelines.extract.parser import Parser
from pipelines.items.page import Fetched, Page, Skipped
from pipelines.items.urls import doc_id
from pipelines.repository.commands import Put
from pipelines.repository.record import Change

BATCH = 500
BATCH_BYTES = 32 << 20

Source = Fetched | Page | Skipped


def parse_all(sources: Iterable[Source], options: ExtractConfig) -> Iterator[list[tuple[Source, Page | Skipped]]]:
    """Each source with its page, a batch at a time. Documents are parsed under the same limits as in a crawl."""

    async def parse(source: Source) -> Page | Skipped:
        try:
            return await parser.parse(source) if isinstance(source, Fetched) else source
        except Unreadable as error:
            assert isinstance(source, Fetched)
            return Skipped(source.url, error.detail, error=False)

    async def parse_batch(batch: list[Source]) -> list[Page | Skipped]:
        return await asyncio.gather(*map(parse, batch))

    with asyncio.Runner() as runner:
        parser = Parser(options)
        try:
            for batch in _batches(iter(sources)):
                yield list(zip(batch, runner.run(parse_batch(batch)), strict=True))
        finally:
            parser.close()


def as_commands(
    sources: Iterable[Source], options: ExtractConfig, report: Callable[[Skipped | Page], None]
) -> Iterator[Put]:
    for batch in parse_all(sources, options):
        changes = []
        for source, page in batch:
            if isinstance(page, Page):
                fetched = source if isinstance(source, Fetched) else None
                changes.append(Change.of_page(page, fetched, canonical=doc_id(page.canonical) if page.canonical else 0))
                if page.noindex or page.listing:
                    page = Skipped(page.url, "a sitemap or a feed" if page.listing else "marked noindex", error=False)
            report(page)
        yield Put(changes)


def _batches(sources: Iterator[Source]) -> Iterator[list[Source]]:
    while True:
        batch, size = [], 0
        for source in islice(sources, BATCH):
            batch.append(source)
            if (size := size + _size(source)) > BATCH_BYTES:
                break
        if not batch:
            return
        yield batch


def _size(source: Source) -> int:
    if isinstance(source, Page):
        return sum([len(block.text) for block in source.blocks])
    return len(source.body) if isinstance(source, Fetched) else 0
