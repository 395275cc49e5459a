"""The best use of a budget, or of a number of visits."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, model_validator

from mixwell.schemas.base import Estimate, Name, Schema, Window
from mixwell.schemas.scenarios import Amount, Answer, Factor, Groups, Question

Aim = Literal["budget", "target", "marginal_roi", "target_roi", "visits"]
Visits = Annotated[int, Field(ge=0, le=10**9)]
_BOUNDS = ("bounds", "default_bounds", "category_bounds", "group_bounds")
_FOR_MONEY = (*_BOUNDS, "flighting", "best_frequency", "caution", "cost_scale")


class Bounds(Schema):
    """On spend within the window. Where both kinds are given, both hold."""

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


class Span(Window):
    """Some of a plan's spend. What is left out means all."""

    channel: Name | None = None
    groups: Groups | None = None


class PeriodLimit(Span):
    """On what the span's channels and groups get together, in each of its periods."""

    min: Amount | None = None
    max: Amount | None = None


class Commitment(Span):
    spend: Amount | None = None
    """At least this is spent within the span. By default, all that the current plan has there
    stays where it is."""


class Flighting(Schema):
    across: Literal["periods", "groups", "both"] = "both"
    """What a channel's spend may move between."""
    limits: list[PeriodLimit] = Field([], max_length=200)
    blackouts: list[Span] = Field([], max_length=200)
    """Nothing is spent in these."""
    committed: list[Commitment] = Field([], max_length=200)

    @model_validator(mode="after")
    def _has_periods_to_limit(self) -> Self:
        if self.across == "groups" and (self.limits or self.blackouts or self.committed):
            raise ValueError("With `across` set to `groups`, limit spend with `group_bounds`.")
        return self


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
    target_roi: Amount | None = None
    """Instead, get the most for which the total ROI of the window's spend is at least this."""
    visits: dict[Name, Capacity] | None = Field(None, min_length=1)
    """Instead, place whole visits of these channels in groups and periods."""
    bounds: dict[Name, Bounds] = {}
    default_bounds: Bounds | None = None
    """For the channels that `bounds` does not name. An end that nobody states stays near the
    observed spend."""
    category_bounds: dict[Name, Bounds] = {}
    """On the channels of a `category` together."""
    group_bounds: dict[Name, Bounds] = {}
    """On all of a group's spend. With these, money also moves between groups."""
    flighting: bool | Flighting = False
    """Also choose when to spend and, on a panel, where."""
    best_frequency: bool = False
    """Also buy each reach channel at the fit's `best_frequency`. Impressions cost the same."""
    caution: float = Field(0, ge=0, le=1)
    """0 seeks the highest expected gain, and 1 the highest lower end of its interval."""
    count_after_end: bool | None = None
    """Also value what carries over past the window. By default, true with a plan, a
    `window.start` or `flighting`."""
    allow_failed_fit: bool = False
    """Go ahead although the fit's health verdict is `fail`."""

    @model_validator(mode="after")
    def _has_one_aim(self) -> Self:
        if len(self._aims) > 1:
            raise ValueError(f"Give only one of `{'` and `'.join(self._aims)}`.")
        if self.visits and (given := [name for name in _FOR_MONEY if getattr(self, name)]):
            raise ValueError(f"Visits are limited by their capacities, and take no `{given[0]}`.")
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
    current_frequency: float | None = None
    """For a reach channel: impressions over reach, within the window."""
    optimal_frequency: float | None = None
    extrapolated: bool
    """Whether a group's mean active period would exceed its largest in the fit."""


class AllocatedCategory(Schema):
    category: str
    current: float
    optimal: float


class AllocationSummary(Answer):
    kind: Literal["allocation"] = "allocation"
    request: AllocationRequest
    aim: Aim
    current_spend: float
    optimal_spend: float
    channels: list[AllocatedChannel]
    categories: list[AllocatedCategory] = []
    current_roi: Estimate | None = None
    """Of all the window's spend, with what it carries past the end if that counts."""
    optimal_roi: Estimate | None = None
    current_total: Estimate
    """The expected target, or its value, within the window."""
    optimal_total: Estimate
    gain: Estimate
    """Their difference, which is the `difference` of this plan's scenario."""
    gain_from_budget: Estimate | None = None
    """What the current mix would gain, were it only scaled to `optimal_spend`."""
    gain_from_mix: Estimate | None = None
    """The rest of `gain`, from a better split, calendar or frequency. Both are null in
    results of the first release."""
    gain_after_end: Estimate
    """The further gain that carries over past the window."""
    probability_better: float
    """That the plan brings more than the current one, `gain_after_end` included if it counts."""
