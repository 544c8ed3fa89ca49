"""The `[search]` table. All of it applies when a query runs, so a change needs no new crawl."""

import re
from typing import Annotated, Any
from urllib.parse import unquote

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator

from invindex.loading import load_plugin
from invindex.rankers import RANKERS, WEIGHTS


class SearchConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    model: str = Field(default="Xenova/all-MiniLM-L6-v2", min_length=1)
    """The sentence model for the `firkin` command and the server: a name on the model hub, a folder, or `none`."""
    synonyms: list[Annotated[list[str], Field(min_length=2)]] = []
    """Sets of words or phrases that mean the same."""
    boosts: dict[str, Annotated[float, Field(ge=0.001, le=1000)]] = {}
    """What multiplies the score of a page whose URL holds this pattern. `*` stands for any characters."""
    pins: dict[str, Annotated[str, Field(min_length=1)]] = {}
    """For a query, the URL of the page that comes first."""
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
    def _imported(cls, rankers: dict[str, Any], info: ValidationInfo) -> dict[str, Any]:
        """The context is the folder of the settings' file, if they came from one."""
        found = {
            name: load_plugin(each, info.context) if isinstance(each, str) else each for name, each in rankers.items()
        }
        for name, ranker in found.items():
            if not callable(ranker):
                raise ValueError(f'the ranker {name!r} must be a function, or "module:function"')
        return found

    def ranker_names(self) -> list[str]:
        return list(RANKERS | self.rankers)

    def boost(self, *urls: str) -> float:
        """Of the page whose URL has these spellings. A character matches its escape."""
        factor, spellings = 1.0, set(map(unquote, urls))
        for pattern, boost in self.boosts.items():
            expression = ".*".join(re.escape(unquote(part)) for part in pattern.strip("*").split("*"))
            if any(re.search(expression, spelling) for spelling in spellings):
                factor *= boost
        return min(max(factor, 1e-6), 1e6)
