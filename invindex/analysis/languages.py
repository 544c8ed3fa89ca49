"""The analyzers, by name. Importing this loads no stemmer and no kernel."""

from invindex.analysis.analyzer import Analyzer
from invindex.analysis.stemmer import porter
from invindex.errors import InputError

ENGLISH = Analyzer("porter", "1", porter)
ANALYZERS = {analyzer.name: analyzer for analyzer in (ENGLISH, Analyzer("none", "1", str))}


def analyzer_named(name: str) -> Analyzer:
    if name not in ANALYZERS:
        raise InputError(f"there is no analyzer {name!r}; choose from {', '.join(ANALYZERS)}")
    return ANALYZERS[name]
