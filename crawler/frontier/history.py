"""How often a page has changed (Cho and Garcia-Molina, "Estimating frequency of change", 2003).

A page is taken to change at random times, at a rate of its own. A visit tells only whether it changed at all.
"""

from math import log1p

from msgspec import Struct

# Evidence fades with each visit and with time, so that a page which changes its habits is followed.
_KEPT_A_VISIT = 0.95
_HALF_LIFE = 90 * 86400.0


class History(Struct, array_like=True, frozen=True, gc=False):
    """What the visits to a page have shown. Times are in seconds."""

    visited: float | None = None
    changes: float = 0.0  # visits that found a change
    changing: float = 0.0  # the time that led up to those visits
    quiet: float = 0.0  # the time that led up to the others

    def observe(self, now: float, changed: bool) -> "History":
        """The history after one more visit. The first has nothing to compare with, and only starts the clock."""
        if self.visited is None:
            return History(now)
        gap = max(now - self.visited, 0.0)
        kept = _KEPT_A_VISIT * 0.5 ** (gap / _HALF_LIFE)
        changes, changing, quiet = self.changes * kept, self.changing * kept, self.quiet * kept
        if changed:
            return History(now, changes + 1, changing + gap, quiet)
        return History(now, changes, changing, quiet + gap)

    @property
    def rate(self) -> float | None:
        """Estimated changes a second, or None before the second visit.

        Changes over time would be too low, since one visit can hide many. This is the likeliest rate if the gaps
        that held a change were equally long. Half a change and half a quiet gap keep it above zero and finite.
        """
        gap = self.changing / (self.changes + 0.5)
        if gap < 1e-9:
            return (self.changes + 0.5) / self.quiet if self.quiet else None
        return log1p(self.changing / (self.quiet + gap / 2)) / gap
