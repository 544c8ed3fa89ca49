"""Documents that no extractor reads. They are not downloaded, but their names and the links to them still find them."""

import re

from pipelines.extract.base import Extractor
from pipelines.extract.config import ExtractConfig
from pipelines.extract.documents.titles import file_name
from pipelines.items.page import Fetched, Page

_SUFFIX = re.compile(
    r"\.(azw3?|chm|djvu|doc|dot|drawio|dwg|dxf|eml|fb2|fod[gpst]|hwpx?|indd|mobi|mpp|msg|numbers|od[cfg]|one|o?xps"
    r"|pages|pot|pps|ppt|ps|rtf|sx[ciw]|vsd[mx]?|wpd|wps|xl[st]|xlsb|xmind)$",
    re.IGNORECASE,
)
# The vendors' tree of media types is nearly all documents, but for packages, fonts, streams and data.
_TYPE = re.compile(
    r"application/(?:msword|rtf|postscript|onenote|oxps|acad|x-(?:iwork|mobipocket|ms(?:publisher|write))[\w-]*)"
    r"|application/vnd\.(?!android|debian|rar|ms-cab|ms-font|microsoft\.portable|apple\.(?:mpegurl|installer)"
    r"|sqlite|docker|oci)[\w.-]+|text/rtf|message/rfc822|image/vnd\.(?:djvu|dwg|dxf)"
)


class Unread(Extractor):
    def is_for(self, kind: str, name: str) -> bool:
        """By its media type, or by its name unless the type is that of an image, a script or the like."""
        binary = kind.startswith("application/") and not kind.endswith(("script", "json"))
        return bool(_TYPE.fullmatch(kind) or (_SUFFIX.search(name) and (binary or "/" not in kind or "octet" in kind)))

    def read(self, fetched: Fetched, options: ExtractConfig) -> Page:
        name = file_name(fetched)
        suffix = re.search(r"\.([a-z][a-z0-9]{1,7})$", name.lower())
        return Page(url=fetched.url, title=name, filetype=suffix[1] if suffix else "file")
