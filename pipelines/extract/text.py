"""Plain text and Markdown."""

import re
from collections import Counter

from w3lib.encoding import html_to_unicode, http_content_type_encoding, read_bom

from pipelines.extract.base import Extractor, Unreadable, tidy
from pipelines.extract.config import ExtractConfig, Selectors
from pipelines.extract.html import read_html
from pipelines.extract.metadata import language, timestamp
from pipelines.items.page import Block, Fetched, Page

MAX_TITLE = 120  # a longer first line is prose

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n(\w[\w-]*[ \t]*[:=].*?\n)\1[ \t]*(?:\n|\Z)", re.DOTALL)
_SETTING = re.compile(r"^(\w+)[ \t]*[:=][ \t]*(?![|>])[\"']?(\S.*?)[\"']?[ \t]*$", re.MULTILINE)
_OWN_ID = re.compile(r"\s*\{\s*#([\w.:-]+)\s*\}$")


class PlainText(Extractor):
    types = ("text/plain",)
    suffixes = (".txt", ".text", ".rst")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        text = _decode(fetched)
        return Page(url=fetched.url, title=first_line(text), blocks=paragraphs(text), filetype="txt")


class Markdown(Extractor):
    types = ("text/markdown", "text/x-markdown")
    suffixes = (".md", ".markdown")

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        text, settings = _decode(fetched), {}
        if front := _FRONT_MATTER.match(text):
            text, settings = text[front.end() :], dict(_SETTING.findall(front[2]))
        page = read_html(_render(text), fetched.url, Selectors(), options.max_links)
        page.title, page.description = tidy(settings.get("title", "")), tidy(settings.get("description", ""))
        page.lang, page.date = language(settings.get("lang", "")), timestamp(settings.get("date", ""))
        page.filetype = "md"
        return page


def paragraphs(text: str) -> list[Block]:
    """A block for each run of lines between blank ones."""
    return [Block(paragraph) for lines in re.split(r"\n\s*\n", text) if (paragraph := tidy(lines))]


def first_line(text: str) -> str:
    """The first line with a word in it, if it is short enough to be a title."""
    line = next((tidy(line) for line in text[:4096].splitlines() if any(map(str.isalnum, line))), "")
    return line if len(line) <= MAX_TITLE else ""


def _decode(fetched: Fetched) -> str:
    kind, body = fetched.headers.get("content-type"), fetched.body
    if not read_bom(body)[0] and not http_content_type_encoding(kind):
        body = body.replace(b"<", b"<\x01")  # a <meta> tag quoted in a text says nothing of the text's encoding
    text = html_to_unicode(kind, body, url=fetched.url)[1].replace("<\x01", "<")
    if "\0" in text[:1024]:
        raise Unreadable("unsupported", "binary data, not text")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _render(text: str) -> str:
    """HTML in which headings have the ids that code hosts and site generators give them."""
    from markdown_it import MarkdownIt  # most crawls never need it

    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens, taken = markdown.parse(text), Counter[str]()
    for number, token in enumerate(tokens):
        if token.type == "heading_open" and (inline := tokens[number + 1].children):
            if own := _OWN_ID.search(inline[-1].content):
                inline[-1].content, slug = inline[-1].content[: own.start()], own[1]
            else:
                title = "".join(part.content for part in inline if part.type in ("text", "code_inline"))
                slug = re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")
            token.attrSet("id", f"{slug}-{taken[slug]}" if taken[slug] else slug)
            taken[slug] += 1
    return str(markdown.renderer.render(tokens, markdown.options, {}))
