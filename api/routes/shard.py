"""One shard's side of a cluster's search; api/cluster.py is the other. Bodies are MessagePack.

Every answer says which shard it comes from, so a search server never counts one twice or misses one unawares.
"""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response

from api import auth
from api.cluster import IDENTITY
from api.service import service
from invindex import Searcher
from invindex.messages import decode_request, encode


def router(number: int, of: int) -> APIRouter:
    routes = APIRouter(prefix="/shard", dependencies=[Depends(auth.cluster)], include_in_schema=False)
    headers = {IDENTITY: f"{number}/{of}"}

    async def answer(request: Request, question: Callable[[Searcher], object]) -> Response:
        body = await service(request).engine.ask(lambda searcher: encode(question(searcher)))
        return Response(body, headers=headers, media_type="application/msgpack")

    @routes.post("/hello")
    async def hello() -> Response:
        return Response(headers=headers)

    @routes.post("/ask")
    async def ask(request: Request) -> Response:
        question = decode_request(await request.body())
        return await answer(request, lambda searcher: searcher.ask(question))

    @routes.post("/document/{key}")
    async def document(request: Request, key: Annotated[int, Path(ge=0, lt=1 << 64)]) -> Response:
        return await answer(request, lambda searcher: searcher.document(key))

    return routes
