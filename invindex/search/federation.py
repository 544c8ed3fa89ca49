"""One search over any number of shards, with the statistics, ranking and groups that one index would give."""

import time
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple, get_args

from invindex.analysis.analyzer import clean
from invindex.config import SearchConfig
from invindex.errors import QueryError
from invindex.query.parser import LONGEST_QUERY, Filter
from invindex.query.plan import Counts, Plan, can_relax, plan, quoted_words
from invindex.rescoring.evidence import missing
from invindex.results import Explanation, Group, Match, Result, Results
from invindex.search import spelling
from invindex.search.messages import Count, Describe, Present, Shard
from invindex.search.ranking import Ranking
from invindex.search.shard import RESCORED
from invindex.search.shardset import ShardSet
from invindex.search.suggest import suggest

MOST_RESULTS, DEEPEST_OFFSET = 100, 1000
MOST_SITES = 100
MOST_SIMILAR = 20  # URLs listed under one result


class _Found(NamedTuple):
    plan: Plan
    counts: Counts
    ranking: Ranking
    results: Results


class Federation:
    """Shards are asked in parallel. One that raises is left out, and the results say so."""

    def __init__(self, shards: Sequence[Shard], config: SearchConfig | None = None) -> None:
        self._shards, self._config = shards, config or SearchConfig()
        self._executor: Executor | None = ThreadPoolExecutor(16 * len(shards) or 1, "shard")

    @property
    def documents(self) -> int:
        return sum(reply.documents for reply in self._shard_set().ask(Count([])).values())

    def sites(self) -> dict[str, int]:
        """The documents of each host, with its port if that is unusual."""
        sites: Counter[str] = Counter()
        for reply in self._shard_set().ask(Describe(sites=True)).values():
            sites.update(reply.sites)
        return dict(sorted(sites.items(), key=lambda site: (-site[1], site[0])))

    def search(
        self,
        q: str,
        *,
        site: str | Sequence[str] = (),
        limit: int = 10,
        offset: int = 0,
        match: Match = "auto",
        group: Group = "similar",
        syntax: bool = True,
        explain: bool = False,
        rank: str = "default",
        correct: bool = True,
    ) -> Results:
        """One page of results. docs/queries.md describes the query language and these options."""
        began, shards = time.perf_counter(), self._shard_set()
        require_range("limit", limit, 1, MOST_RESULTS)
        require_range("offset", offset, 0, DEEPEST_OFFSET)
        found = self._find(shards, q, site, offset + limit, match, group, syntax, rank, correct)
        ranking, results = found.ranking, found.results
        leaders = ranking.groups[offset : offset + limit].tolist()
        groups = [ranking.members(leader)[: MOST_SIMILAR + 1] for leader in leaders]
        shown, urls = _present(shards, found, groups, rank if explain else None)
        key, score = ranking.candidates["key"].item, ranking.scores.item
        for leader, (first, *others) in zip(leaders, groups, strict=True):
            if result := shown.get(key(first)):
                result.score = score(leader)
                result.similar = [urls[key(other)] for other in others if key(other) in urls]
                if result.explanation and abs(rest := result.score - sum(result.explanation.values())) > 1e-6:
                    result.explanation["group"] = rest
                results.results.append(result)
        results.missing_shards, results.partial = shards.missing, bool(shards.missing)
        results.took_ms = round(1000 * (time.perf_counter() - began), 2)
        return results

    def suggest(self, q: str, *, site: str | Sequence[str] = (), limit: int = 8) -> list[str]:
        """Queries that begin as this one does, from the index's words and titles."""
        require_range("limit", limit, 1, MOST_RESULTS)
        require_range("the length of a query", len(q), 0, LONGEST_QUERY)
        return suggest(self._shard_set(), clean(q), _site_filter(site), limit)

    def explain(self, q: str, key: int, *, site: str | Sequence[str] = (), rank: str = "default") -> Explanation:
        """Why the document with this key stands where it does."""
        shards = self._shard_set()
        found = self._find(shards, q, site, DEEPEST_OFFSET + MOST_RESULTS, "auto", "similar", True, rank, True)
        ranking, keys = found.ranking, found.ranking.candidates["key"].tolist()
        place = keys.index(key) if key in keys else None
        ranker = rank if place is not None and place < RESCORED else "bm25"
        for results, _, terms in shards.ask(Present(found.plan, found.counts, {key: -1}, {}, {key: ranker})).values():
            if key in results:
                parts = results[key].explanation or {}
                explanation = Explanation(True, None, sum(parts.values()), parts, missing(found.plan, terms[key]))
                if place is not None:
                    explanation.rank = ranking.group_of(place) + 1
                    if (first := ranking.members(ranking.groups[explanation.rank - 1])[0]) != place:
                        explanation.folded_into = _present(shards, found, [[first]], None)[1].get(keys[first])
                return explanation
        return Explanation()

    def _shard_set(self) -> ShardSet:
        return ShardSet(self._shards, self._executor)

    def _find(
        self,
        shards: ShardSet,
        q: str,
        site: str | Sequence[str],
        wanted: int,
        match: Match,
        group: Group,
        syntax: bool,
        rank: str,
        correct: bool,
    ) -> _Found:
        require_choice("match", match, get_args(Match))
        require_choice("group", group, get_args(Group))
        require_choice("rank", rank, self._config.ranker_names())
        results, sites = Results(clean(q)), _site_filter(site)
        query = spelling.understand(shards, results.query, syntax, sites, self._config.synonyms)
        counts = shards.count(planned := plan(query, match))
        if correct and (mended := spelling.repair(shards, results.query, query, planned, counts)):
            results.corrected = mended
            query = spelling.understand(shards, mended[:LONGEST_QUERY], syntax, sites, self._config.synonyms)
            counts = shards.count(planned := plan(query, match))
        ranking = Ranking(shards, planned, counts, rank, group, wanted)
        if match == "auto":
            # Quoted parts give way if nothing has them, or if that gives up fewer words, as in a pasted error message.
            results.dropped = _dropped(planned, ranking)
            if (not ranking.total or 0 < quoted_words(query) < len(results.dropped)) and can_relax(query):
                loose = plan(query, match, relaxed=True)
                loose_counts = shards.count(loose)
                loose_ranking = Ranking(shards, loose, loose_counts, rank, group, wanted)
                dropped = _dropped(loose, loose_ranking)
                if not ranking.total or len(dropped) < len(results.dropped):
                    planned, counts, ranking, results.dropped = loose, loose_counts, loose_ranking, dropped
        results.total, results.total_exact, results.facets = ranking.total, ranking.exact, ranking.facets
        results.excluded = list(query.excluded)
        return _Found(planned, counts, ranking, results)


def _dropped(planned: Plan, ranking: Ranking) -> list[str]:
    """The fewest words that any of the best pages lacks."""
    found = dict.fromkeys(ranking.candidates["terms"][:RESCORED].tolist())
    if not all(missing(planned, terms) for terms in found):
        return []
    lacked = sorted((missing(planned, terms) for terms in found), key=len)
    return list(dict.fromkeys(lacked[0])) if lacked else []


def _present(
    shards: ShardSet, found: _Found, groups: list[list[int]], rank: str | None
) -> tuple[dict[int, Result], dict[int, str]]:
    """A result for the first of each group and a URL for the others, each from the shard that holds it."""
    requests: dict[int, Present] = {}
    keys, homes, numbers = (found.ranking.candidates[name] for name in ("key", "shard", "number"))
    for members in groups:
        for place in members:
            request = requests.setdefault(homes.item(place), Present(found.plan, found.counts, {}, {}, {}))
            (request.keys if place == members[0] else request.others)[keys.item(place)] = numbers.item(place)
            if rank and place == members[0]:
                request.explain[keys.item(place)] = rank if place < RESCORED else "bm25"
    replies = shards.ask_each(requests.get).values()
    return {k: v for r, _, _ in replies for k, v in r.items()}, {k: v for _, u, _ in replies for k, v in u.items()}


def _site_filter(site: str | Sequence[str]) -> tuple[Filter, ...]:
    sites = tuple(clean(one) for one in ([site] if isinstance(site, str) else site) if one.strip())
    require_range("the number of sites", len(sites), 0, MOST_SITES)
    return (Filter("site", sites),) if sites else ()


def require_range(name: str, value: int, least: int, most: int) -> None:
    if not least <= value <= most:
        raise QueryError(f"{name} must be from {least} to {most}, not {value}")


def require_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise QueryError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
