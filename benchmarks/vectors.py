"""What passage vectors cost to make and to store, and how quickly and how well the nearest pages are found.

    python benchmarks/vectors.py DATA QUERIES... [--sample 200] [--pages 42000 420000]

A random sample of the data folder's pages is embedded afresh, with the model that the settings name. Embedding a large
collection would take hours, so one is grown from that sample: each made-up page takes the vectors of one real page,
and adds to each a vector of another real page. It has as many passages as a real page, and a query has many near
neighbours among them. Recall is against a scan of every vector in floats. Times are of the CPU, on one core.
Each QUERIES file has one query a line, as plain text or as JSON with a "query".
"""

import argparse
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from serving import read_queries

from invindex import Document, Index, warm_up
from invindex.kernels.kernel import Array
from invindex.retrieval.snapshot import Snapshot
from invindex.vectors.blocks import PAGE, Block, Manifest
from invindex.vectors.codes import PASSAGE, quantise
from invindex.vectors.embedder import QueryVector
from invindex.vectors.passages import cut
from invindex.vectors.reader import fingerprints, nearest
from pipelines.embedding.model import Model, configured_model

K = 20  # nearest pages
CHUNK = 2000  # pages that are made up at a time


class Recorder:
    """An embedder that keeps what its model gave, in floats."""

    def __init__(self, model: Model) -> None:
        self._model, self.stamp, self.languages = model, model.stamp, model.languages
        self.vectors: dict[str, Array] = {}

    def embed(self, texts: Sequence[str]) -> Array:
        found = unit(self._model.embed(texts))
        self.vectors |= zip(texts, found, strict=True)
        return found


def unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def milliseconds(work: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    began = time.thread_time()
    result = work(*arguments)
    return 1000 * (time.thread_time() - began), result


def snapshot_of(index: Index) -> Snapshot:
    """It is good for as long as nothing writes to the index."""
    with index.searcher() as searcher:
        return searcher._snapshot


def embed_sample(data: Path, size: int, model: Model, folder: Path) -> list[Array]:
    """Each sampled page's vectors."""
    recorder = Recorder(model)
    with Index(data / "index") as source, source.searcher() as searcher, Index(folder, embedder=recorder) as index:
        with index.writer() as writer:
            for key in random.Random(1).sample(sorted(searcher.keys()), min(size, searcher.documents)):
                writer.add(searcher.document(key))
        took, done = milliseconds(index.embed)
        print(
            f"{done.complete:,} pages, {done.passages:,} passages: {1000 * len(recorder.vectors) / took:.0f} passages "
            f"a second, {index.vectors.store.size() / done.passages:.0f} bytes a passage on disk"
        )
        snapshot = snapshot_of(index)
        pages = [[p.text for p in cut(*snapshot.place(number), [])] for number in range(snapshot.documents)]
    return [np.array([recorder.vectors[text] for text in texts]) for texts in pages if texts[0] in recorder.vectors]


def grow(index: Index, size: int, real: list[Array], stamp: str, queries: Array) -> Array:
    """Fill the index and its vector store. Gives each page's exact similarity to each query, as a search takes it."""
    with index.writer() as writer:
        for key in range(size):
            writer.add(Document(url=f"http://grown.test/{key}", id=key))
    snapshot, choose, exact = snapshot_of(index), np.random.default_rng(1), []
    marks = np.concatenate([*map(fingerprints, snapshot.barrels)])[np.argsort(snapshot.keys)]
    index.vectors.adopt(stamp, ())
    for first in range(0, size, CHUNK):
        pairs = [(real[a], real[b]) for a, b in choose.integers(len(real), size=(min(CHUNK, size - first), 2))]
        floats = unit(np.concatenate([a + b[choose.integers(len(b), size=len(a))] for a, b in pairs]))
        pages, passages = np.zeros(len(pairs), PAGE), np.zeros(len(floats), PASSAGE)
        pages["key"], pages["norm"] = np.arange(first, first + len(pairs)), 1
        pages["fingerprint"], pages["count"] = marks[pages["key"]], [len(a) for a, _ in pairs]
        signs, codes, passages["square"] = quantise(floats)
        starts = np.cumsum(pages["count"], dtype=np.int64) - pages["count"]
        cosines = queries @ floats.T
        exact.append((cosines[:, starts] + np.maximum.reduceat(cosines, starts, axis=1)) / 2)
        with index.vectors.store.write() as txn:
            manifest = Manifest.read(txn)
            manifest.add(txn, [*Block(pages, passages, signs, codes).split()])
            manifest.commit(txn)
    return np.hstack(exact)


def search(index: Index, stamp: str, queries: Array, exact: Array) -> None:
    snapshot, times, recalls = snapshot_of(index), [], []

    def find(query: QueryVector) -> Array:
        with index.vectors.read(snapshot) as vectors:
            return nearest(vectors.neighbours(query, snapshot.live), K)["key"]

    asked = [QueryVector(stamp, query.astype("<f4").tobytes()) for query in queries]
    opening, _ = milliseconds(find, asked[0])
    for query, similarities in zip(asked, exact, strict=True):
        took, found = milliseconds(find, query)
        best = np.argsort(-similarities)[:K]
        times.append(took)
        recalls.append((np.isin(best[0], found), np.isin(best, found).mean()))
    with index.vectors.read(snapshot) as vectors:
        passages = int(vectors.spans["count"].sum())
    Index(index.store.folder).vectors.erase(snapshot, [0])
    following, _ = milliseconds(find, asked[0])
    first, recall = np.mean(recalls, axis=0)
    print(
        f"{snapshot.documents:,} pages, {passages:,} passages, {index.vectors.store.size() / passages:.0f} bytes each: "
        f"median {statistics.median(times):.1f} ms; recall@{K} {recall:.3f}, of the nearest page {first:.3f}; "
        f"the first search {opening:.0f} ms, the first after a commit {following:.0f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("queries", type=Path, nargs="+")
    parser.add_argument("--sample", type=int, default=200, help="real pages to embed")
    parser.add_argument("--pages", type=int, nargs="*", default=[42_000, 420_000], help="sizes to grow to")
    arguments = parser.parse_args()
    if not (arguments.data / "index").exists():
        parser.error(f"{arguments.data} has no index")
    if not (model := configured_model()):
        sys.exit("the settings name no model")
    model.fetch(print)
    warm_up()
    texts = read_queries(arguments.queries)
    times, rows = zip(*(milliseconds(model.embed, [text]) for text in texts[:: len(texts) // 200 + 1]), strict=True)
    print(f"{len(times)} queries: median {statistics.median(times):.1f} ms to embed one")
    queries = unit(np.concatenate(rows))
    with tempfile.TemporaryDirectory() as scratch:
        real = embed_sample(arguments.data, arguments.sample, model, Path(scratch))
    for size in arguments.pages:
        with tempfile.TemporaryDirectory() as scratch, Index(scratch) as index:
            search(index, model.stamp, queries, grow(index, size, real, model.stamp, queries))


if __name__ == "__main__":
    main()
