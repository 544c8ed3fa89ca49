"""WARC files (ISO 28500), through warcio."""

import os
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from gzip import GzipFile
from io import BytesIO
from pathlib import Path
from typing import Any

from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from invindex.errors import WriteError
from pipelines.extract import ExtractConfig, Unreadable, accepts
from pipelines.extract.codings import GZIP, undo
from pipelines.items.page import Fetched, Skipped
from pipelines.items.urls import resolve

# They describe the bytes on the wire, which a Fetched no longer holds.
_TRANSPORT = ("content-encoding", "content-length", "transfer-encoding")


class _Unzipped(GzipFile):
    """Never reads ahead, so that every record before a cut comes out. (warcio's own takes only a member a record.)"""

    def read(self, size: int | None = -1) -> bytes:
        return self.read1(size or -1)


class _Headers(StatusAndHeaders):  # type: ignore[misc]
    """Written as they came: warcio would escape or refuse what is not ASCII."""

    def to_ascii_bytes(self, filter_func: None = None) -> bytes:
        return bytes(self.to_bytes(filter_func))


def read_warc(path: Path, options: ExtractConfig) -> Iterator[Fetched | Skipped]:
    """Each resource, and each response with status 200. Damage ends the file, since records cannot be found past it."""
    number = 0
    with path.open("rb") as file:
        try:
            stream = _Unzipped(fileobj=file) if file.peek(2).startswith(GZIP) else file
            for number, record in enumerate(WARCIterator(stream), 1):
                if record.rec_type in ("response", "resource"):
                    yield from _read_record(record, f"{path}, record {number}", options)
        except Exception as error:  # warcio, gzip and zlib each raise their own
            reason = " ".join(str(error).split())[:100]
            yield Skipped(f"{path}, after record {number}", f"the archive is damaged: {reason}", error=True)


def write_warc(path: Path, pages: Iterable[tuple[Fetched, float]]) -> int:
    """Write a response for each page and its fetch time, and count them. A name that ends in .gz is compressed.

    The file appears only when it is whole.
    """
    count, draft = 0, path.with_name(f".{path.name}.{os.getpid()}")
    try:
        try:
            with draft.open("wb") as file:
                writer = WARCWriter(file, gzip=path.suffix == ".gz", warc_version="1.1")
                writer.write_record(writer.create_warcinfo_record(path.name, {"software": "Firkin"}))
                for fetched, when in pages:
                    writer.write_record(_response(writer, fetched, when))
                    count += 1
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from error
    return count


def _read_record(record: Any, where: str, options: ExtractConfig) -> Iterator[Fetched | Skipped]:
    url, http = record.rec_headers.get_header("WARC-Target-URI", ""), record.http_headers
    headers = {"content-type": record.content_type or ""}
    if record.rec_type == "response":
        if not http or http.get_statuscode() != "200":
            return
        headers = {}
        for name, value in http.headers:
            headers[name.lower()] = f"{headers[name.lower()]}\n{value}" if name.lower() in headers else value
    elif not resolve(url) and not url.startswith("file:"):
        return  # a crawler's own log or screenshot
    if not accepts(headers.get("content-type", ""), url, options):
        return
    limit, stream = options.max_unpacked_mb << 20, record.raw_stream
    if "chunked" in headers.get("transfer-encoding", "").lower():
        stream = ChunkedDataReader(stream)
    body = stream.read(limit + 1)
    if len(body) <= limit and not record.raw_stream.read(8) and record.raw_stream.limit:
        raise EOFError("it ends in the middle of a record")
    try:
        body = undo(body, headers.get("content-encoding", ""), limit)
    except Unreadable as error:
        yield Skipped(f"{where} ({url})", error.detail, error=error.outcome == "unparseable")
    else:
        yield Fetched(resolve(url) or url, body, {name: headers[name] for name in headers if name not in _TRANSPORT})


def _response(writer: WARCWriter, fetched: Fetched, when: float) -> Any:
    kept = [(name, value) for name, value in fetched.headers.items() if name not in _TRANSPORT]
    lines = [(name, line) for name, value in kept for line in value.splitlines()]
    warc = {"WARC-Date": f"{datetime.fromtimestamp(when, UTC):%Y-%m-%dT%H:%M:%SZ}"}
    body, size = BytesIO(fetched.body), len(fetched.body)
    if not resolve(fetched.url):  # an added file never had a response
        kind = fetched.headers.get("content-type") or "application/octet-stream"
        return writer.create_warc_record(fetched.url, "resource", body, size, kind, warc)
    http = _Headers("200 OK", [*lines, ("content-length", str(size))], protocol="HTTP/1.1")
    return writer.create_warc_record(fetched.url, "response", body, size, warc_headers_dict=warc, http_headers=http)
