"""WARC files (ISO 28500), through warcio.

Before each page, an export has a metadata record with what its bytes do not say. Other programs pass over it.
"""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from gzip import GzipFile
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Struct, field, json
from warcio.archiveiterator import WARCIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from pipelines.extract import ExtractConfig, Unreadable, accepts, known_by_name
from pipelines.extract.codings import GZIP, undo
from pipelines.items.dates import real_date
from pipelines.items.page import Fetched, Page
from pipelines.items.urls import WEB, resolve
from pipelines.sources.source import Decisions, Skipped, Source
from pipelines.support.textfile import whole_file

# They describe the bytes on the wire, which a Fetched no longer holds.
_TRANSPORT = ("content-encoding", "content-length", "transfer-encoding")
_METADATA = "application/vnd.firkin.page+json"
_CHUNK, _LAST_CHUNK = re.compile(rb"[\da-fA-F]+(?:;.*)?\r\n"), re.compile(rb"(?:\A|\r\n)0+(?:;.*)?\r\n")


class _Metadata(Struct, omit_defaults=True):
    decisions: Decisions = field(default_factory=Decisions)
    page: Page | None = None  # if it was given as text, and so its response is made up
    headers: dict[str, str] = {}  # of a resource, whose own record has no place for them


class _Unzipped(GzipFile):
    """Never reads ahead, so that every record before a cut comes out. (warcio's own takes only a member a record.)"""

    def read(self, size: int | None = -1) -> bytes:
        return self.read1(size or -1)


class _Headers(StatusAndHeaders):  # type: ignore[misc]
    """Written as they came: warcio would escape or refuse what is not ASCII."""

    def to_ascii_bytes(self, filter_func: None = None) -> bytes:
        return bytes(self.to_bytes(filter_func))


def read_warc(path: Path, options: ExtractConfig) -> Iterator[Source | Skipped]:
    """Each resource, and each response with status 200. Damage ends the file, since records cannot be found past it."""
    number, metadata = 0, dict[str, bytes]()
    with path.open("rb") as file:
        try:
            stream = _Unzipped(fileobj=file) if file.peek(2).startswith(GZIP) else file
            for number, record in enumerate(WARCIterator(stream), 1):
                url = record.rec_headers.get_header("WARC-Target-URI", "")
                if record.rec_type == "metadata" and record.content_type == _METADATA:
                    metadata = {url: record.raw_stream.read(options.max_unpacked_mb << 20)}
                elif record.rec_type in ("response", "resource"):
                    yield _read_record(record, url, metadata.pop(url, b""), f"{path}, record {number}", options)
        except Exception as error:  # warcio, gzip and zlib each raise their own
            reason = " ".join(str(error).split())[:100]
            yield Skipped(f"{path}, after record {number}", f"the archive is damaged: {reason}", error=True)


def write_warc(path: Path, pages: Iterable[Source]) -> int:
    """Write a response for each page, and count them. A name that ends in .gz is compressed."""
    count = 0
    with whole_file(path) as file:
        writer = WARCWriter(file, gzip=path.suffix == ".gz", warc_version="1.1")
        writer.write_record(writer.create_warcinfo_record(path.name, {"software": "Firkin"}))
        for source in pages:
            for record in _records(writer, source):
                writer.write_record(record)
            count += 1
    return count


def _read_record(record: Any, url: str, metadata: bytes, where: str, options: ExtractConfig) -> Source | Skipped:
    http, headers, where = record.http_headers, {"content-type": record.content_type or ""}, f"{where} ({url})"
    if record.rec_type == "response":
        if not http or http.get_statuscode() != "200":
            return Skipped(where, "", f"status {http.get_statuscode()[:3]}" if http else "other")
        headers = {}
        for name, value in http.headers:
            headers[name.lower()] = f"{headers[name.lower()]}\n{value}" if name.lower() in headers else value
    elif not (metadata or resolve(url) or url.startswith("file:")):
        return Skipped(where, "", "other")  # a crawler's own log or screenshot
    kind = headers.get("content-type", "")
    if known_by_name(kind, url, options):
        body = b""
    elif not accepts(kind, url, options):
        return Skipped(where, "", kind.partition(";")[0].strip().lower()[:40] or "other")
    elif cause := record.rec_headers.get_header("WARC-Truncated"):
        return Skipped(where, f"the archive holds only its start ({cause[:40]})", "truncated")
    else:
        try:
            body = _body(record, headers, options.max_unpacked_mb << 20)
        except Unreadable as error:
            return Skipped(where, error.detail, "too large", error=error.outcome == "unparseable")
    try:
        known = json.decode(metadata or b"{}", type=_Metadata)
    except DecodeError as error:
        return Skipped(where, f"its exported metadata is wrong: {error}", error=True)
    headers = known.headers or {name: headers[name] for name in headers if name not in _TRANSPORT}
    fetched = Fetched(resolve(url) or url, body, headers)
    if known.page:
        known.page.url = fetched.url
    return Source(
        known.page or fetched, known.decisions, real_date(record.rec_headers.get_header("WARC-Date", "")) or 0
    )


def _body(record: Any, headers: dict[str, str], limit: int) -> bytes:
    """An archiver may keep an answer that broke off, with no mark. Some keep its headers, but undo its codings."""
    body, length = record.raw_stream.read(limit + 1), headers.get("content-length", "")
    if len(body) > limit:
        raise Unreadable("parser_limit", f"larger than {limit >> 20} MB (max_unpacked_mb)")
    if record.raw_stream.limit:
        raise EOFError("it ends in the middle of a record")
    if "chunked" in headers.get("transfer-encoding", "").lower():
        cut = bool(_CHUNK.match(body)) and not _LAST_CHUNK.search(body)
        body = ChunkedDataReader(BytesIO(body)).read()
    else:
        cut = "content-encoding" not in headers and length.isdecimal() and len(body) < int(length[:20])
    if cut:
        raise Unreadable("unparseable", "the archive holds only its start")
    return undo(body, headers.get("content-encoding", ""), limit, whole=True)


def _records(writer: WARCWriter, source: Source) -> Iterator[Any]:
    def record(kind: str, body: bytes, content_type: str = "", http: _Headers | None = None) -> Any:
        warc = {"WARC-Date": f"{datetime.fromtimestamp(source.fetched, UTC):%Y-%m-%dT%H:%M:%SZ}"}
        return writer.create_warc_record(
            content.url, kind, BytesIO(body), len(body), content_type, warc, http_headers=http
        )

    content = source.content
    fetched, web = _as_html(content) if isinstance(content, Page) else content, content.url.startswith(WEB)
    metadata = _Metadata(
        source.decisions, content if isinstance(content, Page) else None, {} if web else fetched.headers
    )
    yield record("metadata", json.encode(metadata), _METADATA)
    if not web:  # a file that was added, or fetched by FTP, never had a response
        yield record("resource", fetched.body, fetched.headers.get("content-type") or "application/octet-stream")
        return
    kept = [(name, value) for name, value in fetched.headers.items() if name not in _TRANSPORT]
    lines = [
        *((name, line) for name, value in kept for line in value.splitlines()),
        ("content-length", str(len(fetched.body))),
    ]
    yield record("response", fetched.body, http=_Headers("200 OK", lines, protocol="HTTP/1.1"))


def _as_html(page: Page) -> Fetched:
    paragraphs = "".join(f"<p>{escape(block.text)}</p>\n" for block in page.blocks)
    body = f"<!doctype html>\n<title>{escape(page.title)}</title>\n{paragraphs}".encode()
    return Fetched(page.url, body, {"content-type": "text/html; charset=utf-8"})
