"""Links on their way into the frontier.

Pages of one site link to the same URLs, so a batch is merged first and each entry is then written once.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from operator import add

from msgspec import Struct

from crawler.frontier.entry import Target
from crawler.frontier.signals import SIGNALS, Signals, Updates

MERGES: dict[str, Callable[[float, float], float]] = {"add": add, "max": max, "min": min}


class Links(Struct):
    """Distinct targets, and what one page says of each."""

    targets: Sequence[Target] = ()
    updates: Updates = {}
    again: bool = False  # the page has paid before, so a sum may rise to its share but gains no second share


class Offer(Struct):
    """All that a batch says of one target: a signal's name, how to merge it, and a value."""

    target: Target
    updates: list[tuple[str, str, float]]

    def apply(self, signals: Signals) -> Signals:
        merged = dict(signals)
        for name, merge, value in self.updates:
            merged[name] = MERGES[merge](merged[name], value) if name in merged else value
        return merged


def merge(batch: Iterable[Links]) -> list[Offer]:
    """One offer for each target, in the order of first mention."""
    targets: dict[bytes, Target] = {}
    columns: defaultdict[tuple[str, str], dict[bytes, float]] = defaultdict(dict)
    for links in batch:
        keys = [target.key for target in links.targets]
        targets |= {target.key: target for target in links.targets if target.key not in targets}
        for name, values in links.updates.items():
            how: str = "max" if links.again and SIGNALS[name].merge == "add" else SIGNALS[name].merge
            column, combine = columns[name, how], MERGES[how]
            for key, value in zip(keys, repeat(values) if isinstance(values, int | float) else values, strict=False):
                column[key] = combine(column[key], value) if key in column else value
    offers = {key: Offer(target, []) for key, target in targets.items()}
    for (name, how), column in columns.items():
        for key, value in column.items():
            offers[key].updates.append((name, how, float(value)))
    return list(offers.values())
