"""Ways to finish what is being typed, from the index's own words and titles."""

import re

from msgspec.structs import replace

from invindex.analysis.folding import is_word, lower
from invindex.barrels.postings import TITLE
from invindex.query.parser import Clause, Filter, Query, parse, pattern
from invindex.query.plan import Plan, plan, spellings
from invindex.request import LONGEST_QUERY
from invindex.search.census import Census
from invindex.search.messages import Complete, Resemble, Titles
from invindex.search.shardset import ShardSet
from invindex.search.spelling import SHORTEST_REPAIRED, Reading, completions


def suggest(shards: ShardSet, text: str, filters: tuple[Filter, ...], limit: int) -> list[str]:
    """Ways to finish the last word, and then titles that have all the words."""
    if not (chunks := text.split()) or not pattern(chunks[-1]).words:
        return []
    finished = text[-1].isspace()
    if (whole := " ".join(chunks if finished else chunks[:-1])) and (
        mended := Reading(shards, whole, False, filters, ()).repair()
    ):
        chunks = mended[:LONGEST_QUERY].split() + chunks[-1:] * (not finished)
    head, last = "".join(chunk + " " for chunk in chunks[:-1]), lower(chunks[-1])
    tokens, typed = pattern(chunks[-1]).words, parse(head[:LONGEST_QUERY], syntax=False)
    census = Census(shards, filters)
    census.look_up(spellings(typed))
    # A search gives up a word that no page has, so that one rules out no suggestion.
    earlier = [c for c in typed.clauses if all(census.is_known(token.word) for token in c.patterns[0].words)]
    context = _planned(census, earlier) if earlier else None
    words = [] if finished else completions(shards, Complete(last, filters, limit, not is_word(last), context))
    if not words and not finished and last != tokens[-1].word and last.endswith(tokens[-1].word):  # path.jo, +conf
        endings = completions(shards, Complete(tokens[-1].word, filters, limit, False, context))
        words = [last.removesuffix(tokens[-1].word) + ending for ending in endings]
    if not words and not finished and last.isalpha() and len(last) >= SHORTEST_REPAIRED:
        words = _near_completions(shards, Complete(last, filters, limit, False, context))
    wanted = [*(clause.text for clause in earlier), chunks[-1]]
    clauses = [Clause(chunk, [replace(pattern(chunk), field=TITLE)], "+") for chunk in wanted]
    clauses[-1].patterns += [replace(pattern(word), field=TITLE) for word in words if pattern(word).words]
    titled = _planned(census, clauses)
    titles: dict[str, float] = {}
    for reply in shards.ask(Titles(titled, census.counts(titled), limit)).values():
        titles |= {title: max(score, titles.get(title, 0)) for title, score in reply.items()}
    best = [_literal(title) for title in sorted(titles, key=lambda title: (-titles[title], title))]
    kept = max(limit - len(best), (limit + 1) // 2)
    suggestions: dict[str, str] = {}
    for suggestion in [head + word for word in words[:kept]] + best + [head + word for word in words[kept:]]:
        suggestions.setdefault(lower(suggestion), suggestion)
    return list(suggestions.values())[:limit]


def _near_completions(shards: ShardSet, request: Complete) -> list[str]:
    """For a word that begins none: those that it is a typo of, or whose beginning it is one edit from."""
    counts = shards.tally(Resemble(request.prefix, request.filters)) or shards.tally(replace(request, mistyped=True))
    return sorted(counts, key=lambda word: (word[0] != request.prefix[0], -counts[word], word))[: request.limit]


def _literal(title: str) -> str:
    """A title that would be read as operators becomes a phrase."""
    query = parse(title[:LONGEST_QUERY])
    operators = query.filters or any(c.sign or len(c.patterns) > 1 or c.patterns[0].prefix for c in query.clauses)
    return '"' + " ".join(re.sub('["“”„«»]', " ", title).split()) + '"' if operators else title


def _planned(census: Census, clauses: list[Clause]) -> Plan:
    census.look_up(spellings(query := Query(clauses, census.filters)))
    return plan(query, "all", census)
