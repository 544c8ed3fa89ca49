"""The geometry of the status page's charts. Each is drawn in a square of 100, which the page stretches."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime

from api.queries.report import Day

DAY = 24 * 3600


@dataclass(frozen=True)
class Chart:
    line: str  # an SVG path
    levels: list[int]  # of the grid's three lines, from the top
    times: list[str]  # at the left, in the middle and at the right


@dataclass(frozen=True)
class Bars:
    searches: str  # SVG paths
    no_results: str
    levels: list[int]
    times: list[str]


def chart(growth: Sequence[tuple[float, int]]) -> Chart | None:
    """The count holds until it is next recorded, so the line goes in steps."""
    if not growth:
        return None
    first, span = growth[0][0], max(growth[-1][0] - growth[0][0], 2)
    top = 2 * _round_up(max(pages for _, pages in growth) / 2)
    steps = [f"H{95 * (time - first) / span:.2f}V{100 - 100 * pages / top:.2f}" for time, pages in growth]
    layout = "%H:%M:%S UTC" if span < 600 else "%d %b, %H:%M UTC" if span < 7 * DAY else "%d %b %Y"
    times = [datetime.fromtimestamp(first + span * at / 95, UTC).strftime(layout) for at in (0, 50, 100)]
    return Chart(f"M0 100{''.join(steps)}H100", [top, top // 2, 0], times)


def bars(days: Sequence[Day]) -> Bars | None:
    """A bar for each day, and room for a week at least."""
    if not days:
        return None
    top, slots = 2 * _round_up(max(day.searches for day in days) / 2), max(len(days), 7)

    def path(counts: list[int]) -> str:
        lefts = (100 * (slot + 0.1) / slots for slot in range(slots - len(days), slots))
        heights = (100 * count / top for count in counts)
        return "".join(f"M{x:.2f} 100v-{y:.2f}h{80 / slots:.2f}V100Z" for x, y in zip(lefts, heights, strict=True))

    today = date.fromisoformat(days[-1].day).toordinal()
    times = [date.fromordinal(today - ago).strftime("%d %b") for ago in (slots - 1, slots // 2, 0)]
    searches, no_results = path([day.searches for day in days]), path([day.no_results for day in days])
    return Bars(searches, no_results, [top, top // 2, 0], times)


def _round_up(number: float) -> int:
    """To a figure that reads well on an axis."""
    unit: int = 10 ** (len(str(int(number))) - 1)
    return next(step * unit for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * unit >= number)
