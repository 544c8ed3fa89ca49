"""From fetched bytes to a `Page`. A body's signature decides its format, then its media type, then its name.

Whatever a document does to a parser, it costs that document only.
"""

import re

from pipelines.boilerplate.template import block_hashes
from pipelines.extract.base import Extractor, Unreadable, decode
from pipelines.extract.config import ExtractConfig, load_extractor
from pipelines.extract.html import Html
from pipelines.extract.listing import Listing
from pipelines.extract.metadata import apply_headers
from pipelines.extract.pdf import Pdf
from pipelines.extract.text import Markdown, PlainText, paragraphs
from pipelines.items.page import Fetched, Page

__all__ = ["ExtractConfig", "Extractor", "Unreadable", "decode", "paragraphs"]

_HTML, _TEXT = Html(), PlainText()
_BUILT_IN = (Listing(), Pdf(), _HTML, Markdown(), _TEXT)
# Types that servers give to whatever they do not know.
_VAGUE = re.compile(
    r"|\*/\*|\w+/unknown|\w+/octet-stream|(?:text|application)/(?:xml|rdf\+xml|(?:x-)?(?:gzip|gunzip|download))"
    r"|application/force-download"
)
_BINARY = re.compile(
    r"\.(?:7z|aac|apk|avi|avif|bin|bmp|bz2|class|deb|dll|dmg|docx?|eot|epub|exe|flac|gif|ico|img|iso|jar|jpe?g|m4[av]"
    r"|mkv|mov|mp[34]|mpe?g|msi|od[pst]|og[gv]|otf|pkg|png|pptx?|rar|rpm|so|svgz?|tar|tar\.\w+|tgz|tiff?|ttf|wasm|wav"
    r"|web[mp]|whl|woff2?|xlsx?|xz|zip|zst)$"
)
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf|\s|<\?xml[^>]*>|<!--.*?-->)*+<(?:!doctype html|html|head|body|title|meta|h1|div|table|p|a)[\s>]",
    re.DOTALL | re.IGNORECASE,
)


def extract(fetched: Fetched, options: ExtractConfig) -> Page:
    """Read one document, in this process and with no limit on time or memory: see `Parser` for those."""
    try:
        page = _choose(fetched, options).read(fetched, options)
        apply_headers(page, fetched.headers)
        page.hashes = block_hashes(page)
    except Unreadable:
        raise
    except MemoryError as error:
        raise Unreadable("parser_limit", "ran out of memory (parse_memory_mb)") from error
    except Exception as error:  # whatever a document does to a library, it costs that document only
        raise Unreadable("unparseable", " ".join(f"{type(error).__name__}: {error}".split())) from error
    return page


def accepts(content_type: str, url: str, options: ExtractConfig) -> bool:
    """Whether a response with these headers is worth downloading."""
    kind = _media_type(content_type)
    if any(kind in extractor.types for extractor in _extractors(options)):
        return True
    return bool(_VAGUE.fullmatch(kind)) and (by_suffix(url, options) is not None or not _BINARY.search(_path(url)))


def by_suffix(url: str, options: ExtractConfig) -> Extractor | None:
    path = _path(url)
    return next((extractor for extractor in _extractors(options) if path.endswith(extractor.suffixes)), None)


def _choose(fetched: Fetched, options: ExtractConfig) -> Extractor:
    extractors, kind = _extractors(options), _media_type(fetched.headers.get("content-type", ""))
    for extractor in extractors:
        if extractor.recognises(fetched.body):
            return extractor
    labelled = next((extractor for extractor in extractors if kind in extractor.types), None)
    if labelled is _TEXT:  # servers call Markdown and much else plain text, but HTML so labelled is meant as source
        named = by_suffix(fetched.url, options)
        return named if named and named is not _HTML else _TEXT
    if labelled:
        return labelled
    if _VAGUE.fullmatch(kind):
        if named := by_suffix(fetched.url, options):
            return named
        if _LOOKS_LIKE_HTML.match(fetched.body, endpos=4096):
            return _HTML
        if not kind:
            return _TEXT
    raise Unreadable("unsupported", f"no extractor reads {kind}")


def _extractors(options: ExtractConfig) -> list[Extractor]:
    return [*map(load_extractor, options.extractors), *_BUILT_IN]


def _media_type(content_type: str) -> str:
    return content_type.rpartition("\n")[2].partition(";")[0].partition(",")[0].strip().lower()


def _path(url: str) -> str:
    return url.partition("?")[0].lower()
