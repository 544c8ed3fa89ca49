"""Sites that need their operator: what happened to how many of their pages, and what to do about it."""

from collections import Counter
from dataclasses import dataclass

from crawler.frontier.entry import Entry, Visit
from crawler.outcomes import MEANINGS
from pipelines.repository.holds import accepting
from pipelines.repository.record import Record, Verdict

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


def held_alert(site: str, pages: int, changes: list[tuple[Record, Record, Visit]]) -> Alert:
    """Each change is a page as it is served, as it would become, and its last visit."""
    causes = {old.url: _loss(old, new, visit) for old, new, visit in changes}
    remedy = (
        "the old copies are still served. If this is a fault, repair the site and crawl again, which clears it. "
        f"If the pages really are gone, run {accepting(site)}"
    )
    return _alert(site, f"would lose {len(causes):,} of its {pages:,} pages", causes, remedy)


def failure_alert(site: str, pages: int, failed: list[Entry]) -> Alert | None:
    """`failed` are the site's pages and seeds whose last visit failed. A few broken pages are no cause for alarm."""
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
