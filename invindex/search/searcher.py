"""Search one snapshot of one index. Later commits do not change what it sees."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any, Self

from invindex.document import Document
from invindex.errors import InputError
from invindex.query.plan import can_relax
from invindex.request import require_choice, require_range
from invindex.results import Match, VectorProgress
from invindex.retrieval.matching import Matching
from invindex.retrieval.plain import best_for_words
from invindex.retrieval.snapshot import Snapshot
from invindex.search.federation import Federation
from invindex.search.messages import Request
from invindex.search.shard import LocalShard
from invindex.search.shardset import ShardSet
from invindex.search.spelling import Reading
from invindex.vectors.embedder import Embedder, QueryVector
from invindex.vectors.progress import measure
from invindex.vectors.reader import Vectors

_PLAIN = re.compile(r'("?)[a-z][a-z ]{0,199}\1')  # words, or one phrase, that need no plan


class Searcher(Federation):
    """A federation of one shard, and itself a `Shard`. Close it when no thread is using it any more."""

    def __init__(
        self,
        snapshot: Snapshot,
        transaction: ExitStack,
        embedder: Embedder | None,
        vectors: Vectors | None,
        vector_fault: str | None,
    ) -> None:
        self._embedder, self._vectors, self._vector_fault = embedder, vectors, vector_fault
        self._config, self._opened, self._transaction = snapshot.config, snapshot, transaction
        self._shard, self._closed = LocalShard(snapshot, vectors), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed = True
        self._transaction.close()

    @property
    def documents(self) -> int:
        return self._snapshot.documents

    @property
    def checkpoint(self) -> int:
        """The writer's `checkpoint` at the commit that this searcher sees."""
        return self._snapshot.checkpoint

    def ask(self, request: Request) -> Any:
        self._require_open()
        return self._shard.ask(request)

    def top(self, q: str, k: int = 10, match: Match = "auto") -> list[tuple[int, float]]:
        """The first stage alone: the best documents' numbers and scores, with no variants, repair or rescoring."""
        require_range("k", k, 1, 1 << 31)
        require_choice("match", match, ("auto", "all", "any"))
        snapshot = self._snapshot
        k = min(k, snapshot.documents) or 1
        if _PLAIN.fullmatch(q) and not self._config.synonyms and len(snapshot.vocabularies) == 1:
            return best_for_words(snapshot, q.strip('"').split(), match == "all", q[0] == '"', k)
        reading = Reading(self._shard_set(), q, True, (), self._config.synonyms, variants=False)
        top, _ = Matching(snapshot, *reading.plan(match)).best(k)
        if not len(top) and match == "auto" and can_relax(reading.query):
            top, _ = Matching(snapshot, *reading.plan(match, relaxed=True)).best(k)
        return [(number, score) for score, _, number, _ in top.tolist()]

    def url(self, number: int) -> str:
        """The URL of a document that `top` gave. Numbers mean nothing to any other searcher."""
        require_range("a document's number", number, 0, self._snapshot.bases[-1] - 1)
        barrel, number = self._snapshot.place(number)
        return barrel.stored_fields(number).url

    def vector_progress(self, try_model: bool = True) -> VectorProgress | None:
        """None if there is no embedder. Without `try_model` it embeds nothing, and may miss a problem."""
        if not self._embedder:
            return None
        progress = measure(self._snapshot, self._vectors, self._embedder, try_model)
        progress.problem = self._vector_fault or progress.problem
        return progress

    def keys(self) -> Iterable[int]:
        keys: list[int] = self._snapshot.keys[self._snapshot.live > 0].tolist()
        return keys

    def document(self, key: int) -> Document | None:
        """The document as it was added."""
        for found in self._snapshot.numbers({key: -1}).values():
            barrel, number = self._snapshot.place(found)
            return barrel.document(number)
        return None

    @property
    def _snapshot(self) -> Snapshot:
        self._require_open()
        return self._opened

    def _require_open(self) -> None:
        if self._closed:  # its memory may hold anything by now
            raise InputError("this searcher is closed")

    def _embed(self, text: str) -> QueryVector | None:
        """With no vectors to compare, the model need not even be loaded."""
        return super()._embed(text) if self._vectors and self._vectors.manifest.blocks else None

    def _shard_set(self) -> ShardSet:
        return ShardSet([self], None)
