"""The `[crawl.ordering]` table."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

Share = Annotated[float, Field(ge=0, le=1)]


class OrderOptions(BaseModel):
    """The settings of the orderings that have any."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    favoured_domains: tuple[str, ...] = ()  # "edu" or "example.org"; subdomains count too
    favoured_words: tuple[str, ...] = ()  # anywhere in a URL's path or query
    fish_depth: NonNegativeInt = 3  # irrelevant pages in a row whose links are still followed
    fish_width: PositiveInt = 10  # links of an irrelevant page that are favoured
    fish_bonus: float = Field(default=1.5, ge=1, allow_inf_nan=False)  # a relevant page has this many times the width
    shark_decay: Share = 0.5  # of a page's score, what its links inherit
    shark_inheritance: Share = 0.5  # of a link's score, what is inherited; the rest comes from its words
    shark_anchor: Share = 0.8  # of its words' score, what comes from the anchor text; the rest from the text around
