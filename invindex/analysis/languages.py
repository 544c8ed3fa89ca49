"""Which analyzer serves which language. languages.toml is the one table, and no other code names a language."""

import tomllib
from importlib.resources import files
from typing import Any

from invindex.analysis.analyzer import Analyzer, FirstAnalyzer
from invindex.analysis.stemmer import SNOWBALL_VERSION
from invindex.errors import InputError

VERSION = "2"  # raise it when a word would get another term or form; `firkin status` then advises a reindex


def _analyzer(name: str, row: dict[str, Any]) -> Analyzer:
    snowball = row.pop("snowball", "")
    version = f"{VERSION}, Snowball {SNOWBALL_VERSION}" if snowball else VERSION
    porter = not row.pop("latin", snowball)
    rest: dict[str, Any] = {key: tuple(v.split()) if isinstance(v, str) else v for key, v in row.items()}
    return Analyzer(name, version, snowball=snowball, porter=porter, **rest)


_TABLE = tomllib.loads(files("invindex.analysis").joinpath("languages.toml").read_text("utf-8"))
ANALYZERS = {name: _analyzer(name, row) for name, row in _TABLE.items()} | {"none": Analyzer("none", VERSION)}
ENGLISH = ANALYZERS["english"]
FIRST = FirstAnalyzer("porter", "1", porter=True, stop_words=ENGLISH.stop_words, asking=ENGLISH.asking)
_BY_CODE = {code: analyzer for analyzer in ANALYZERS.values() for code in analyzer.codes}


def primary(language: str) -> str:
    """The `pt` of `pt-BR`."""
    return language.lower().replace("_", "-").partition("-")[0]


def analyzer_for(language: str) -> Analyzer:
    return _BY_CODE.get(primary(language), ENGLISH)


def analyzer_named(name: str) -> Analyzer:
    """One that a document may ask for."""
    if name not in ANALYZERS:
        raise InputError(f"there is no analyzer {name!r}; choose from {', '.join(sorted(ANALYZERS))}")
    return ANALYZERS[name]


def recorded(name: str) -> Analyzer:
    """The one that a barrel names."""
    return FIRST if name == FIRST.name else analyzer_named(name)


def is_current(name: str, version: str) -> bool:
    return name in ANALYZERS and ANALYZERS[name].version == version
