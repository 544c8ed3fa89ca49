"""MCP over HTTP. It keeps no sessions, so any server behind a proxy can take any request."""

import asyncio
from typing import TYPE_CHECKING

from fastapi import APIRouter, Depends, Request, Response
from starlette.types import Receive, Scope, Send

from api.http import auth
from api.http.service import Service, service

if TYPE_CHECKING:
    from mcp.server import MCPServer

router = APIRouter(include_in_schema=False, dependencies=[Depends(auth.searcher)])


@router.post("/mcp")
async def mcp(request: Request) -> Response:
    state = request.app.state
    if not hasattr(state, "mcp"):
        state.mcp = await asyncio.to_thread(_load, service(request))
    return _Exchange(state.mcp, service(request).config.cors_origins or ())


def _load(service: Service) -> "MCPServer":
    from api.mcp.tools import mcp_server  # half a second, which a server that no assistant uses is spared

    return mcp_server(service)


class _Exchange(Response):
    """The SDK reads the request and writes the answer. It refuses other sites' pages, as the protocol requires."""

    def __init__(self, server: "MCPServer", origins: tuple[str, ...]) -> None:
        from mcp.server.transport_security import TransportSecuritySettings

        super().__init__()
        security = TransportSecuritySettings(
            validate_host=False, validate_origin="*" not in origins, allowed_origins=list(origins)
        )
        server.streamable_http_app(stateless_http=True, json_response=True, transport_security=security)
        self._manager = server.session_manager  # which that call has made anew

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._manager.run():
            await self._manager.handle_request(scope, receive, send)
