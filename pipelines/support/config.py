"""Reading `firkin.toml`. Each package validates its own table.

Arguments beat `FIRKIN_*` variables, which beat the file.
"""

import os
import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from invindex import InputError
from pipelines.support.textfile import numbered_lines, readable

M = TypeVar("M", bound=BaseModel)

TABLES = ("crawl", "extract", "search", "serve")


def config_path() -> Path:
    """`FIRKIN_CONFIG`, or `firkin.toml` here or, as with `scrapy.cfg`, in the nearest folder above."""
    if named := os.environ.get("FIRKIN_CONFIG"):
        return Path(named)
    found = (folder / "firkin.toml" for folder in Path.cwd().parents if (folder / "firkin.toml").is_file())
    return here if (here := Path("firkin.toml")).exists() else next(found, here)


def expand_home(path: str | Path) -> Path:
    """As a shell does, which leaves a ~ that it does not know alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def load_table(
    name: str,
    model: type[M],
    arguments: Mapping[str, object] | None = None,
    defaults: Mapping[str, object] | None = None,
) -> M:
    """One table, over `defaults`, and overridden by variables and by the arguments that are not None."""
    path = config_path()
    given = {key: (value, f"{path}: [{name}] {key}") for key, value in _read(path).get(name, {}).items()}
    for key in model.model_fields:
        if value := os.environ.get(variable := f"FIRKIN_{key.upper()}"):
            given[key] = value, variable
    given |= {key: (value, f"argument {key}") for key, value in (arguments or {}).items() if value is not None}
    values = {**(defaults or {}), **{key: value for key, (value, _) in given.items()}}
    try:
        return model.model_validate(values, extra="forbid", context=path.parent)
    except ValidationError as errors:
        error = errors.errors()[0]
        message = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            raise InputError(message) from None
        key, *inner = map(str, error["loc"])
        where = ".".join([given[key][1] if key in given else f"[{name}] {key}", *inner])
        if error["type"] == "extra_forbidden":
            raise InputError(f"{where} is not known{'' if inner else _hint(key, model.model_fields)}") from None
        # The value is not repeated: it may be a secret.
        raise InputError(f"{where}: {message[0].lower()}{message[1:]}") from None


def _read(path: Path) -> dict[str, Any]:
    if not path.exists() and not os.environ.get("FIRKIN_CONFIG"):
        return {}
    lines = dict(numbered_lines(path))
    for number, line in lines.items():
        if not readable(line):
            raise InputError(f"{path}, line {number}: not UTF-8; save the file as UTF-8")
    try:
        tables = tomllib.loads("\n".join(lines.values()) + "\n")
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from None
    for name, table in tables.items():
        if not isinstance(table, dict):
            raise InputError(f"{path}: {name} must stand under one of the tables {', '.join(TABLES)}")
        if name not in TABLES:
            raise InputError(f"{path}: [{name}] is not known{_hint(name, TABLES)}")
    return tables


def _hint(word: str, known: Iterable[str]) -> str:
    return "".join(f"; did you mean {match}?" for match in get_close_matches(word, list(known), 1))
