"""MCP on standard input and output, for an assistant that starts Firkin itself."""

import asyncio

from api.http.service import Service
from api.mcp.tools import mcp_server


def serve_stdio(service: Service) -> None:
    """Until the input ends."""

    async def run() -> None:
        async with service.running():
            await mcp_server(service).run_stdio_async()

    asyncio.run(run())
