"""Passages across pages. A search finds the pages, each shard quotes its own, and those are merged."""

from invindex.results import Passage
from invindex.search.messages import Quote
from invindex.search.ranking import Ranking
from invindex.search.shardset import ShardSet

FEWEST_PAGES = 10  # that are quoted from, however few passages are wanted
REPEATED = 0.85  # multiplies a passage's score for each better one of its page, so that other pages are heard


def ranked_passages(shards: ShardSet, ranking: Ranking, pages: int, budget: int) -> list[Passage]:
    """Those of the first `pages` results, best first. A page's own score weighs its passages'. None is said twice."""
    requests: dict[int, Quote] = {}
    scores: dict[int, float] = {}
    for leader in ranking.groups[:pages].tolist():
        key, shard, number = ranking.candidates[["key", "shard", "number"]].item(ranking.members(leader)[0])
        requests.setdefault(shard, Quote(ranking.plan, ranking.counts, {}, budget, ranking.meaning)).keys[key] = number
        scores[key] = max(ranking.scores.item(leader), 1e-9)
    quoted = {key: some for reply in shards.ask_each(requests.get).values() for key, some in reply.items()}
    top, found = max(scores.values(), default=1), []
    for key, score in scores.items():
        for n, passage in enumerate(quoted.get(key, ())):
            passage.score = round(passage.score * score / top * REPEATED**n, 4)
            passage.pinned = not n and key == ranking.pinned
            found.append(passage)
    found.sort(key=lambda passage: (not passage.pinned, -passage.score))
    firsts = {passage.text: passage for passage in reversed(found)}
    return [passage for passage in found if firsts[passage.text] is passage]
