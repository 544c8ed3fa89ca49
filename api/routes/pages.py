"""The pages that people search with. They are rendered here, so they work without JavaScript."""

import asyncio
from functools import partial
from operator import methodcaller
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import JSONResponse

from api.http import auth
from api.http.service import service
from api.search import handlers
from api.web.page_state import PageState
from api.web.problems import EXPECTED, diagnose
from api.web.render import render
from api.web.stored import MOST_MARKS, lay_out

router = APIRouter(include_in_schema=False, dependencies=[Depends(auth.searcher)])


@router.get("/")
async def search_page(request: Request, asked: Annotated[PageState, Query()]) -> Response:
    return await _results(request, asked, "search.html")


@router.get("/fragments/results")
async def results_fragment(request: Request, asked: Annotated[PageState, Query()]) -> Response:
    return await _results(request, asked, "results.html")


@router.get("/fragments/again")
async def repeated_fragment(request: Request, asked: Annotated[PageState, Query()]) -> Response:
    """The page asks by itself, so this is no new search for the query log."""
    return await _results(request, asked, "results.html", counted=False)


@router.get("/fragments/filters")
async def filters_fragment(request: Request, asked: Annotated[PageState, Query()]) -> Response:
    """Each count is a search of its own, so the results do not wait for them."""
    view: dict[str, Any] = {"filters": {}}
    if asked.q.strip():  # it repeats a search that has been counted
        view, _ = await service(request).engine.ask(partial(asked.look_up, request=asked.request()))
    return render(request, "filters.html", view)


@router.get("/fragments/progress")
async def progress_fragment(request: Request) -> Response:
    return render(request, "progress.html", {"progress": await service(request).operations.progress()})


@router.get("/pages/{doc_id}")
async def stored_page(
    request: Request,
    doc_id: str,
    mark: Annotated[tuple[str, ...], Query(max_length=MOST_MARKS)] = (),
    section: str = "",
) -> Response:
    page = await service(request).engine.ask(partial(handlers.stored_page, doc_id=doc_id))
    layouts = await service(request).operations.layouts(page)
    lines = await asyncio.to_thread(lay_out, page, layouts, mark, section)
    return await asyncio.to_thread(render, request, "stored.html", {"page": page, "lines": lines})


@router.get("/opensearch/suggest")
async def browser_suggestions(request: Request, q: str) -> Response:
    return JSONResponse([q, await service(request).engine.ask(methodcaller("suggest", q))])


async def _results(request: Request, asked: PageState, template: str, counted: bool = True) -> Response:
    """A failure is shown in place of the results, so that the query is not lost."""
    engine, status, whole = service(request).engine, 200, template == "search.html"
    view: dict[str, Any] = {"asked": asked, "q": asked.q.strip(), "found": None, "filters": {}, "problem": None}
    view |= {"starting": not await engine.ready(), "progress": await service(request).operations.progress()}
    view |= {"logged": bool(service(request).queries.days), "clustered": service(request).operations.clustered}
    try:
        if not view["starting"] and view["q"] and not counted:
            view |= (await engine.ask(partial(asked.look_up, request=asked.request(with_filters=False))))[0]
        elif not view["starting"] and view["q"]:
            view |= await service(request).search(asked.look_up, asked.request(with_filters=whole), typing=not whole)
        elif not view["starting"]:
            view |= await engine.ask(asked.home)
    except EXPECTED as error:
        status, view["problem"] = diagnose(error)
    return render(request, template, view, status)
