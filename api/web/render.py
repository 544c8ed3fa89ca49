"""Templates, and the filters that they use.

Everything is escaped but a snippet's `mark` tags, and a crawled URL becomes a link only if it is a web address.
"""

import html
import re
import time
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from fastapi import Request, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from api.http import auth
from api.http.service import service
from api.web.assets import asset_path
from api.web.stored import stored_path

UNSEEN = re.compile(r"[\x00-\x1f\x7f\u200e\u200f\u202a-\u202e\u2066-\u2069]")  # these could disguise an address


def readable(url: str) -> str:
    return UNSEEN.sub("\ufffd", unquote(re.sub("^https?://", "", url)))


def breadcrumbs(url: str) -> tuple[str, list[str]]:
    site, *path = [step for step in readable(url).split("/") if step] or [""]
    return site, path


def marked(snippet: str) -> Markup:
    """The index has escaped it already. A fault there still could not put a tag on the page."""
    return Markup(re.sub("<(?!/?mark>)", "&lt;", snippet).replace(" …", "\N{NO-BREAK SPACE}…"))


def prose(message: str) -> Markup:
    """A message that was worded for a terminal, where commands stand in backticks."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", html.escape(message)))


def naturally(urls: list[str]) -> list[str]:
    """In order, with v2 before v10."""
    return sorted(urls, key=lambda url: re.sub(r"\d+", lambda number: number[0].zfill(20), url))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def relative(seconds: float) -> str:
    """A moment as people say it: "3 hours ago", "in 2 days"."""
    gap = seconds - time.time()
    for unit, length in (("day", 86400), ("hour", 3600), ("minute", 60)):
        if number := int(abs(gap) / length + 0.1):
            return f"in {count(number, unit)}" if gap > 0 else f"{count(number, unit)} ago"
    return "now" if gap > 0 else "just now"


templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    auto_reload=False,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.globals["asset"] = asset_path
templates.tests["web_address"] = lambda url: url.lower().startswith(("http://", "https://"))
templates.filters |= {
    "readable": readable,
    "breadcrumbs": breadcrumbs,
    "marked": marked,
    "naturally": naturally,
    "count": count,
    "relative": relative,
    "timestamp": lambda seconds: time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)),
    "day": lambda seconds: time.strftime("%d %b %Y", time.gmtime(seconds)).lstrip("0"),
    "number": "{:,}".format,
    "milliseconds": lambda ms: f"{ms:.{1 if ms < 10 else 0}f} ms",
    "prose": prose,
    "sentence": lambda text: prose(f"{text[:1].upper()}{text[1:].rstrip('.')}."),
    "stored_path": stored_path,
}


def render(
    request: Request,
    template: str,
    context: Mapping[str, object],
    status: int = 200,
    media_type: str = "text/html",
) -> Response:
    common = {"root": request.scope.get("root_path", ""), "name": service(request).config.title, "q": ""}
    common["signed_in"] = bool(auth.sessions(request))
    text = templates.get_template(template).render({**common, **context})
    return Response(text.encode(errors="replace"), status, media_type=media_type)
