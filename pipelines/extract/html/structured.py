"""What a page says in JSON-LD, in schema.org's terms."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from selectolax.lexbor import LexborHTMLParser

Item = dict[str, Any]

_JSON = json.JSONDecoder(strict=False)  # many sites leave line breaks in their strings
_NOT_THE_PAGE = re.compile(r"WebSite|Organi[sz]ation|Person|ImageObject|Breadcrumb|Navigation|Comment")
_OPENING = re.compile(r"(?<!<!)(?<!CDATA)[{\[]")  # past a comment or CDATA around it
_TEXTS = ("description", "articleBody", "text", "reviewBody", "recipeIngredient", "recipeInstructions")
_PARTS = ("mainEntity", "acceptedAnswer", "suggestedAnswer", "step", "itemListElement")


def items(tree: LexborHTMLParser) -> list[Item]:
    """Those that describe the page itself, any with a headline first."""
    found: list[Item] = []
    for script in tree.css('script[type*="ld+json" i]'):
        if opening := _OPENING.search(text := script.text()):
            with suppress(ValueError, RecursionError):
                found += _graph(_JSON.raw_decode(text, opening.start())[0])
    return sorted(found, key=lambda item: "headline" not in item)


def first(found: list[Item], key: str) -> str:
    return next((value for item in found if isinstance(value := item.get(key), str) and value), "")


def as_markup(found: list[Item]) -> str:
    """Their text, which may itself be HTML."""
    return "".join(dict.fromkeys(_paragraphs(found, 1)))


def _graph(data: object) -> Iterator[Item]:
    for item in data if isinstance(data, list) else [data]:
        if isinstance(item, dict):
            if "@graph" in item:
                yield from _graph(item["@graph"])
            elif not _NOT_THE_PAGE.search(str(item.get("@type"))):
                yield item
                if isinstance(main := item.get("mainEntity"), dict):
                    yield from _graph(main)


def _paragraphs(value: object, level: int) -> Iterator[str]:
    if isinstance(value, str):
        yield from (f"<p>{line}</p>" for line in re.split(r"\n\s*\n", value))
    elif isinstance(value, list) and level < 6:
        for each in value:
            yield from _paragraphs(each, level + isinstance(each, list))
    elif isinstance(value, dict) and level < 6 and str(value.get("isAccessibleForFree")).lower() != "false":
        if title := first([value], "headline") or first([value], "name"):
            yield f"<h{level}>{title}</h{level}>"
        for key in (*_TEXTS, *_PARTS):
            yield from _paragraphs(value.get(key), level + 1)
