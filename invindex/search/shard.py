"""A snapshot's answers to the requests in messages.py."""

from typing import Any

import numpy as np

from invindex.analysis.urls import UrlParts
from invindex.barrels.barrel import StoredFields
from invindex.errors import InputError
from invindex.kernels.kernel import Array
from invindex.query.plan import Plan
from invindex.rescoring.evidence import Evidence
from invindex.rescoring.rescore import Rescoring
from invindex.rescoring.snippets import SnippetSource
from invindex.results import Result
from invindex.retrieval.matching import Matching
from invindex.retrieval.snapshot import Snapshot
from invindex.search import lexical
from invindex.search.grouping import CANDIDATE
from invindex.search.messages import (
    Complete,
    Count,
    Describe,
    Description,
    Gather,
    Gathered,
    Present,
    Relate,
    Request,
    Resemble,
    Titles,
)

RESCORED = 50  # candidates that reach the second stage, whatever page is asked for
COUNTED = 20_000  # matches that are counted before pruning starts

Focus = tuple[int, int, int, int]  # a row of signals.FOCUS


class LocalShard:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._latest: tuple[Plan | None, dict[int, Focus]] = None, {}  # what rescoring has already found out

    def ask(self, request: Request) -> Any:
        match request:
            case Count():
                return lexical.count(self._snapshot, request)
            case Relate():
                return lexical.relate(self._snapshot, request)
            case Describe():
                return Description(self._snapshot.sites if request.sites else {}, self._snapshot.fields)
            case Complete():
                return self._complete(request)
            case Resemble():
                return lexical.resemble(self._snapshot, request)
            case Titles():
                return self._titles(request)
            case Gather():
                return self._gather(request)
            case Present():
                return self._present(request)

    def _complete(self, request: Complete) -> dict[str, int]:
        allowed = self._snapshot.filtered(request.filters).factors
        if request.context:
            allowed = np.zeros_like(allowed)
            allowed[Matching(self._snapshot, request.context).best(1, COUNTED)[1]] = 1
        return lexical.complete(self._snapshot, request, allowed)

    def _titles(self, request: Titles) -> dict[str, float]:
        top, _ = Matching(self._snapshot, request.plan, request.counts).best(request.limit)
        places = [(*self._snapshot.place(number), score) for score, _, number, _ in top[::-1].tolist()]
        return {barrel.stored_fields(number).title: score for barrel, number, score in places}

    def _gather(self, request: Gather) -> Gathered:
        snapshot, matching = self._snapshot, Matching(self._snapshot, request.plan, request.counts)
        if request.rank not in snapshot.config.ranker_names():
            raise InputError(f"this shard has no ranker {request.rank!r}")
        top, matches = matching.best(min(request.depth, snapshot.documents), COUNTED)
        candidates = np.zeros(len(top), CANDIDATE)
        if len(top):
            rows = snapshot.rows(top["number"])
            for name in ("key", "version", "sketch", "title"):
                candidates[name] = rows[name]
            candidates["host"] = snapshot.hosts(top["number"])
            candidates["first"] = candidates["score"] = top["score"]
            candidates["number"] = top["number"]
            rescoring = Rescoring(matching, top[:RESCORED], request.rank)
            candidates["score"][:RESCORED], candidates["terms"][:RESCORED] = rescoring.scores(), rescoring.terms
            self._latest = request.plan, dict(zip(top["number"].tolist(), rescoring.foci.tolist(), strict=False))
        return Gathered(candidates.tobytes(), len(matches), snapshot.facets(matches))

    def _present(self, request: Present) -> tuple[dict[int, Result], dict[int, str], dict[int, int]]:
        snapshot, plan = self._snapshot, request.plan
        numbers = snapshot.numbers(request.keys | request.others)
        sites = [[*map(UrlParts.of, rule.values)] for rule in plan.filters if rule.name == "site" and not rule.negated]
        places = {key: snapshot.place(number) for key, number in numbers.items()}
        fields = {key: barrel.stored_fields(number) for key, (barrel, number) in places.items()}
        urls = {key: _url(stored, sites) if sites else stored.url for key, stored in fields.items()}
        if not (keys := [key for key in request.keys if key in numbers]):
            return {}, urls, {}
        foci = self._foci(request, [numbers[key] for key in keys])
        words = [term.spelling for term in plan.terms[: plan.scoring] if term.marked]
        results = {}
        for key, (run, position, hits, _) in zip(keys, foci, strict=True):
            stored, page = fields[key], SnippetSource(*places[key])
            marked = {page.term(word)[0] for word in words}
            snippet = page.snippet(run, position, hits, marked) if stored.snippet else ""
            section = page.section(run, urls[key])
            if stored.snippet and not hits and not section:  # nothing else would show a heading that matched
                heading = page.heading(run, marked, stored.title)
                snippet = " · ".join(filter(None, (heading, snippet))) if "<mark>" not in snippet else snippet
            results[key] = Result(
                f"{key:016x}", urls[key], stored.title, 0.0, snippet, section,
                filetype=stored.filetype, lang=stored.lang, archived=stored.archive,
            )  # fmt: skip
        for rank in set(request.explain.values()):
            chosen = [key for key in keys if request.explain.get(key) == rank]
            for key, parts in self._explain(
                Matching(snapshot, plan, request.counts), [numbers[key] for key in chosen], rank
            ):
                results[key].explanation = parts
        return results, urls, {key: focus[3] for key, focus in zip(keys, foci, strict=True)}

    def _foci(self, request: Present, numbers: list[int]) -> list[Focus]:
        plan, known = self._latest
        if plan is request.plan and all(number in known for number in numbers):
            return [known[number] for number in numbers]
        foci: list[Focus] = (
            Evidence(Matching(self._snapshot, request.plan, request.counts)).measure(np.array(numbers))[1].tolist()
        )
        return foci

    def _explain(self, matching: Matching, numbers: list[int], rank: str) -> list[tuple[int, dict[str, float]]]:
        only: Array = np.zeros_like(self._snapshot.live)
        only[numbers] = 1
        top = matching.best(len(numbers), factors=only)[0]
        parts = Rescoring(matching, top, rank).parts() if len(top) else []
        return list(zip(top["key"].tolist(), parts, strict=True))


def _url(stored: StoredFields, sites: list[list[UrlParts]]) -> str:
    """A page is shown under the first of its addresses that the site filters ask for."""
    urls = (stored.url, *stored.aliases) if stored.aliases else ()
    return next((url for url in urls if all(any(p.holds(url) for p in places) for places in sites)), stored.url)
