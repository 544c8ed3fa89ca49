"""Changes to a page's markup, before the parse, for what an HTML parser would misread or be slow at."""

import re
from html import escape
from itertools import accumulate, pairwise

MAX_DEPTH = 512  # browsers nest no deeper either
LONG = 100_000  # characters; shorter markup cannot nest deeply enough to be slow
GIANT = 4_000_000  # a tree takes twenty times the size of its markup, and a table's forty times

_SELF_CLOSED = re.compile(r"<(?!br\b)([a-z][\w:-]*)((?:\s[^<>]*)?)/>")
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_TEMPLATE = re.compile(r"<(/?)template(?=[\s>])[^<>]*>", re.IGNORECASE)
_NESTING = re.compile(
    r"<(/?)(?ai:div|section|article|aside|nav|main|header|footer|blockquote|center|ul|ol|dl|figure|fieldset|details"
    r"|address|pre|menu|dir|dialog|summary|hgroup|search|figcaption)\b"
)
_ROW = re.compile(r"<tr\b[^<>]*>", re.IGNORECASE)
_CELL = re.compile(r"</?t[dh]>|<t[dh]\s(?![^<>]*nosnippet)[^<>]*>", re.IGNORECASE)
_LISTING = re.compile(r"<pre\b.*?(?:</pre|\Z)", re.DOTALL)
# A number keeps its class, which may say that it is a line's.
_TOKEN = re.compile(r'<span (?:id="[\w-]*"|class="[\w -]*"(?!>[\d\s.:|]*<))>([^<]*)</span>')


def as_html(xhtml: str) -> str:
    """To an HTML parser <script/> never ends, and CDATA is a comment."""
    return _SELF_CLOSED.sub(r"<\1\2></\1>", _CDATA.sub(lambda match: escape(match[1], quote=False), xhtml))


def prepared(markup: str) -> str:
    if "shadowroot" in markup:
        markup = _with_shadow_dom(markup)
    if len(markup) > GIANT:  # each row of a table becomes one cell, and code loses its colours
        markup = _ROW.sub(r"\g<0><td>", _CELL.sub(" ", markup))
        markup = _LISTING.sub(lambda listing: "".join(_TOKEN.split(listing[0])), markup)
    return _shallow(markup) if len(markup) > LONG else markup


def _with_shadow_dom(markup: str) -> str:
    """A template that declares a shadow root is shown in its place."""
    shown: list[bool] = []

    def unwrap(tag: re.Match[str]) -> str:
        if tag[1]:
            return "" if shown and shown.pop() else tag[0]
        shown.append("shadowroot" in tag[0].lower())
        return "" if shown[-1] else tag[0]

    return _TEMPLATE.sub(unwrap, markup)


def _shallow(markup: str) -> str:
    """Each tag costs a parser as much as it is deep. Those that are too deep become rules, which still part blocks."""
    sample = "".join(markup[at : at + 1000] for at in range(0, len(markup), 20_000))  # which spares most pages a scan
    if max(_depths(sample)) < 40 or max(depths := _depths(markup)) <= 4 * MAX_DEPTH:  # the parser closes some itself
        return markup
    deep = (max(pair) > MAX_DEPTH for pair in pairwise(depths))
    return _NESTING.sub(lambda tag: "<hr" if next(deep) else tag[0], markup)


def _depths(markup: str) -> list[int]:
    ends = _NESTING.findall(markup)
    return list(accumulate(ends, lambda depth, end: max(depth - 1, 0) if end else depth + 1, initial=0))
