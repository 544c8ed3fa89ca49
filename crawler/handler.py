"""The names that a project's DOWNLOAD_HANDLERS, and a handler for a new scheme, may use."""

from crawler.schemes.base import Download, Failed, Handler
from crawler.schemes.http.handler import HttpHandler

__all__ = ["Download", "Failed", "Handler", "HttpHandler"]
