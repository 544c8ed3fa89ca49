"""`firkin embed`: make every missing vector now."""

from collections.abc import Callable

from invindex import BusyError, Index, SearchConfig, VectorProgress
from pipelines.embedding.model import model_of
from pipelines.repository.folder import EMBEDDING, DataFolder
from pipelines.support.terminal import say


def embed_all(
    folder: DataFolder, config: SearchConfig, show: Callable[[VectorProgress], None]
) -> VectorProgress | None:
    """A background process stands aside until this ends. None if `[search]` names no model."""
    if not (model := model_of(config)):
        return None
    try:
        lock = folder.lock(EMBEDDING)
    except BusyError:
        raise BusyError(f"another `firkin embed` is at work in {folder.path}") from None
    with lock, Index(folder.index, config, model) as index:
        model.fetch(say)
        mend(index)
        for progress in index.embedding():
            show(progress)
        return progress


def mend(index: Index) -> None:
    if index.vectors.check():
        say("the vector store is damaged, and is being made again")
        index.vectors.discard()
