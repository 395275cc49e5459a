"""The best use of a budget, or of a number of visits."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from mixwell.schemas.base import Estimate, Name, Schema, Time, Window
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import Summary
from mixwell.schemas.scenarios import Amount, Factor, Question

Aim = Literal["budget", "target", "marginal_roi", "visits"]
Visits = Annotated[int, Field(ge=0, le=10**9)]


class Bounds(Schema):
    """On a channel's spend within the window. Where both kinds are given, both hold."""

    min: Amount | None = None
    max: Amount | None = None
    min_scale: Factor | None = None
    """As a multiple of its current spend."""
    max_scale: Factor | None = None


class Capacity(Schema):
    """How many whole visits of one kind can be made."""

    total: Visits | None = None
    """By default, as many as in the current plan."""
    per_period: Visits | None = None
    """Over all groups."""
    per_group: Visits | None = None
    """Over the window. By default, the most that any group has had in as many periods."""


class AllocationRequest(Question):
    window: Window | None = None
    """The periods whose spend may move. By default the whole plan. With no plan either, channels
    are scaled in every period and counted in the fit's window, as its contributions are."""
    budget: Amount | None = None
    """Split this to get the most. By default, the current spend."""
    target: float | None = Field(None, ge=-1e18, le=1e18)
    """Instead, find the least spend whose expected total within the window reaches this."""
    marginal_roi: Amount | None = None
    """Instead, spend on each channel for as long as one more unit returns at least this."""
    visits: dict[Name, Capacity] | None = Field(None, min_length=1)
    """Instead, place whole visits of these channels in groups and periods."""
    bounds: dict[Name, Bounds] = {}
    default_bounds: Bounds | None = None
    """For the channels that `bounds` does not name. An end that nobody states stays near the
    observed spend."""
    count_after_end: bool | None = None
    """Also value what carries over past the window. By default, true with a plan or a
    `window.start`."""
    allow_failed_fit: bool = False
    """Go ahead although the fit's health verdict is `fail`."""

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if len(self._aims) > 1:
            raise ValueError(f"Give only one of `{'` and `'.join(self._aims)}`.")
        if self.visits and (self.bounds or self.default_bounds):
            raise ValueError("Visits are limited by their capacities, and take no `bounds`.")
        return self

    @property
    def aim(self) -> Aim:
        return self._aims[0] if self._aims else "budget"

    @property
    def _aims(self) -> list[Aim]:
        return [aim for aim in get_args(Aim) if getattr(self, aim) is not None]


class AllocatedChannel(Schema):
    channel: str
    current: float
    """Spend within the window, or visits."""
    optimal: float
    scale: float | None
    """`optimal` over `current`. Null where `current` is zero."""
    min: float
    max: float
    at_bound: Literal["min", "max", "fixed"] | None
    marginal_roi: Estimate | None
    """The return on the tenth of spend around `optimal`. Null at zero, and for visits."""
    extrapolated: bool
    """Whether a group's mean active period would exceed its largest in the fit."""


class AllocationSummary(Summary):
    kind: Literal["allocation"] = "allocation"
    request: AllocationRequest
    warnings: list[Problem] = []
    aim: Aim
    target: str
    start: Time
    end: Time
    """The first and last periods that are counted."""
    current_spend: float
    optimal_spend: float
    channels: list[AllocatedChannel]
    current_total: Estimate
    """The expected target, or its value, within the window."""
    optimal_total: Estimate
    gain: Estimate
    """Their difference, which is the `difference` of this plan's scenario."""
    gain_after_end: Estimate
    """The further gain that carries over past the window."""
    probability_better: float
    """That the plan brings more than the current one, `gain_after_end` included if it counts."""
