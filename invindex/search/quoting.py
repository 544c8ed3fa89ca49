"""A shard's passages: the best few of each page that a search found."""

import numpy as np

from invindex.passages.scoring import Clues, best_passages
from invindex.rescoring.evidence import Evidence
from invindex.rescoring.snippets import SnippetSource
from invindex.results import Passage
from invindex.retrieval.matching import Matching
from invindex.retrieval.snapshot import Snapshot
from invindex.search.messages import Quote
from invindex.search.presenting import address, link
from invindex.vectors.codes import PASSAGE_SIMILARITY
from invindex.vectors.reader import Vectors

PER_PAGE = 5  # passages
WEAKEST = 0.5  # times the score of its page's best: a passage below this is left out
MEANING = 1.0  # the weight of a passage's similarity, beside 1 for all the query's words


def quote(snapshot: Snapshot, vectors: Vectors | None, request: Quote) -> dict[int, list[Passage]]:
    """A page that forbids snippets has no passages; one that forbids a copy has only its best."""
    evidence, found = Evidence(Matching(snapshot, request.plan, request.counts)), {}
    weights = np.array(evidence.weights) / (sum(evidence.weights) or 1)
    for key, number in snapshot.numbers(request.keys).items():
        barrel, place = snapshot.place(number)
        if not (stored := barrel.stored_fields(place)).snippet:
            continue
        (runs, _), near = barrel.quotable(place), np.empty(0, PASSAGE_SIMILARITY)
        if request.meaning and vectors:
            near = vectors.compare(request.meaning.vector, np.array([number])).passages
        clues = Clues(weights, evidence.hits(number), near[near["run"] < len(runs)], MEANING if request.meaning else 0)
        page, url = SnippetSource(barrel, place), address(stored, request.plan)
        best = best_passages(page, runs, clues, request.budget)[: PER_PAGE if stored.archive else 1]
        found[key] = [
            Passage(f"{key:016x}", link(stored, page, run, url, page.section(run, url)), stored.title,
                    page.title_of(run), text, score, stored.filetype)
            for n, (score, run, text) in enumerate(best)
            if not n or score > WEAKEST * best[0].score
        ]  # fmt: skip
    return found
