"""What the library needs of a sentence model. It loads none itself."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Protocol

from msgspec import Struct

from invindex.errors import ModelError

if TYPE_CHECKING:
    from invindex.kernels.kernel import Array


class Embedder(Protocol):
    """Each member raises `ModelError` while the model cannot be used. Threads may share it."""

    @property
    def stamp(self) -> str:
        """What tells this model from any other. Only vectors with the same stamp are compared."""

    @property
    def languages(self) -> Collection[str]:
        """The codes, such as "en", of the languages that it knows. Empty stands for all."""

    def embed(self, texts: Sequence[str]) -> "Array":
        """A row of floats for each text, which must not depend on the other texts. Only its direction counts."""


class QueryVector(Struct):
    model: str  # its stamp
    values: bytes  # little-endian 32-bit floats


def embed_query(embedder: Embedder | None, text: str) -> QueryVector | None:
    """None if there is no model to be had, which leaves the search to words."""
    if embedder:
        with suppress(ModelError):
            values = embedder.embed([text])[0].astype("<f4").tobytes()
            return QueryVector(embedder.stamp, values)
    return None
