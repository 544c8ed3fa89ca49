"""The HTTP service: a REST API, the search page, the widget and the status page."""

from typing import TYPE_CHECKING

from invindex.loading import lazy_exports

if TYPE_CHECKING:
    from api.app import create_app, create_shard_app
    from api.config import ServeConfig
    from api.server import serve, serve_shard
else:  # search processes do without FastAPI
    __getattr__ = lazy_exports(
        __name__,
        {
            "ServeConfig": ".config",
            "create_app": ".app",
            "create_shard_app": ".app",
            "serve": ".server",
            "serve_shard": ".server",
        },
    )

__all__ = ["ServeConfig", "create_app", "create_shard_app", "serve", "serve_shard"]
