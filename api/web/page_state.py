"""The whole state of the search page is its address, so every view can be shared, and every control is a link."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from api.search import handlers
from invindex import Facets, Results
from invindex.request import DEEPEST_OFFSET, SearchRequest

PER_PAGE = 10
LAST_PAGE = DEEPEST_OFFSET // PER_PAGE + 1
MAX_CHOICES = 12
ONE_WORD = r"^[\w+.-]{0,40}$"
LANGUAGES = {
    "ar": "العربية", "ca": "Català", "cs": "Čeština", "da": "Dansk", "de": "Deutsch", "el": "Ελληνικά",
    "en": "English", "es": "Español", "fa": "فارسی", "fi": "Suomi", "fr": "Français", "he": "עברית", "hi": "हिन्दी",
    "hu": "Magyar", "id": "Indonesia", "it": "Italiano", "ja": "日本語", "ko": "한국어", "nb": "Norsk",
    "nl": "Nederlands", "pl": "Polski", "pt": "Português", "ro": "Română", "ru": "Русский", "sv": "Svenska",
    "th": "ไทย", "tr": "Türkçe", "uk": "Українська", "vi": "Tiếng Việt", "zh": "中文",
}  # fmt: skip


@dataclass(frozen=True)
class Choice:
    """One value of a filter. Its link chooses it or, if it is chosen, lets it go."""

    id: str
    label: str
    count: int
    chosen: bool
    link: str


class PageState(BaseModel):
    q: str = ""
    site: list[str] = []
    type: str = Field("", pattern=ONE_WORD)
    lang: str = Field("", pattern=ONE_WORD)
    page: int = Field(1, ge=1, le=LAST_PAGE)
    correct: bool = True
    syntax: bool = True

    def look_up(self, searcher: handlers.Reader) -> dict[str, Any]:
        """What the page shows in this state."""
        if not self.q.strip():
            sites = searcher.sites()
            return {"documents": searcher.documents, "sites": sites, "choices": self.choices("site", sites)}
        request = SearchRequest.of(
            self.operators() + self.q,
            site=self.site,
            limit=PER_PAGE,
            offset=(self.page - 1) * PER_PAGE,
            syntax=self.syntax,
            correct=self.correct,
            complete=True,
        )
        found = handlers.search(searcher, request)
        found.corrected = found.corrected and found.corrected.removeprefix(self.operators())
        return {
            "documents": found.total or searcher.documents,
            "found": found,
            "filters": self.facets(found.facets),
            "pages": self.pages(found),
        }

    def link(self, **changes: Any) -> str:
        """The address of this view with some changes. Any change starts again from the first page."""
        state = self.model_copy(update={"page": 1, **changes}).model_dump(exclude_defaults=True)
        pairs = {key: "false" if value is False else value for key, value in state.items()}
        return f"?{urlencode(pairs, doseq=True)}".rstrip("?")

    def filters(self) -> list[tuple[str, str]]:
        pairs = [*(("site", site) for site in self.site), ("type", self.type), ("lang", self.lang)]
        return [(key, value) for key, value in pairs if value]

    def operators(self) -> str:
        """The type and language, in the query language. They go first, where no open quote can swallow them."""
        chosen = {"filetype": self.type, "lang": self.lang} if self.syntax else {}
        return "".join(f"{name}:{value} " for name, value in chosen.items() if value)

    def choices(self, key: str, counts: dict[str, int]) -> list[Choice]:
        chosen = [value for name, value in self.filters() if name == key]
        commonest = sorted(filter(None, counts), key=lambda value: -counts[value])[:MAX_CHOICES]
        found = []
        for value in dict.fromkeys([*commonest, *chosen]):
            after = [other for other in chosen if other != value] if value in chosen else [value]
            link = self.link(**{key: after if key == "site" else "".join(after)})
            label = {"site": value, "lang": LANGUAGES.get(value)}.get(key) or value.upper()
            found.append(Choice(f"{key}-{value}", label, counts.get(value, 0), value in chosen, link))
        return found

    def facets(self, facets: Facets) -> dict[str, list[Choice]]:
        """The filters that are in use, or that would make a difference."""
        groups = {"Site": self.choices("site", facets.site)}
        if self.syntax:
            groups |= {"Type": self.choices("type", facets.filetype), "Language": self.choices("lang", facets.lang)}
        return {name: group for name, group in groups.items() if len(group) > 1 or any(c.chosen for c in group)}

    def pages(self, found: Results) -> range:
        """Up to five page numbers around this one."""
        last = min(-(-found.total // PER_PAGE), LAST_PAGE)
        first = max(1, min(self.page - 2, last - 4))
        return range(first, min(first + 4, last) + 1)
