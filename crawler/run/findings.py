"""What a run has to tell its operator, beyond its counts."""

from dataclasses import dataclass, field

from crawler.frontier.entry import Entry, State, key_of
from crawler.frontier.protocol import Frontier
from crawler.outcomes import MEANINGS, READ

LISTED = 10  # warnings of one kind


@dataclass
class Findings:
    """The run fills these in as it learns them."""

    parked: dict[str, str]  # origin: cause
    faults: list[str] = field(default_factory=list)  # one for each seed that led nowhere
    hopeless: bool = False  # no seed led anywhere
    paused: int = 0  # URLs whose hosts asked for a long pause
    unsent: int = 0  # of the spider's own requests
    held: list[str] = field(default_factory=list)
    exceptions: int = 0
    lacking_vectors: str | None = None
    error: str | None = None  # what stopped it

    def warnings(self) -> list[str]:
        parked = [f"{origin} is down and was parked: {cause}" for origin, cause in self.parked.items()]
        return [
            *(f"the seed {fault}" for fault in self.faults[:LISTED]),
            *parked[:LISTED],
            *[f"{self.paused:,} URLs wait for hosts that asked for a pause"] * bool(self.paused),
            *[f"{self.unsent:,} of the spider's own requests were not sent, and no later run has them"]
            * bool(self.unsent),
            *filter(None, [self.lacking_vectors]),
        ]

    def failures(self) -> list[str]:
        """Any of these makes the exit status 1."""
        if self.error:
            return [self.error]
        if self.hopeless:
            others = f" (and {len(self.faults) - 1} more)" if self.faults[1:] else ""
            return [f"could reach no seed: {self.faults[0]}{others}", *self.held]
        raised = f"a spider or a pipeline raised an exception on {self.exceptions} pages"
        return [*self.held, *[raised] * bool(self.exceptions)]


async def seed_fault(frontier: Frontier, url: str, max_redirects: int) -> str | None:
    """Why a seed led nowhere, if it did."""
    for _ in range(max_redirects + 2):
        (entry,) = await frontier.get([key_of(url)])
        if not entry or entry.visit.outcome != "redirect":
            return _describe(entry) if entry else None
        url = entry.visit.detail
    return "it redirects in a loop"


def _describe(entry: Entry) -> str | None:
    outcome, detail = entry.visit.outcome, entry.visit.detail
    if outcome in (*READ, "listing", "quota", "over_cap") or entry.state == State.QUEUED:
        return None
    if outcome == "left_scope":
        return f"it redirects to {detail}; to crawl that, use it as the seed"
    return MEANINGS.get(outcome, outcome) + (f" ({detail})" if detail else "")
