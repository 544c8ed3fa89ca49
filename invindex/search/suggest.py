"""Ways to finish what is being typed, from the index's own words and titles."""

from msgspec.structs import replace

from invindex.analysis.folding import is_word, lower
from invindex.barrels.postings import TITLE
from invindex.query.parser import Clause, Filter, Query, parse, pattern
from invindex.query.plan import Plan, plan, spellings
from invindex.search.census import Census
from invindex.search.messages import Complete, Titles
from invindex.search.shardset import ShardSet
from invindex.search.spelling import completions


def suggest(shards: ShardSet, text: str, sites: tuple[Filter, ...], limit: int) -> list[str]:
    """Ways to finish the last word, and then titles that have all the words."""
    chunks = text.split()
    if not chunks or not (tokens := pattern(chunks[-1]).words):
        return []
    head = "".join(chunk + " " for chunk in chunks[:-1])
    finished, last = text[-1].isspace(), lower(chunks[-1])
    earlier = parse(head, syntax=False).clauses
    census = Census(shards, sites)
    context = _planned(census, earlier) if earlier else None
    words = [] if finished else completions(shards, Complete(last, sites, limit, not is_word(last), context))
    if not words and not finished and last != tokens[-1].word and last.endswith(tokens[-1].word):  # path.jo, +conf
        endings = completions(shards, Complete(tokens[-1].word, sites, limit, False, context))
        words = [last.removesuffix(tokens[-1].word) + ending for ending in endings]
    clauses = [Clause(chunk, [replace(pattern(chunk), field=TITLE)], "+") for chunk in chunks if pattern(chunk).words]
    clauses[-1].patterns += [replace(pattern(word), field=TITLE) for word in words if pattern(word).words]
    titled = _planned(census, clauses)
    titles: dict[str, float] = {}
    for reply in shards.ask(Titles(titled, census.counts(titled), limit)).values():
        titles |= {title: max(score, titles.get(title, 0)) for title, score in reply.items()}
    best = sorted(titles, key=lambda title: (-titles[title], title))
    kept = max(limit - len(best), (limit + 1) // 2)
    suggestions: dict[str, str] = {}
    for suggestion in [head + word for word in words[:kept]] + best + [head + word for word in words[kept:]]:
        suggestions.setdefault(lower(suggestion), suggestion)
    return list(suggestions.values())[:limit]


def _planned(census: Census, clauses: list[Clause]) -> Plan:
    census.look_up(spellings(query := Query(clauses, census.filters)))
    return plan(query, "all", census)
