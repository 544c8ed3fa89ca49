"""What `firkin add` reads: folders, single documents, WARC files and JSON Lines. A bad part loses only itself."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from email.utils import formatdate
from pathlib import Path
from urllib.parse import quote

from xxhash import xxh3_64_intdigest

from invindex.errors import InputError
from pipelines.extract import ExtractConfig, Unreadable, by_suffix
from pipelines.extract.codings import GZIP, unpack
from pipelines.items.page import Fetched
from pipelines.items.urls import resolve
from pipelines.repository.record import Record
from pipelines.sources.jsonl import read_json_lines
from pipelines.sources.source import Found, Skipped, Source, Unchanged
from pipelines.sources.warc import read_warc

Lookup = Callable[[str], Record | None]  # what is stored for a URL

JSON_LINES = (".jsonl", ".ndjson", ".json")
_UNESCAPED = "/!$&'()*+,;=:@"  # as a browser leaves them in a link


def read_source(
    path: Path, *, base_url: str | None = None, options: ExtractConfig | None = None, stored: Lookup = lambda url: None
) -> Iterator[Found]:
    """All that a folder or a file holds. A document that is `stored` as it now is, is not read.

    A file's URL is `base_url` and its path within the folder, or else a `file:` URI. Raises `InputError` if `path`
    itself cannot be read.
    """
    options, base = options or ExtractConfig(), _base(base_url)
    try:
        if path.is_dir():
            yield from _read_folder(path, base or _file_uri(path), options, stored, set())
            return
        head = _head(path) if path.is_file() or not path.exists() else b"{"  # a pipe can be read only once
        document = by_suffix(_segment(path), options)
        if head.startswith(b"WARC/"):
            yield from _from(path, read_warc(path, options))
        elif head.startswith(b"[") and not document:
            raise InputError(f"{path} is a JSON array; put each object on a line of its own, as `jq -c '.[]'` does")
        elif path.suffix.lower() in JSON_LINES or (head.startswith(b'{"' if document else b"{")):
            yield from _from(path, read_json_lines(path, base))
        elif document:
            yield _read_file(path, (base or _file_uri(path.parent)) + _segment(path), options, stored)
        else:
            raise InputError(f"{path} is not a folder, a WARC file, JSON Lines or a document of a known type")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def place_of(path: Path) -> bytes:
    """How a record names the file that it came from. Links are not resolved: a link may move to a new release."""
    return os.fsencode(os.path.normpath(path.absolute()))


def kind_of(name: str) -> str:
    """What a skipped file is counted as."""
    return suffix[1].lower() if (suffix := re.search(r"\.([A-Za-z0-9]{1,12})$", name)) else "other"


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


def _read_folder(folder: Path, url: str, options: ExtractConfig, stored: Lookup, seen: set[Path]) -> Iterator[Found]:
    seen.add(folder.resolve())
    # Links come last, so that a folder with two names is known by its real one.
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_symlink(), path)):
        try:
            if path.name.startswith((".", "~$")):  # Office keeps such a file beside each that is open
                yield Skipped(str(path), "", "hidden", file=place_of(path))
            elif path.is_dir():
                if (real := path.resolve()) not in seen and not folder.resolve().is_relative_to(real):
                    yield from _read_folder(path, f"{url}{_segment(path)}/", options, stored, seen)
            elif path.name.endswith((".warc", ".warc.gz")) and path.is_file():
                yield from _from(path, read_warc(path, options))
            elif path.suffix in (".jsonl", ".ndjson"):
                yield _skipped(path, "JSON Lines are read only when the file itself is named")
            elif by_suffix(_segment(path), options):
                yield _read_file(path, url + _segment(path), options, stored)
            else:
                yield _skipped(path, "" if path.exists() else "a broken link")
        except OSError as error:
            yield _skipped(path, f"cannot be read: {error.strerror}", error=True)


def _read_file(path: Path, url: str, options: ExtractConfig, stored: Lookup) -> Found:
    if not path.is_file():
        return _skipped(path, "not a file, or a broken link")
    if (status := path.stat()).st_size > options.max_unpacked_mb << 20:
        return _skipped(path, f"larger than {options.max_unpacked_mb} MB (max_unpacked_mb)")
    # A copy or a restore can keep a file's size and time, but not the time at which its status changed.
    stamp = xxh3_64_intdigest(b"%d %d %d" % (status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    if (record := stored(url)) and (record.file, record.stamp) == (place_of(path), stamp):
        return Unchanged(record)
    extractor = by_suffix(url, options)
    kind = extractor.types[0] if extractor and extractor.types else ""
    headers = {"content-type": kind, "last-modified": formatdate(status.st_mtime, usegmt=True)}
    return Source(Fetched(url, path.read_bytes(), headers), file=place_of(path), stamp=stamp)


def _skipped(path: Path, reason: str, error: bool = False) -> Skipped:
    return Skipped(str(path), reason, kind_of(path.name), error, place_of(path))


def _from(path: Path, found: Iterable[Found]) -> Iterator[Found]:
    """The parts of a file that holds many pages."""
    place, part = place_of(path), None
    for part in found:
        if isinstance(part, Source) or (isinstance(part, Skipped) and part.error):
            part.file = place
        yield part
    if part is None:  # as a failed export leaves it, so --sync keeps what it once held
        yield _skipped(path, "it holds no page")
