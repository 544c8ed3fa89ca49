from contextlib import ExitStack
from itertools import count

import pytest

from invindex import Document, Index, warm_up
from invindex.kernels.kernel import KERNELS


@pytest.fixture(autouse=True)
def checked_kernels(monkeypatch):
    """The product trusts itself to pass arrays of the right type. Its tests do not."""
    warm_up()
    for kernel in KERNELS:
        monkeypatch.setattr(kernel, "__call__", kernel.checked)


@pytest.fixture
def make(tmp_path):
    """A searcher over documents, and over texts that are put at http://a.test/NAME."""
    numbers = count()
    with ExitStack() as stack:

        def make(*documents, config=None, inlinks=(), **texts):
            index = stack.enter_context(Index(tmp_path / f"index{next(numbers)}", config))
            with index.writer() as writer:
                for document in [*documents, *(Document(url=f"http://a.test/{n}", text=t) for n, t in texts.items())]:
                    writer.add(document)
                writer.set_inlinks(inlinks)
            return stack.enter_context(index.searcher())

        yield make
