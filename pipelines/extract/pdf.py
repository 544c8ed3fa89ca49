"""PDF, by PDFium. Each page is a section whose anchor, `page=N`, opens a viewer there (RFC 8118)."""

import re
from contextlib import closing

from pipelines.extract.base import Extractor, Unreadable, tidy
from pipelines.extract.config import ExtractConfig
from pipelines.extract.metadata import timestamp
from pipelines.extract.text import first_line, paragraphs
from pipelines.items.page import Block, Fetched, Page

_NO_TITLE = re.compile(r"\W*(?:untitled|unknown)?\W*|.*\.(?:docx?|dvi|indd|odt|pdf|pptx?|tex)", re.IGNORECASE)
_BROKEN_WORD = re.compile("[\x02\ufffe](?:\r\n)?")  # how PDFium marks a hyphen at the end of a line


class Pdf(Extractor):
    types = ("application/pdf", "application/x-pdf")
    suffixes = (".pdf",)

    def recognises(self, body: bytes) -> bool:
        return body.startswith(b"%PDF-")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        import pypdfium2  # most crawls never need it

        try:
            with closing(pypdfium2.PdfDocument(fetched.body)) as document:
                about, texts = document.get_metadata_dict(), []
                for sheet in document:
                    with closing(sheet):
                        texts.append(_BROKEN_WORD.sub("", sheet.get_textpage().get_text_range()))
        except pypdfium2.PdfiumError as error:
            raise Unreadable("unparseable", str(error)) from error

        title = tidy(about.get("Title", ""))
        page = Page(url=fetched.url, description=tidy(about.get("Subject", "")), filetype="pdf")
        page.title = first_line("\n".join(texts[:3])) if _NO_TITLE.fullmatch(title) else title
        page.date = timestamp((about.get("ModDate") or about.get("CreationDate", "")).removeprefix("D:")[:8])
        for number, text in enumerate(texts, 1):
            if blocks := paragraphs(text):
                page.blocks += [Block(f"Page {number}", 6, f"page={number}"), *blocks]
        return page
