"""The stored pages, on their way out."""

from collections.abc import Iterator

from invindex.storage.table import pack
from pipelines.repository.record import Record, Verdict
from pipelines.repository.repository import DATES, PAGES, RESPONSES, Repository
from pipelines.sources.source import Decisions, Source


def stored_sources(repository: Repository, since: float = 0) -> Iterator[Source]:
    """Every page and copy, with all that it takes to store it again."""
    for record in _changed(repository, since):
        with repository.read() as txn:
            key = pack(record.id)
            page, response, listed = PAGES.get(txn, key), RESPONSES.get(txn, key), DATES.get(txn, key)
        if record.verdict == Verdict.PAGE and page:  # a shard has only an outline of the others' pages
            yield Source(response or page, Decisions.of(record, page, listed), record.fetched)


def _changed(repository: Repository, since: float) -> Iterator[Record]:
    return (record for record in repository.records() if (record.changed or record.fetched) >= since)
