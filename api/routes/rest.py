"""The public REST API."""

from dataclasses import dataclass
from functools import partial
from operator import methodcaller
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError

from api.http import auth
from api.http.service import service
from api.search import handlers
from api.web.problems import documented
from invindex import Results
from invindex.request import SearchRequest, SuggestRequest

router = APIRouter(
    prefix="/api", tags=["Search"], dependencies=[Depends(auth.searcher)], responses=documented(401, 503)
)


@dataclass
class Suggestions:
    suggestions: list[str]


@dataclass
class StoredSection:
    title: str
    anchor: str
    level: int


@dataclass
class StoredPage:
    id: str
    url: str
    title: str
    description: str
    text: str
    sections: list[StoredSection]
    aliases: list[str]
    fields: dict[str, str]
    filetype: str
    lang: str
    date: int | None
    published: int | None


# FastAPI would inspect the model anew for each request, which is half of all that it spends on a search.
PARAMETERS = [
    {"name": name, "in": "query", "required": name == "q", "description": schema["description"], "schema": schema}
    for name, schema in SearchRequest.model_json_schema()["properties"].items()
]


@router.get("/search", response_model=Results, responses=documented(422), openapi_extra={"parameters": PARAMETERS})
async def search(request: Request) -> Response:
    """Ranked results. `snippet` is escaped HTML whose only tag is `mark`; every other field is plain text."""
    try:
        asked = SearchRequest.model_validate({**request.query_params, "site": request.query_params.getlist("site")})
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None
    body = await service(request).search(handlers.search_as_json, asked, typing=asked.complete)
    return Response(body, media_type="application/json")


@router.get("/suggest", responses=documented(422))
async def suggest(request: Request, options: Annotated[SuggestRequest, Query()]) -> Suggestions:
    """Completions of a half-typed query, from the index's words and titles."""
    return Suggestions(await service(request).engine.ask(methodcaller("suggest", **vars(options))))


@router.get("/stats")
async def stats(request: Request) -> handlers.Stats:
    """How many pages can be searched, in all and on each site, and how many of them by meaning."""
    return await service(request).engine.ask(handlers.stats)


@router.get("/pages/{docID}", responses=documented(403, 404, 422))
async def stored_text(
    request: Request, doc_id: Annotated[str, Path(alias="docID", description="A result's `id`.")]
) -> StoredPage:
    """The text that was indexed for one page. `text` is all of it, headings included, with a line for each block."""
    page = await service(request).engine.ask(partial(handlers.stored_page, doc_id=doc_id))
    parts = [page.text, *(part for section in page.sections for part in (section.title, section.text))]
    return StoredPage(
        id=doc_id.lower(),
        url=page.url,
        title=page.title,
        description=page.description,
        text="\n".join(filter(None, parts)),
        sections=[StoredSection(s.title, s.anchor, s.level) for s in page.sections if s.title],
        aliases=list(page.aliases),
        fields=dict(page.fields),
        filetype=page.filetype,
        lang=page.lang,
        date=page.date,
        published=page.published,
    )
