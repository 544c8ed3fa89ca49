"""Text files as people save them: with a BOM, in UTF-16, with any line ends."""

import codecs
import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, TextIOWrapper
from pathlib import Path
from typing import BinaryIO

from invindex import InputError, WriteError


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line without its end. Bytes that cannot be read come as lone surrogates: see `readable`."""
    try:
        with path.open("rb") as file, TextIOWrapper(file, _encoding(file), errors="surrogateescape") as text:
            for number, line in enumerate(text, 1):
                yield number, line.rstrip("\n").removeprefix("\ufeff")  # joined files keep their BOMs
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise InputError(f"cannot read {path}: {error}") from error


def readable(line: str) -> bool:
    """False if the line was saved in an encoding that cannot be told from its bytes."""
    try:
        line.encode()
    except UnicodeEncodeError:
        return False
    return True


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` only when it is whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        try:
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise WriteError(f"cannot write {path}: {error.strerror}") from error


def _encoding(file: BufferedReader) -> str:
    start = file.peek(4)[:4]
    if start in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        return "utf-32"
    if start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    if 0 in start[:2]:
        return "utf-16-le" if start[0] else "utf-16-be"
    return "utf-8"
