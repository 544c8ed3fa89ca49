"""The geometry of the chart of pages over time. It is drawn in a square of 100, which the page stretches."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

DAY = 24 * 3600


@dataclass(frozen=True)
class Chart:
    line: str  # an SVG path
    levels: list[int]  # of the grid's three lines, from the top
    times: list[str]  # at the left, in the middle and at the right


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


def _round_up(number: float) -> int:
    """To a figure that reads well on an axis."""
    unit: int = 10 ** (len(str(int(number))) - 1)
    return next(step * unit for step in (1, 2, 3, 4, 5, 6, 8, 10) if step * unit >= number)
