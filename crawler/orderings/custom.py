"""The ordering that a spider's own `score_link` makes."""

import inspect
from collections.abc import Callable, Sequence
from math import isfinite

from crawler.frontier.signals import Signals, Updates
from crawler.orderings.ordering import Ordering, best_mention
from invindex import InputError
from pipelines.items.page import Link, Page

ScoreLink = Callable[[Link, Page], float]

_SEED = 1e9  # the spider's scale is unknown, and seeds go first


class Custom(Ordering):
    """A URL keeps the highest score that any link to it was given."""

    def __init__(self, score_link: ScoreLink) -> None:
        self._score_link = score_link
        try:
            self.basis = inspect.getsource(score_link)  # editing the method re-ranks the queue
        except (OSError, TypeError):
            self.basis = getattr(score_link, "__qualname__", type(score_link).__qualname__)

    def seed(self, url: str) -> Signals:
        return {"custom": _SEED}

    def updates(self, parent: Signals, page: Page, links: Sequence[Link]) -> Updates:
        return {"custom": best_mention(page, links, lambda link: self._score(link, page))}

    def _score(self, link: Link, page: Page) -> float:
        score = self._score_link(link, page)
        if not hasattr(score, "__float__") or not isfinite(score):
            raise InputError(f"score_link must return a finite number, not {score!r} (for {link.url})")
        return float(score)
