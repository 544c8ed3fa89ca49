"""What a document is called: by its author, or by its file's name."""

import re
from email.message import Message
from urllib.parse import unquote

from pipelines.extract.base import tidy
from pipelines.items.page import Fetched

# What programs fill in when the author has not: a word for "new document", perhaps numbered, or the name of a file.
_NEW = (
    "untitled|unknown|anonymous|unspecified|no title|title|new|blank|print|layout|microsoft|word|powerpoint|excel"
    "|do[ck]ument[oi]?|pr[eéä]sentation|presentazione|presentatie|presentación de|apresentação do|slide|folie|dia"
    "|diapositiv[ae]|(?:work)?book|sheet|spreadsheet|mappe|classeur|unbenannt|ohne titel|sans (?:titre|nom)|naamloos"
    "|sin título|senza titolo"
)
_STOCK = re.compile(
    rf"\W*(?:(?:{_NEW})[\W_]*+)+\d{{0,3}}\W*|\W*|microsoft (?:office )?\w+ - .*|[a-z]:\\.*"
    r"|.*\.(?:docx?|dotx?|dvi|indd|od[pst]|pdf|pptx?|ps|qx[dp]|rtf|tex|tmp|xlsx?)",
    re.IGNORECASE,
)


def own_title(title: str) -> str:
    """The title in a document's properties, or "" if no person wrote it."""
    return "" if _STOCK.fullmatch(title := tidy(title)) else title


def file_name(fetched: Fetched) -> str:
    """The name that a browser would save it under."""
    if disposition := fetched.headers.get("content-disposition"):
        (header := Message())["content-disposition"] = disposition.partition("\n")[0]
        if name := header.get_filename():
            return tidy(unquote(name))
    return tidy(unquote(fetched.url.partition("?")[0].rstrip("/").rpartition("/")[2]))
