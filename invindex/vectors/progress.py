"""Which pages should have vectors, and how many of them do."""

from collections.abc import Collection

import numpy as np

from invindex.kernels.kernel import Array
from invindex.results import VectorProgress
from invindex.retrieval.snapshot import Snapshot
from invindex.vectors.reader import Vectors


def wanted(snapshot: Snapshot, languages: Collection[str]) -> Array:
    """For each document, whether it is live and in one of these languages, or in none that is known."""

    def known(lang: str) -> bool:
        return not lang or not languages or lang.partition("-")[0] in languages

    masks = [np.array([known(lang) for _, _, lang in b.kinds])[b.arrays["kinds"]] & b.live for b in snapshot.barrels]
    return np.concatenate([np.empty(0, np.bool_), *masks])


def measure(snapshot: Snapshot, vectors: Vectors | None, languages: Collection[str]) -> VectorProgress:
    needed = wanted(snapshot, languages)
    progress = VectorProgress(int(needed.sum()), other_languages=snapshot.documents - int(needed.sum()))
    if vectors:
        spans = vectors.spans.take(vectors.places[needed])
        progress.started, progress.complete = int((spans["count"] > 0).sum()), int(spans["complete"].sum())
        progress.passages = int(spans["count"].sum())
    return progress
