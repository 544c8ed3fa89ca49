"""Ways to finish what is being typed, from the index's own words and titles."""

from msgspec.structs import replace

from invindex.analysis.analyzer import fold
from invindex.barrels.postings import TITLE
from invindex.query.parser import Clause, Filter, Query, parse, pattern
from invindex.query.plan import plan
from invindex.search.messages import Complete, Titles
from invindex.search.shardset import ShardSet
from invindex.search.spelling import completions


def suggest(shards: ShardSet, text: str, sites: tuple[Filter, ...], limit: int) -> list[str]:
    """Ways to finish the last word, and then titles that have all the words."""
    chunks = text.split()
    if not chunks or not (tokens := pattern(chunks[-1]).words):
        return []
    head = "".join(chunk + " " for chunk in chunks[:-1])
    finished, last = text[-1].isspace(), fold(chunks[-1])
    earlier = parse(head, syntax=False).clauses
    context = plan(Query(earlier, sites), "all") if earlier else None
    words = [] if finished else completions(shards, Complete(last, sites, limit, not last.isalnum(), context))
    if not words and not finished and last != tokens[-1].word and last.endswith(tokens[-1].word):  # path.jo, +conf
        endings = completions(shards, Complete(tokens[-1].word, sites, limit, False, context))
        words = [last.removesuffix(tokens[-1].word) + ending for ending in endings]
    clauses = [Clause(chunk, [replace(pattern(chunk), field=TITLE)], "+") for chunk in chunks if pattern(chunk).words]
    clauses[-1].patterns += [replace(pattern(word), field=TITLE) for word in words if pattern(word).words]
    titled = plan(Query(clauses, sites), "all")
    titles: dict[str, float] = {}
    for reply in shards.ask(Titles(titled, shards.count(titled), limit)).values():
        titles |= {title: max(score, titles.get(title, 0)) for title, score in reply.items()}
    best = sorted(titles, key=lambda title: (-titles[title], title))
    kept = max(limit - len(best), (limit + 1) // 2)
    suggestions: dict[str, str] = {}
    for suggestion in [head + word for word in words[:kept]] + best + [head + word for word in words[kept:]]:
        suggestions.setdefault(fold(suggestion), suggestion)
    return list(suggestions.values())[:limit]
