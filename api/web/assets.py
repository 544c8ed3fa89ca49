"""The files in static/, compressed once and held in memory."""

import gzip
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from fastapi import HTTPException, Request, Response
from xxhash import xxh3_64_hexdigest

TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


@dataclass(frozen=True)
class Asset:
    media_type: str
    body: bytes
    compressed: bytes
    version: str


@cache
def _assets() -> dict[str, Asset]:
    bodies = {path: path.read_bytes() for path in Path(__file__).with_name("static").iterdir() if path.suffix in TYPES}
    return {
        path.name: Asset(TYPES[path.suffix], body, gzip.compress(body), xxh3_64_hexdigest(body))
        for path, body in bodies.items()
    }


def asset_path(name: str) -> str:
    """An address that changes with the file, so that browsers can keep it for ever."""
    return f"static/{name}?v={_assets()[name].version}"


def asset_response(request: Request, name: str) -> Response:
    if not (asset := _assets().get(name)):
        raise HTTPException(404, "there is no such file")
    lasting = request.query_params.get("v") == asset.version
    headers = {
        "ETag": f'W/"{asset.version}"',
        "Cache-Control": "public, max-age=31536000, immutable" if lasting else "public, max-age=3600",
        "Vary": "Accept-Encoding",
        "Access-Control-Allow-Origin": "*",
        "Cross-Origin-Resource-Policy": "cross-origin",
    }
    if asset.version in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=headers)
    if _takes_gzip(request.headers.get("accept-encoding", "")):
        return Response(asset.compressed, 200, headers | {"Content-Encoding": "gzip"}, asset.media_type)
    return Response(asset.body, 200, headers, asset.media_type)


def _takes_gzip(accepted: str) -> bool:
    """A weight of 0 is a refusal, and `*` stands for what is not named (RFC 9110, 12.5.3)."""
    codings = (coding.partition(";") for coding in "".join(accepted.lower().split()).split(","))
    weights = {name: weight for name, _, weight in codings}
    return not re.fullmatch(r"q=0(\.0*)?", weights.get("gzip", weights.get("*", "q=0")))
