"""Search by meaning beside words: which queries it helps, which pages it brings in, and what it adds to their scores.

A page's similarity is the mean of two cosines with the query: that of its first vector, and that of its best passage.
"""

import math
import re
from collections.abc import Callable

import numpy as np

from invindex.kernels.kernel import Array
from invindex.query.parser import Filter, Query
from invindex.query.plan import Counts, Plan, requires
from invindex.search.messages import Meaning, Neighbours
from invindex.search.shardset import ShardSet
from invindex.vectors.embedder import QueryVector
from invindex.vectors.reader import NEIGHBOUR, nearest

FULL_WEIGHT = 4  # the words in a query from which its meaning counts in full; shorter ones tend to be names
NEAREST = 20  # pages that it may bring in
LEAST_SIMILARITY = 0.3  # of such a page
# Among more pages, nonsense comes nearer to one by chance. So a query whose words no page has must come this much
# nearer for each tenfold.
CHANCE = 0.06
# A digit or a sign, a joint inside a name, or the start of a flag or a path.
_CODE = re.compile(r"[\d_@$#=<>{}[\]\\|~^*+%&]|\w[.:/(]+\w|(?<!\S)[-./]+\w")


def find_meaning(
    shards: ShardSet,
    embed: Callable[[str], QueryVector | None],
    query: Query,
    plan: Plan,
    counts: Counts,
    weight: float,
) -> Meaning | None:
    """None for a lone word, and for codes and identifiers: these are looked up, and a model would only blur them."""
    prose = [patterns[0] for text, patterns in plan.wanted if patterns and not _CODE.search(text)]
    words = [n for terms in prose for n in terms]
    length = len(words) - (len(prose) < len(plan.wanted))  # the words beside an identifier say less
    if length < 2 or not (vector := embed(query.text)):
        return None
    meaning = Meaning(vector, weight * min((length - 1) / (FULL_WEIGHT - 1), 1.0) ** 2, {})
    if not requires(query):
        filters = (*plan.filters, Filter("site", plan.favoured)) if plan.favoured else plan.filters
        found = nearest(np.frombuffer(b"".join(shards.ask(Neighbours(vector, filters)).values()), NEIGHBOUR), NEAREST)
        unknown = sum(not any(counts.frequencies[2 * n : 2 * n + 2]) for n in words) / len(words)
        found = found[found["similarity"] >= LEAST_SIMILARITY + CHANCE * unknown * math.log10(counts.documents + 1)]
        meaning.near = dict(zip(found["key"].tolist(), found["number"].tolist(), strict=True))
    return meaning


def gains(candidates: Array, weight: float) -> Array:
    """What meaning adds to each one's score. A page with no vectors gains just enough to keep its place."""
    words, known = candidates["score"], candidates["vectors"] > 0
    if not known.any():
        return np.zeros(len(words))
    first, best, complete = candidates["page"], candidates["passage"], candidates["complete"]
    if complete.any():  # a page that still lacks some vectors is taken to have as good a passage as the others do
        best = np.where(complete, best, np.maximum(best, first + (best - first)[complete].mean()))
    scale = weight * max((words / candidates["boost"]).max(), 1.0) * candidates["boost"]
    added: Array = scale * np.maximum(first + best, 0) / 2
    places, levels = np.sort(words[known]), np.sort((words + added)[known])
    added[~known] = np.interp(words[~known], places, levels - places)
    return added
