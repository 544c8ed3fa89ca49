"""The FastAPI application, put together."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI

from api import problems
from api.config import ServeConfig
from api.engine import Engine, WatchedIndex
from api.metrics import Metrics
from api.middleware import CrossOrigin, Envelope
from api.routes import doorway, health, pages, rest
from api.service import Service
from invindex import Index, SearchConfig

MAX_BODY = 4 << 20
THREADS = 2  # most of a search holds the GIL; the second thread lets quick ones pass a slow one
ROUTERS = (rest.router, pages.router, health.router, doorway.router)


def create_app(data: Path, config: ServeConfig, search: SearchConfig | None = None) -> FastAPI:
    """The API and pages over one data folder. Without `search`, it follows `[search]` in firkin.toml."""
    index = WatchedIndex(data / "index") if search is None else Index(data / "index", search)
    engine = Engine(index, capacity=config.max_searches, threads=THREADS)
    return assemble(Service(config, engine, Metrics(), data), *ROUTERS)


def assemble(service: Service, *routers: APIRouter) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        service.engine.start()
        yield

    app = FastAPI(
        title="Firkin",
        version=version("firkin"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(problems.EXPECTED, problems.report),
        max_body_size=MAX_BODY,
    )
    app.state.service = service
    for router in routers:
        app.include_router(router)
    app.add_middleware(CrossOrigin)
    app.add_middleware(Envelope, service)
    return app
