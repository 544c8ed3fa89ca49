"""What the routes of one app share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.requests import HTTPConnection

from api.config import ServeConfig
from api.engine import Engine
from api.metrics import Metrics


@dataclass(frozen=True)
class Service:
    config: ServeConfig
    engine: Engine
    metrics: Metrics
    data: Path | None  # None in front of shards, which hold the data

    async def progress(self) -> Any:
        return None


def service(request: HTTPConnection) -> Service:
    found: Service = request.app.state.service
    return found
