"""Reading a file of judged queries."""

from pathlib import Path

from msgspec import DecodeError, json

from invindex import InputError
from invindex.evaluate import Judged
from pipelines.support.textfile import numbered_lines, readable


def read_judgements(path: Path) -> list[Judged]:
    """A bad line stops it, since a score over some of the queries would mislead."""
    judged = []
    for number, line in numbered_lines(path):
        if not readable(line):
            raise InputError(f"{path}, line {number}: not UTF-8; save the file as UTF-8")
        try:
            judged += [json.decode(line.strip(), type=Judged)] if line.strip() else []
        except DecodeError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not judged:
        raise InputError(f"{path} holds no judged query")
    return judged
