"""The `[extract]` table of firkin.toml."""

import os
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from selectolax.lexbor import LexborHTMLParser, SelectolaxError

from invindex.loading import load_plugin
from pipelines.extract.base import Extractor
from pipelines.items.urls import hostname, resolve, url_key
from pipelines.support.config import config_path


@cache
def load_extractor(path: str) -> Extractor:
    """An instance of the class at a dotted path. Its module may lie beside firkin.toml."""
    kind = load_plugin(path, config_path().parent)
    try:
        extractor = kind()
    except Exception as error:
        raise ValueError(f"cannot load {path}: {error}") from error
    if not isinstance(extractor, Extractor):
        raise ValueError(f"the class {path} must extend pipelines.extract.Extractor")
    return extractor


def _loadable(path: str) -> str:
    load_extractor(path)
    return path


def _selector(selector: str) -> str:
    try:
        if selector:
            LexborHTMLParser("").css(selector)
    except SelectolaxError:
        raise ValueError(f"{selector!r} is not a CSS selector") from None
    return selector


def _site(site: str) -> str:
    """A host, perhaps with a port and a path, in the form that a URL's key gives it."""
    if not (url := resolve(site if "://" in site else f"http://{site}")):
        raise ValueError(f"{site!r} is not a host or a URL")
    return url_key(url).partition("://")[2]


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


class Selectors(BaseModel):
    """CSS selectors, and a switch, that override what Firkin would work out for itself."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    content_selector: Annotated[str, AfterValidator(_selector)] = ""
    ignore_selector: Annotated[str, AfterValidator(_selector)] = ""
    title_selector: Annotated[str, AfterValidator(_selector)] = ""
    main_text: bool = True


class ExtractConfig(Selectors):
    """Limits, selectors and extra formats. docs/extraction.md describes each key."""

    site_selectors: dict[Annotated[str, AfterValidator(_site)], Selectors] = {}
    extractors: Annotated[list[Annotated[str, AfterValidator(_loadable)]], BeforeValidator(_listed)] = []
    max_links: int = Field(default=50_000, ge=1)
    max_unpacked_mb: int = Field(default=64, ge=1)
    parse_seconds: float = Field(default=20, gt=0, le=86_400)
    parse_memory_mb: int = Field(default=512, ge=16)
    parse_workers: int = Field(default=min(2, os.cpu_count() or 1), ge=1, le=256)

    def selectors_for(self, url: str) -> Selectors:
        """Each selector comes from the most specific site that sets it, or else from the table itself."""
        if not self.site_selectors:
            return self
        site, _, path = url_key(url).partition("://")[2].partition("/")
        addresses = (f"{site}/{path}/", f"{hostname(url)}/{path}/")
        chosen: Selectors = self
        for prefix in sorted(self.site_selectors, key=len):
            if any(address.startswith(prefix.rstrip("/") + "/") for address in addresses):
                chosen = chosen.model_copy(update=self.site_selectors[prefix].model_dump(exclude_unset=True))
        return chosen
