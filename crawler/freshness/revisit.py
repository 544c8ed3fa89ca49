"""When to fetch a page again (Cho and Garcia-Molina, "Effective page refresh policies for web crawlers", 2003)."""

from math import sqrt

from crawler.frontier.history import History


def next_visit(
    history: History, importance: float, *, now: float, shortest: float, longest: float, modified: float | None = None
) -> float:
    """The time of the next visit, from `shortest` to `longest` seconds after `now`.

    A page visited every t seconds is stale for about rate × t / 2 of the time. For a given number of fetches, the
    sum of that, weighted by importance, is least when t goes as 1 / √(importance × rate). The bounds set the scale:
    a page of importance 1 that changes once in their geometric mean is visited just that often.
    """
    scale = sqrt(max(shortest, 1.0) * longest)
    rate = history.rate
    if modified is not None and modified <= now and not history.changes:
        # The site's word counts as a quiet spell, until a visit sees a change for itself.
        rate = History(quiet=max(history.quiet, now - modified, 1.0)).rate
    urgency = importance * rate if rate else importance / max(scale, 1.0)
    wait = sqrt(scale / urgency) if urgency > 0 else longest
    return now + max(shortest, min(wait, longest))
