"""Settings that both model families have."""

from typing import Literal

from pydantic import Field

from mixwell.schemas.base import Schema


class ModelSettings(Schema):
    preset: Literal["published"] | None = None
    """`published` gives the family exactly as its article has it."""
    max_lag: int | None = Field(None, ge=1, le=400)
    """The number of lag weights, counting from lag 0."""
    history: Literal["zero", "steady"] | None = None
    """Exposure before a group's first row: none, or the mean of its first `max_lag` periods."""
    trend: bool | None = None
    """A baseline that drifts and can bend."""
    seasons: int | None = Field(None, ge=0, le=26)
    """Pairs of yearly Fourier terms. Daily data also gets the days of the week."""
    holidays: str | None = Field(None, pattern="^[A-Za-z]{2,3}$")
    """A country code, such as `DE`, whose public holidays join the baseline."""
