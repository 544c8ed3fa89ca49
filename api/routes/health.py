"""For supervisors and monitors. These answer under overload too."""

from contextlib import suppress
from dataclasses import dataclass

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from api.http.service import service
from api.web.problems import documented
from invindex import FirkinError

router = APIRouter(tags=["Monitoring"])
guarded = APIRouter(tags=["Monitoring"])  # by the search token, or on a shard by the cluster's


@dataclass
class Health:
    status: str


@router.get("/healthz", responses=documented(503))
async def healthz(request: Request) -> Health:
    """200 once searches will be fast. 503 while the server starts, or if the index cannot be read."""
    engine = service(request).engine
    if not engine.warm.is_set():
        raise HTTPException(503, "the server is starting", {"Retry-After": "1"})
    await engine.documents()
    return Health("ok")


@guarded.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    """Requests, latency, the index and the crawl, in Prometheus's text format."""
    engine, metrics = service(request).engine, service(request).metrics
    documents = None
    with suppress(FirkinError):
        documents = await engine.documents() if engine.warm.is_set() else None
    metrics.up.set(documents is not None)
    metrics.documents.set(documents or 0)
    metrics.busy.set(engine.busy)
    if progress := await service(request).operations.progress():
        metrics.crawling.set(progress.running)
        metrics.queued.set(progress.queued)
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)
