"""One shard's side of a cluster's search; api/search/cluster.py is the other. Bodies are MessagePack.

Every answer says which shard it comes from, so a search server never counts one twice or misses one unawares.
"""

from collections.abc import Awaitable
from functools import partial
from operator import methodcaller
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Request, Response

from api.http import auth
from api.http.service import service
from api.search import handlers
from api.search.cluster import IDENTITY, REPORTS
from invindex import FirkinError
from invindex.search.messages import decode_request, encode


def router(number: int, of: int) -> APIRouter:
    routes = APIRouter(prefix="/shard", dependencies=[Depends(auth.cluster)], include_in_schema=False)
    reply = partial(Response, headers={IDENTITY: f"{number}/{of}"}, media_type="application/msgpack")

    async def outcome(work: Awaitable[object]) -> Response:
        """An error's name and message, or no name and the answer. A refusal is no failure of the shard."""
        try:
            return reply(encode(("", await work)))
        except FirkinError as error:
            return reply(encode((type(error).__name__, str(error))))

    @routes.post("/hello")
    async def hello() -> Response:
        return reply()

    @routes.post("/ask")
    async def ask(request: Request) -> Response:
        question = partial(handlers.shard_reply, request=decode_request(await request.body()))
        return reply(await service(request).engine.ask(question))

    @routes.post("/document/{key}")
    async def document(request: Request, key: Annotated[int, Path(ge=0, lt=1 << 64)]) -> Response:
        return reply(encode(await service(request).engine.ask(methodcaller("document", key))))

    @routes.post("/layouts/{key}")
    async def layouts(request: Request, key: Annotated[int, Path(ge=0, lt=1 << 64)]) -> Response:
        page = await service(request).engine.ask(methodcaller("document", key))
        return reply(encode(await service(request).operations.layouts(page) if page else {}))

    @routes.post("/markdown/{key}")
    async def markdown(request: Request, key: Annotated[int, Path(ge=0, lt=1 << 64)]) -> Response:
        """The body is the section."""
        section = (await request.body()).decode(errors="replace")
        return await outcome(service(request).operations.markdown(key, section))

    @routes.post("/report/{name}")
    async def report(request: Request, name: Literal["status", "broken", "why"]) -> Response:
        """The body is the URL, if the report is about one."""
        urls = [(await request.body()).decode(errors="replace")] if name == "why" else []
        return await outcome(service(request).operations.report(REPORTS[name], *urls))

    @routes.post("/vectors")
    async def vectors(request: Request) -> Response:
        return reply(encode(await service(request).engine.ask(methodcaller("vector_progress", try_model=False))))

    return routes
