"""Sites that need their operator: what happened to how many of their pages, and what to do about it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from crawler.frontier.entry import Entry, Visit
from crawler.outcomes import FAILED, MEANINGS
from crawler.scope.seeds import Seed
from invindex.storage.table import pack
from pipelines.items.urls import doc_id, site_of
from pipelines.repository.holds import FILES, accepting
from pipelines.repository.record import Record, Verdict
from pipelines.repository.repository import RECORDS, STAGED, Repository

EXAMPLES = 5
CAUSES = 3
DOWN = {"parked", "unreachable", "server_error"}


@dataclass
class Alert:
    """Commands stand in backticks."""

    site: str
    problem: str  # what follows the site's name in a sentence
    causes: dict[str, int]  # the commonest, and the pages of each
    examples: list[str]
    remedy: str


class Troubles:
    """It is shown every entry of the frontier, and then gives the alerts."""

    def __init__(self, repository: Repository, seeds: Iterable[Seed]) -> None:
        with repository.read() as txn:
            changed = (staged.change.record for _, staged in STAGED.items(txn) if staged.held)
            self._held = {new.id: (old, new) for new in changed if (old := RECORDS.get(txn, pack(new.id)))}
        self._seeds = {doc_id(seed.url) for seed in seeds}
        self._visits: dict[int, Visit] = {}  # of the held pages
        self._kept, self._failed = Counter[str](), defaultdict[str, list[Entry]](list)

    def note(self, site: str, entry: Entry) -> None:
        self._kept[site] += entry.kept
        if entry.id in self._held:
            self._visits[entry.id] = entry.visit
        elif entry.visit.outcome in FAILED and (entry.kept or entry.id in self._seeds):
            self._failed[site].append(entry)

    def alerts(self, pages: Mapping[str, int]) -> list[Alert]:
        """For the sites in `pages`: those whose changes are held, and then those that fail."""
        losses = defaultdict[str, dict[str, str]](dict)
        for id, (old, new) in self._held.items():
            losses[site_of(old.url)][old.url] = _loss(old, new, self._visits.get(id, Visit()))
        held = [_held(site or FILES, pages[site], losses[site]) for site in sorted(pages) if site in losses]
        failing = (_failing(site, self._kept[site], self._failed[site]) for site in sorted(pages))
        return [*held, *filter(None, failing)]


def _held(site: str, pages: int, causes: dict[str, str]) -> Alert:
    remedy = (
        "the old copies are still served. If this is a fault, repair the site and crawl again, which clears it. "
        f"If the pages really are gone, run {accepting(site)}"
    )
    return _alert(site, f"would lose {len(causes):,} of its {pages:,} pages", causes, remedy)


def _failing(site: str, pages: int, failed: list[Entry]) -> Alert | None:
    """`failed` are the site's pages and seeds whose last visit failed. A few broken pages are no cause for alarm."""
    if refused := {entry.url: _outcome(entry.visit) for entry in failed if entry.visit.outcome == "login_failed"}:
        return _alert(site, "refuses the log-in", refused, "correct its table under [crawl.sites], and start again")
    failed = [entry for entry in failed if entry.kept or (not pages and entry.visit.outcome in DOWN)]
    outcomes = {entry.visit.outcome for entry in failed}
    if 2 * len(failed) <= pages and "parked" not in outcomes:
        return None
    causes = {entry.url: _outcome(entry.visit) for entry in failed}
    if not pages:
        return _alert(site, "is down, and has given no page", causes, "check its address and server, and crawl again")
    problem = f"{'is down' if outcomes <= DOWN else 'is failing'}: {len(failed):,} of its {pages:,} pages were not read"
    remedy = "the old copies are still served. Repair the site and run `firkin crawl --refresh all`, which clears this"
    return _alert(site, problem, causes, remedy)


def _alert(site: str, problem: str, causes: dict[str, str], remedy: str) -> Alert:
    commonest = dict(Counter(causes.values()).most_common(CAUSES))
    if others := len(causes) - sum(commonest.values()):
        commonest["other causes"] = others
    return Alert(site, problem, commonest, sorted(causes)[:EXAMPLES], remedy)


def _loss(old: Record, new: Record, visit: Visit) -> str:
    if new.verdict == Verdict.REDIRECT:
        return f"a redirect to {visit.detail.partition('?')[0]}, which may be a log-in wall"  # its query names the page
    if new.verdict != Verdict.PAGE or not new.analysis:
        return _outcome(visit)
    if new.target not in (0, new.id, old.target):
        return "a canonical link to another page"
    if new.title != old.title:
        return f"the new title “{new.title}”, which may be a log-in wall or an error page"
    return "the same text as other pages, which may be a log-in wall or an error page"


def _outcome(visit: Visit) -> str:
    return MEANINGS.get(visit.outcome, "removed") + (visit.detail and f" ({visit.detail})")
