"""What every request and result is made of."""

from datetime import date
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, StrictInt, model_validator

# Fourth powers must stay finite, and trees are grown in single precision.
LARGEST_NUMBER = 1e30

Name = Annotated[str, Field(min_length=1, max_length=200)]
Id = Annotated[str, Field(min_length=1, max_length=64)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Time = StrictInt | date


class Schema(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


class Estimate(Schema):
    """A mean, and the ends of its interval."""

    mean: float
    lower: float
    upper: float

    def holds(self, value: float) -> bool:
        return self.lower <= value <= self.upper


class Window(Schema):
    """A span of the time column, both ends included. An end that is left out is open."""

    start: Time | None = None
    end: Time | None = None

    @model_validator(mode="after")
    def _is_in_order(self) -> Self:
        if self.start is None or self.end is None:
            return self
        if type(self.start) is not type(self.end):
            raise ValueError("`start` and `end` must both be dates or both be whole numbers.")
        if self.start > self.end:  # type: ignore[operator]
            raise ValueError("`start` must not come after `end`.")
        return self


def settled[Value](value: Value | None) -> Value:
    """A setting of a resolved request, where every default has been filled in."""
    if value is None:
        raise ValueError("This setting has not been resolved.")
    return value
