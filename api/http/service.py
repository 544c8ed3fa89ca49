"""What the routes of one app share."""

from dataclasses import dataclass, field

from starlette.requests import HTTPConnection

from api.config import ServeConfig
from api.http.operations import Operations
from api.http.sessions import Sessions
from api.metrics import Metrics
from api.search.engine import Engine


@dataclass(frozen=True)
class Service:
    config: ServeConfig
    engine: Engine
    operations: Operations
    sessions: Sessions
    metrics: Metrics = field(default_factory=Metrics)


def service(request: HTTPConnection) -> Service:
    found: Service = request.app.state.service
    return found
