"""What drove the target, from a stored fit."""

from typing import Literal

from pydantic import Field

from mixwell.schemas.base import Estimate, Id, Schema, Time, Window
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import PartResult, Summary, Total


class BreakdownRequest(Named):
    fit_id: Id
    by: Literal["period", "month", "quarter", "year"] | None = None
    """A row counts where its date falls. By default the window is taken whole."""
    fiscal_year_start: int = Field(1, ge=1, le=12)
    """The month in which years begin. A fiscal year is named after the year in which it ends."""
    window: Window | None = None
    """The periods that are broken down. The fit's window by default."""
    against: Window | None = None
    """Other periods, such as the year before, from which the change is explained."""
    groups: list[str] | None = Field(None, min_length=1)
    """The groups that are counted. All of them by default."""
    interval: float | None = Field(None, ge=0.5, le=0.99)
    """The fit's by default."""


class DueTo(PartResult):
    """How much a part changed. A channel's change is split in two."""

    from_spend: Estimate | None = None
    """The change in its spend (or exposure, if organic), at the return of both windows together."""
    from_return: Estimate | None = None
    """The rest: the change in what a unit brought."""


class Against(Schema):
    start: Time
    end: Time
    actual: float
    """The target, or its value, in the periods that the window is compared with."""
    due_to: list[DueTo]
    """They add up to the window's `actual` less this one."""


class BreakdownSummary(Summary):
    kind: Literal["breakdown"] = "breakdown"
    request: BreakdownRequest
    warnings: list[Problem] = []
    target: str
    start: Time
    end: Time
    """The first and last periods that are counted."""
    actual: float
    """The target, or its value, within the window."""
    parts: list[PartResult]
    """They add up to `actual`."""
    total: Total | None
    """Null for a fit with no paid channel."""
    categories: dict[str, Total] = {}
    against: Against | None = None
