"""A page's best passages. Its hitlists and vectors choose a few sections, and only those are read.

A passage's score is its share of the query's words, as in BM25, and the similarity of the vector that covers it. Both
are measured on the whole collection's scale, so passages of different pages and shards can be compared.
"""

from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from invindex.analysis.scanner import tokenize
from invindex.barrels.postings import HEAD
from invindex.kernels.kernel import Array
from invindex.passages.cutting import cut
from invindex.rescoring.snippets import SnippetSource

TEXT = HEAD - 1  # the run of the text before the first section
SECTIONS = 8  # of a page that are read
K1 = 0.5  # low, so that another of the query's words counts for more than the same one again
HEADING = 3.0  # a hit in a section's heading is worth this many in each of its passages
TITLE = 0.3  # and one in the page's title this many
OPENING = 1.1  # multiplies the score of a section's first passage, which tends to say what the rest is about
GUESS = 0.5  # times its score by words is the similarity of text that has no vector yet


class Clues(NamedTuple):
    """What the index knows of one page and one query."""

    weights: Array  # of the query's terms; they add up to 1
    hits: list[Array]  # each term's positions and runs
    vectors: Array  # the similarity, run and position of each of the page's passage vectors
    meaning: float  # the weight of a similarity


class Scored(NamedTuple):
    score: float
    run: int
    text: str


def best_passages(page: SnippetSource, runs: Array, clues: Clues, budget: int) -> list[Scored]:
    """Best first. `runs` are those that may be quoted. If none has a word or a vector, the opening is given."""
    texts = np.arange(TEXT, len(runs), 3)
    counts = np.array([np.bincount(hits["run"], minlength=len(runs))[: len(runs)] for hits in clues.hits], float)
    counts = counts.reshape(-1, len(runs))
    # A term that has no text of its own shares the next one's definition.
    for run in texts[1:-1][runs["width"][texts[1:-1]] == 0].tolist():
        if runs["kind"][run - 1] == runs["kind"][run + 2]:
            counts[:, run + 2] = np.maximum(counts[:, run + 2], counts[:, run - 1])
    texts = texts[runs["width"][texts] > 0]
    given = TITLE * np.minimum(counts[:, 1:2], 1) + HEADING * np.minimum(counts[:, texts - 1], 1) * (texts > TEXT)
    similarity = np.full(len(runs), np.nan)
    np.fmax.at(similarity, clues.vectors["run"], clues.vectors["similarity"])
    promise = _scores(clues, np.minimum(counts[:, texts], 2) + given, similarity[texts])
    found: list[Scored] = []
    for n in np.argsort(-promise, kind="stable")[:SECTIONS].tolist():
        run = texts.item(n)
        found += _scored(page.text(run), run, runs["position"].item(run), given[:, n], clues, budget)
    return sorted(found, key=lambda passage: -passage.score)


def _scored(text: str, run: int, position: int, given: Array, clues: Clues, budget: int) -> Iterator[Scored]:
    """`given` is what the title and the heading add to each term's count."""
    if not (spans := list(cut(text, budget))):
        return
    starts = [start for start, _ in spans]
    offsets = list(accumulate(len(text[a:b].encode()) for a, b in zip([0, *starts], starts, strict=False)))
    tokens = np.sort(tokenize(text.encode(), position), order="start")
    firsts = np.append(tokens["position"], 1 << 40)[tokens["start"].searchsorted(offsets)]  # each passage's position
    counts = np.zeros((len(clues.hits), len(spans)))
    for row, hits in zip(counts, clues.hits, strict=True):
        np.add.at(row, np.maximum(firsts.searchsorted(hits["position"][hits["run"] == run], "right") - 1, 0), 1)
    scores = _scores(clues, counts + given[:, None], _similarities(clues.vectors, run, firsts))
    scores[0] *= OPENING
    for (start, end), score in zip(spans, scores.tolist(), strict=True):
        yield Scored(score, run, text[start:end].rstrip())


def _scores(clues: Clues, counts: Array, similarities: Array) -> Array:
    """For each column of the terms' counts, and its similarity or NaN."""
    words = clues.weights @ (counts / (counts + K1))
    scores: Array = words + clues.meaning * np.where(np.isnan(similarities), GUESS * words, similarities.clip(0))
    return scores


def _similarities(vectors: Array, run: int, firsts: Array) -> Array:
    """The best vector that starts in each passage, or else the last that starts before it."""
    own = vectors[vectors["run"] == run]
    found = np.full(len(firsts), np.nan)
    if not len(own):
        return found
    np.fmax.at(found, np.maximum(firsts.searchsorted(own["position"], "right") - 1, 0), own["similarity"])
    before = own["similarity"][np.maximum(own["position"].searchsorted(firsts) - 1, 0)]
    return np.where(np.isnan(found), before, found)
