from contextlib import contextmanager

import pytest

from invindex import Index
from tests.tiny_model import TinyEmbedder


class Embedded(Index):
    def add(self, *documents):
        with self.writer() as writer:
            for document in documents:
                writer.add(document)

    @contextmanager
    def read(self):
        """Its vectors, as a search has them."""
        with self.searcher() as searcher:
            yield searcher._vectors


@pytest.fixture
def open_index(tmp_path):
    return lambda name="index", **model: Embedded(tmp_path / name, embedder=TinyEmbedder(**model))


@pytest.fixture
def index(open_index):
    return open_index()
