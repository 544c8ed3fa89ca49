"""The line breaks and indents of a stored page's code, which its blocks have lost."""

import re
from html import unescape

from pipelines.extract.base import decode
from pipelines.items.page import Fetched

# No parser is needed, or safe outside a worker: a layout is used only for a block with the very same characters.
_PRE = re.compile(r"<pre\b[^<>]*>(.*?)(?:</pre|\Z)", re.IGNORECASE | re.DOTALL)
_BLOCK = re.compile(r"</?(?:div|li|button)\b[^<>]*>", re.IGNORECASE)  # some highlighters make one of each line
_BREAK, _TAG = re.compile(r"<br\b[^<>]*>", re.IGNORECASE), re.compile(r"<[^<>]*>")
_FENCED = re.compile(r"^ *(```|~~~).*\n((?s:.*?))(?:^ *\1|\Z)", re.MULTILINE)


def layouts(fetched: Fetched, filetype: str) -> dict[str, str]:
    """Each run of preformatted text as it was written, under its `squeeze`."""
    match filetype:
        case "html":
            blocks = (block for code in _PRE.findall(decode(fetched)) for block in _BLOCK.split(code))
            texts = [unescape(_TAG.sub("", _BREAK.sub("\n", block))) for block in blocks]
        case "md":
            texts = [code for _, code in _FENCED.findall(decode(fetched))]
        case "txt":
            texts = [text for text in re.split(r"\n[ \t\r]*\n", decode(fetched)) if re.search(r"(?m)^[ \t]", text)]
        case _:
            texts = []
    return {squeeze(text): text.strip("\r\n").rstrip() for text in texts}


def squeeze(text: str) -> str:
    return "".join(text.split())
