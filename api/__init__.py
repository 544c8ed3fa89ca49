"""The HTTP service: a REST API, the search page, the widget and the status page."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from api.app import create_app, create_shard_app
    from api.config import ServeConfig
    from api.server import serve, serve_shard
else:
    _HOMES = {"ServeConfig": "config", "create_app": "app", "create_shard_app": "app"}

    def __getattr__(name):  # late, so that search processes do not load FastAPI
        if name not in __all__:
            raise AttributeError(f"module 'api' has no attribute {name!r}")
        return getattr(import_module(f"api.{_HOMES.get(name, 'server')}"), name)


__all__ = ["ServeConfig", "create_app", "create_shard_app", "serve", "serve_shard"]
