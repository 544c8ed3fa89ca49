"""The `[search]` table. All of it applies when a query runs, so a change needs no new crawl."""

import re
from importlib import import_module
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, field_validator

from invindex.rankers import RANKERS, WEIGHTS


class SearchConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str = Field(default="Xenova/all-MiniLM-L6-v2", min_length=1)
    """The sentence model for the `firkin` command and the server: a name on the model hub, a folder, or `none`."""
    synonyms: list[Annotated[list[str], Field(min_length=2)]] = []
    """Sets of words or phrases that mean the same."""
    boosts: dict[str, Annotated[float, Field(ge=0.001, le=1000)]] = {}
    """What multiplies the score of a page whose URL holds this pattern. `*` stands for any characters."""
    weights: dict[str, Annotated[float, Field(ge=0, le=1000)]] = {}
    """Changes to the default ranker's weight for each signal."""
    rankers: dict[str, Any] = {}
    """Your own rankers by name: functions, or `"module:function"`."""

    @field_validator("weights")
    @classmethod
    def _known_signals(cls, weights: dict[str, float]) -> dict[str, float]:
        for name in weights.keys() - WEIGHTS.keys():
            raise ValueError(f"{name!r} is not a signal; choose from {', '.join(WEIGHTS)}")
        return weights

    @field_validator("rankers")
    @classmethod
    def _imported(cls, rankers: dict[str, Any]) -> dict[str, Any]:
        return {name: _import_ranker(name, ranker) for name, ranker in rankers.items()}

    def ranker_names(self) -> list[str]:
        return list(RANKERS | self.rankers)

    def boost(self, url: str) -> float:
        factor = 1.0
        for pattern, boost in self.boosts.items():
            if re.search(".*".join(map(re.escape, pattern.strip("*").split("*"))), url):
                factor *= boost
        return min(max(factor, 1e-6), 1e6)


def _import_ranker(name: str, ranker: Any) -> Any:
    if isinstance(ranker, str):
        module, _, function = ranker.partition(":")
        try:
            ranker = getattr(import_module(module), function)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f'the ranker {name!r} must be an importable "module:function" ({error})') from error
    if not callable(ranker):
        raise ValueError(f"the ranker {name!r} is not a function")
    return ranker
