"""A search process. It answers questions in order. Pickle is safe here: both ends of the socket are ours."""

import gc
import pickle
import traceback

from api.search.source import Source
from invindex import FirkinError
from pipelines.support.child import Parent


def serve(parent: Parent, source: Source) -> None:
    """Its first message says that it is warm. Each after that is an error and a result."""
    gc.set_threshold(50_000)  # compiling makes millions of objects
    source.warm_up()
    gc.freeze()  # a full collection would walk all of Numba, in the middle of a search
    parent.send(b"")
    while question := parent.receive():
        try:
            reply = pickle.dumps((None, source.answer(pickle.loads(question))))
        except FirkinError as error:
            reply = pickle.dumps((error, None))
        except Exception:
            reply = pickle.dumps((RuntimeError(f"in a search process:\n{traceback.format_exc()}"), None))
        parent.send(reply)
