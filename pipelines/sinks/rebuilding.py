"""Deriving everything again from the stored bytes, and taking those bytes out."""

from collections.abc import Iterator
from html import escape

from invindex import warm_up
from invindex.storage.table import pack
from pipelines.extract import ExtractConfig
from pipelines.indexer.indexer import indexing
from pipelines.indexer.process import announce_compiling
from pipelines.items.item import EDITABLE, PageItem
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import doc_id
from pipelines.repository.folder import DataFolder
from pipelines.repository.record import Change, Record, Verdict
from pipelines.repository.repository import PAGES, RECORDS, Repository
from pipelines.repository.writer import writing
from pipelines.sources.importing import parse_all


def reindex(folder: DataFolder, options: ExtractConfig) -> int:
    """Read every page again and build a new index, while the old one serves. Gives the number of pages."""
    with folder.borrow():
        folder.repository.store.require_sound()
        _extract_again(folder.repository, options)
        warm_up(announce_compiling)
        with indexing(folder, afresh=True) as indexer:
            indexer.settle()
    return folder.repository.totals().pages


def stored_responses(repository: Repository) -> Iterator[tuple[Fetched, float]]:
    """Every page and copy with its fetch time. One that was added as text comes as plain HTML."""
    for record in _pages(repository):
        if response := repository.response(record.id):
            yield response, record.fetched
        elif page := repository.page(record.id):
            paragraphs = "".join(f"<p>{escape(block.text)}</p>\n" for block in page.blocks)
            body = f"<!doctype html>\n<title>{escape(page.title)}</title>\n{paragraphs}".encode()
            yield Fetched(page.url, body, {"content-type": "text/html; charset=utf-8"}), record.fetched


def _extract_again(repository: Repository, options: ExtractConfig) -> None:
    """A page that can no longer be read stays as it was."""
    responses = filter(None, (repository.response(record.id) for record in _pages(repository)))
    for batch in parse_all(responses, options):
        with repository.store.write() as txn, writing(txn) as writer:
            for fetched, page in batch:
                if not (isinstance(fetched, Fetched) and isinstance(page, Page)):
                    continue
                if old := RECORDS.get(txn, pack(doc_id(page.url))):
                    stored = PAGES.get(txn, pack(old.id)) or page
                    page.noindex, page.nofollow = stored.noindex, stored.nofollow  # the crawl may have ignored them
                    writer.rewrite(_as_decided(PageItem(page, fetched), old, stored))


def _as_decided(item: PageItem, old: Record, stored: Page) -> Change:
    """A new parse, with all that the spider and the item pipelines made of the old one."""
    for name in set(old.edited).intersection(EDITABLE):
        setattr(item, name, getattr(stored, name))
    item.url, item.canonical, item.fields = old.shown or old.url, old.target, old.fields
    item.fingerprint, item.analysis = old.fingerprint, old.analysis
    change = Change.of_item(item)
    change.record.fetched, change.record.edited = old.fetched, old.edited
    return change


def _pages(repository: Repository) -> Iterator[Record]:
    return (record for record in repository.records() if record.verdict == Verdict.PAGE)
