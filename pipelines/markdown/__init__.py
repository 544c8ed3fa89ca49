"""A stored page as Markdown, made from its stored bytes when it is asked for.

It has the page's own text, and nothing that the page forbids a search engine to show.
"""

from invindex import InputError
from invindex.storage.table import pack
from pipelines.boilerplate.template import Template
from pipelines.extract import markdown
from pipelines.extract.base import Tree, Unreadable
from pipelines.extract.parser import Parser
from pipelines.items.urls import site_of
from pipelines.repository.repository import PAGES, RECORDS, RESPONSES, TEMPLATES, Repository, site_key

__all__ = ["NoCopyError", "NoPageError", "NoSectionError", "page_markdown"]


class NoPageError(InputError):
    """No indexed page has the docID."""


class NoCopyError(InputError):
    """The page forbids a stored copy."""


class NoSectionError(InputError):
    """The page has no section with that anchor or heading."""


async def page_markdown(repository: Repository, parser: Parser, doc_id: int, section: str = "") -> str:
    """The whole page, or the section with that anchor or heading. For a copy, it is the page that stands for it.

    Raises the errors above, or `Unreadable` if it passes a limit of the parser's.
    """
    with repository.read() as txn:
        record = (asked := RECORDS.get(txn, pack(doc_id))) and RECORDS.get(txn, pack(asked.representative))
        if not (record and record.indexed and (page := PAGES.get(txn, pack(record.id)))):
            raise NoPageError("no indexed page has this docID")
        response = RESPONSES.get(txn, pack(record.id))
        template = TEMPLATES.get(txn, site_key(site_of(record.url))) or Template()
    if page.nosnippet or page.noarchive:
        raise NoCopyError(markdown.NO_COPY)
    try:
        if not response or "blocks" in record.edited:  # its text is not that of any bytes
            return markdown.write(Tree(page), template, section)
        return await parser.markdown(response, Template(learnt=True) if page.selected else template, section)
    except Unreadable as error:
        if refusal := {"no_copy": NoCopyError, "no_section": NoSectionError}.get(error.outcome):
            raise refusal(error.detail) from None
        raise
