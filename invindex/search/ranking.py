"""Merge the shards' candidates into one order, and fold it into groups.

The second stage always reorders the same candidates: the first RESCORED, and those that are near in meaning. The rest
follow in first-stage order. So every page of results is a slice of one list. In order of date, nothing is rescored.
"""

from collections import Counter
from itertools import chain
from operator import itemgetter

import numpy as np

from invindex.kernels.kernel import Array
from invindex.query.plan import Counts, Plan
from invindex.request import SearchRequest
from invindex.results import Facets
from invindex.search.grouping import CANDIDATE, leaders, newest_first
from invindex.search.meaning import gains
from invindex.search.messages import Gather, Gathered, Located, Meaning
from invindex.search.shard import COUNTED, RESCORED
from invindex.search.shardset import ShardSet

DEPTH = 300  # candidates gathered at first; four times as many each time that they make too few groups
DEEPEST = COUNTED
FEWEST_GROUPS = 10  # that are gathered, whatever page is asked for
FACET_VALUES = 100
HOST_SUPPORT = 0.1  # what a site's second page adds to its score, and half as much for each one after


class Ranking:
    """Enough groups for the page that is asked for and one more, if there are that many."""

    def __init__(
        self,
        shards: ShardSet,
        plan: Plan,
        counts: Counts,
        meaning: Meaning | None,
        request: SearchRequest,
        by_date: bool = False,
    ) -> None:
        self.plan, self.counts, self.meaning = plan, counts, meaning
        self.pinned: int | None = None  # the key of a page that was put first
        group, wanted = request.group, max(request.offset + request.limit + 1, FEWEST_GROUPS)
        self._group, self._by_date, depth = group, by_date, DEPTH
        while depth < wanted:
            depth *= 4
        while True:
            replies: dict[int, Gathered] = shards.ask(Gather(plan, counts, depth, request.rank, meaning, by_date))
            self.candidates, self.rescored = _newest(replies, depth) if by_date else _merged(replies, depth, meaning)
            self._leaders = leaders(self.candidates, group)
            self.groups: Array = (self._leaders == np.arange(len(self._leaders))).nonzero()[0]
            matches = sum(reply.matches for reply in replies.values())
            hosts = (
                len({site for reply in replies.values() for site in reply.facets.site}) if group == "host" else wanted
            )
            if len(self.groups) >= min(wanted, hosts) or matches <= depth or depth >= DEEPEST:
                break
            depth = min(4 * depth, DEEPEST)
        self.has_words = matches > sum(reply.brought for reply in replies.values())
        self.facets = Facets(
            *(_summed([getattr(r.facets, name) for r in replies.values()]) for name in Facets.__slots__)
        )
        # Duplicates are counted only as deep as every page gathers, so that the total is the same on all.
        looked = DEPTH
        while looked < depth and self.groups.searchsorted(looked) < FEWEST_GROUPS:
            looked *= 4
        folded = min(len(self.candidates), looked) - int(self.groups.searchsorted(looked))
        self.total = hosts if group == "host" else min(matches, COUNTED) - folded
        self.exact = matches < COUNTED and (matches <= looked or group != "similar")
        self.scores = self.candidates["score"].copy()
        if group == "host" and not by_date:
            self._score_hosts()

    def pin(self, shard: int, page: Located) -> None:
        """Put a page first, with its group, whether or not it matches."""
        if page.key not in self.candidates["key"].tolist():
            row = np.zeros(1, CANDIDATE)
            row["key"], row["shard"], row["number"], row["date"] = page.key, shard, page.number, page.date
            self.total += self.total <= len(self.groups)  # else it may be among the matches that were not gathered
            self._leaders = np.append(self._leaders, len(self.candidates))
            self.candidates, self.scores = np.append(self.candidates, row), np.append(self.scores, 0)
        leader = self._leaders[self.candidates["key"].tolist().index(page.key)]
        self.groups = np.append(leader, self.groups[self.groups != leader])
        self.pinned, self.scores[leader] = page.key, self.scores.max()

    def members(self, leader: int) -> list[int]:
        """The places of a group's candidates, the one to show first."""
        members: list[int] = (self._leaders == leader).nonzero()[0].tolist()
        if self.pinned is not None and leader == self.groups[0]:
            members.sort(key=lambda member: self.candidates["key"].item(member) != self.pinned)
        elif self._group == "similar" and len(members) > 1 and not self._by_date:
            shown = max((m for m in members if self._as_good(m, leader)), key=self.candidates["version"].item)
            members.sort(key=lambda member: member != shown)
        return members

    def _as_good(self, member: int, leader: int) -> bool:
        """Whether one version of a page answers the query as well as another. The depth gathered must not matter."""
        if member < self.rescored:
            terms = self.candidates["terms"]
            return not terms[leader] & ~terms[member]
        first = self.candidates["first"]
        return (member < DEPTH or leader >= DEPTH) and bool(first[member] >= 0.7 * first[leader])

    def meaning_of(self, place: int) -> dict[str, float]:
        """That part of a candidate's score, if it has one."""
        return {"meaning": self.candidates["meaning"].item(place)} if self.meaning and place < self.rescored else {}

    def group_of(self, place: int) -> int:
        return int(np.flatnonzero(self.groups == self._leaders[place])[0])

    def _score_hosts(self) -> None:
        """A site with several good pages comes before a site with one."""
        seen: Counter[int] = Counter()
        for place, leader in enumerate(self._leaders[: self.rescored].tolist()):
            if place != leader:
                self.scores[leader] += HOST_SUPPORT * max(self.scores[place], 0) / 2 ** seen[leader]
                seen[leader] += 1
        self.groups = self.groups[np.argsort(-self.scores[self.groups], kind="stable")]


def _joined(replies: dict[int, Gathered]) -> Array:
    found = np.frombuffer(bytearray().join(reply.candidates for reply in replies.values()), CANDIDATE)
    sizes = [len(reply.candidates) // CANDIDATE.itemsize for reply in replies.values()]
    found["shard"] = np.array(list(replies)).repeat(sizes)
    return found


def _newest(replies: dict[int, Gathered], depth: int) -> tuple[Array, int]:
    found = _joined(replies)
    return found.take(newest_first(found["date"], found["first"], found["key"])[:depth]), 0


def _merged(replies: dict[int, Gathered], depth: int, meaning: Meaning | None) -> tuple[Array, int]:
    """The candidates in order, and how many of them were rescored."""
    found = _joined(replies)
    order = np.lexsort((found["key"], -found["first"])) if len(replies) > 1 or meaning else np.arange(len(found))
    head, tail = order[:RESCORED], order[RESCORED:depth]
    if meaning:
        head, tail = np.append(head, order[RESCORED:][found["near"][order[RESCORED:]]]), tail[~found["near"][tail]]
        found["meaning"][head] = gains(found[head], meaning.weight)
        found["score"] += found["meaning"]
    head = head[(-found["score"][head]).argsort(kind="stable")]
    if len(tail):
        found["score"][tail] = np.minimum(found["first"][tail], found["score"][head[-1]])
    return found.take(np.concatenate([head, tail])), len(head)


def _summed(counts: list[dict[str, int]]) -> dict[str, int]:
    total: dict[str, int] = {}
    for value, count in chain.from_iterable(map(dict.items, counts)):
        total[value] = total.get(value, 0) + count
    return dict(sorted(sorted(total.items()), key=itemgetter(1), reverse=True)[:FACET_VALUES])
