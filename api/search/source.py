"""What is searched, with the settings of the moment."""

import logging
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, Protocol, TypeAlias, TypeVar

from invindex import FirkinError, SearchConfig, warm_up
from pipelines.indexer.process import announce_compiling
from pipelines.support.config import config_path, load_table

T = TypeVar("T")
Question: TypeAlias = Callable[[Any], T]  # given a searcher

log = logging.getLogger(__name__)


class Searchable(Protocol):
    """An index, which gives a `Searcher`, or a cluster, which gives its like."""

    def searcher(self) -> AbstractContextManager[Any]: ...


class Source:
    """Without `config` it follows edits to `[search]`. A faulty edit is reported, and the last good settings stay."""

    def __init__(self, open: Callable[[SearchConfig], Searchable], config: SearchConfig | None = None) -> None:
        self._open, self._file = open, None if config else config_path()
        self._stamp, self._checked = self._modified(), 0.0
        self._config = config or load_table("search", SearchConfig)
        self._opened: Searchable | None = None  # until it is used, so that it can be sent to another process

    def answer(self, question: Question[T]) -> T:
        """From one snapshot."""
        if (now := time.monotonic()) > self._checked + 0.5:
            self._checked = now
            self._follow_edits()
        self._opened = opened = self._opened or self._open(self._config)
        with opened.searcher() as searcher:
            return question(searcher)

    def warm_up(self) -> None:
        warm_up(announce_compiling)
        with suppress(FirkinError):  # /healthz reports it
            self.answer(lambda searcher: searcher.search("loading the stemmer and the spellling corrector"))

    def _follow_edits(self) -> None:
        if (stamp := self._modified()) != self._stamp:
            self._stamp = stamp
            try:
                self._config = load_table("search", SearchConfig)
                self._opened = self._open(self._config)
            except FirkinError as error:
                log.warning("keeping the earlier search settings: %s", error)

    def _modified(self) -> int | None:
        with suppress(OSError):
            return self._file.stat().st_mtime_ns if self._file else None
        return None
