"""The HTTP service: a REST API, the search page, the widget and the status page."""

from api.app import create_app, create_shard_app
from api.config import ServeConfig
from api.server import serve, serve_shard

__all__ = ["ServeConfig", "create_app", "create_shard_app", "serve", "serve_shard"]
