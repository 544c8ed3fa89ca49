"""What `firkin add` reads: folders, single documents, WARC files and JSON Lines. A bad part loses only itself."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from email.utils import formatdate
from pathlib import Path
from typing import Any
from urllib.parse import quote

from invindex.errors import InputError
from pipelines.extract import ExtractConfig, Unreadable, by_suffix, paragraphs
from pipelines.extract.base import tidy
from pipelines.extract.codings import GZIP, unpack
from pipelines.extract.metadata import language, timestamp
from pipelines.items.page import Fetched, Page, Skipped
from pipelines.items.urls import resolve
from pipelines.sources.warc import read_warc
from pipelines.support.textfile import numbered_lines, readable

_JSON_LINES = (".jsonl", ".ndjson", ".json")
_KEYS = ("url", "title", "text", "description", "lang")
_UNESCAPED = "/!$&'()*+,;=:@"  # as a browser leaves them in a link


def read_source(
    path: Path, *, base_url: str | None = None, options: ExtractConfig | None = None
) -> Iterator[Fetched | Page | Skipped]:
    """Documents still to be parsed, pages that are ready, and what was passed over.

    A file's URL is `base_url` and its path within the folder, or else a `file:` URI. Raises `InputError` if `path`
    itself cannot be read.
    """
    options, base = options or ExtractConfig(), _base(base_url)
    try:
        if path.is_dir():
            yield from _read_folder(path, base or _file_uri(path), options, set())
            return
        head = _head(path) if path.is_file() or not path.exists() else b"{"  # a pipe can be read only once
        document = by_suffix(_segment(path), options)
        if head.startswith(b"WARC/"):
            yield from read_warc(path, options)
        elif head.startswith(b"[") and not document:
            raise InputError(f"{path} is a JSON array; put each object on a line of its own, as `jq -c '.[]'` does")
        elif path.suffix.lower() in _JSON_LINES or (head.startswith(b'{"' if document else b"{")):
            yield from _read_json_lines(path, base)
        elif document:
            yield _read_file(path, (base or _file_uri(path.parent)) + _segment(path), options)
        else:
            raise InputError(f"{path} is not a folder, a WARC file, JSON Lines or a document of a known type")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _base(base_url: str | None) -> str:
    if not base_url:
        return ""
    if not (base := resolve(base_url)) or "?" in base:
        raise InputError(f"the base URL must be like https://example.org/docs/, not {base_url!r}")
    return base.removesuffix("/") + "/"


def _head(path: Path) -> bytes:
    """A file's first characters, whatever its encoding, or those of the WARC that it compresses."""
    with path.open("rb") as file:
        head = file.read(4096)
    if head.startswith(GZIP):
        with suppress(Unreadable):
            if (inner := unpack(head, "gzip", 8)).startswith(b"WARC/"):
                return inner
        raise InputError(f"{path} is compressed, and not a WARC file: unpack it first")
    return head.translate(None, b"\0\xef\xbb\xbf\xfe\xff \t\r\n")


def _file_uri(folder: Path) -> str:
    return f"file://{quote(os.fsencode(folder.resolve()), _UNESCAPED).removesuffix('/')}/"


def _segment(path: Path) -> str:
    return quote(os.fsencode(path.name), _UNESCAPED)


def _read_folder(folder: Path, url: str, options: ExtractConfig, seen: set[Path]) -> Iterator[Fetched | Skipped]:
    seen.add(folder.resolve())
    # Links come last, so that a folder with two names is known by its real one.
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path)):
        if path.name.startswith("."):
            continue
        try:
            if path.is_dir():
                if (real := path.resolve()) not in seen and not folder.resolve().is_relative_to(real):
                    yield from _read_folder(path, f"{url}{_segment(path)}/", options, seen)
            elif path.name.endswith((".warc", ".warc.gz")) and path.is_file():
                yield from read_warc(path, options)
            elif path.suffix in (".jsonl", ".ndjson"):
                yield Skipped(str(path), "JSON Lines are read only when the file itself is named")
            elif by_suffix(_segment(path), options):
                yield _read_file(path, url + _segment(path), options)
        except OSError as error:
            yield Skipped(str(path), f"cannot be read: {error.strerror}", error=True)


def _read_file(path: Path, url: str, options: ExtractConfig) -> Fetched | Skipped:
    if not path.is_file():
        return Skipped(str(path), "not a file, or a broken link")
    if (status := path.stat()).st_size > options.max_unpacked_mb << 20:
        return Skipped(str(path), f"larger than {options.max_unpacked_mb} MB (max_unpacked_mb)")
    extractor = by_suffix(url, options)
    kind = extractor.types[0] if extractor and extractor.types else ""
    return Fetched(
        url, path.read_bytes(), {"content-type": kind, "last-modified": formatdate(status.st_mtime, usegmt=True)}
    )


def _read_json_lines(path: Path, base: str) -> Iterator[Page | Skipped]:
    for number, line in numbered_lines(path):
        where = f"{path}, line {number}"
        if not (line := line.strip().strip("\x1a")):  # DOS tools end a file with Ctrl-Z
            continue
        try:
            if not readable(line):
                raise ValueError("not UTF-8; save the file as UTF-8")
            page = _page(json.loads(line, strict=False), base)
        except json.JSONDecodeError as error:
            yield Skipped(where, f"not one JSON object: {error.msg.lower()} (column {error.colno})", error=True)
        except (ValueError, RecursionError) as error:
            yield Skipped(where, str(error), error=True)
        else:
            yield page if page.blocks or page.title else Skipped(where, 'it has no "text"')


def _page(record: Any, base: str) -> Page:
    if not isinstance(record, dict):
        raise ValueError('each line must be one object, like {"url": …, "title": …, "text": …}')
    record = {key.strip().lower(): value for key, value in record.items()}
    url, title, text, description, lang = (_string(record, key) for key in _KEYS)
    if "text" not in record and (other := next(filter(record.get, ("content", "contents", "body")), None)):
        raise ValueError(f'the text must stand under "text", not "{other}"')
    if not url.strip():
        raise ValueError('"url" is missing')
    if not (address := resolve(url, base) or (url.startswith("file:///") and tidy(url))):
        raise ValueError(f'"url" must start with http:// or https://, or have a base URL: {url[:100]!r}')
    return Page(
        url=address,
        title=tidy(title),
        description=tidy(description),
        blocks=paragraphs(text),
        lang=language(lang),
        date=_date(record.get("date")),
    )


def _string(record: dict[str, Any], key: str) -> str:
    if isinstance(value := record.get(key), list | dict | bool):
        raise ValueError(f'"{key}" must be a string')
    return "" if value is None else str(value).encode(errors="replace").decode()  # JSON can escape half a surrogate


def _date(value: object) -> int | None:
    if value is None or value == "":
        return None
    if isinstance(value, int | float) and 1e8 <= value < 1e11:  # anything smaller could be a year, or 20240131
        return int(value)
    if (seconds := timestamp(str(value))) is None:
        raise ValueError(f'"date" must be like 2024-01-31, or seconds since 1970, not {str(value)[:40]!r}')
    return seconds
