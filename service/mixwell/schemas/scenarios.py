"""What-ifs and forecasts from a stored fit."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from mixwell.schemas.base import Estimate, Id, Name, Schema, Seed, Time, Window
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import Check, Summary

Factor = Annotated[float, Field(ge=0, le=1_000)]
Amount = Annotated[float, Field(ge=0, le=1e15)]
Groups = Annotated[list[str], Field(min_length=1)]
Number = Annotated[float, Field(ge=-1e18, le=1e18)]
Basis = Literal[
    "plan",
    "cost",
    "last_year",
    "last_year_shifted",
    "last_week",
    "recent_level",
    "usual_level",
    "held",
    "course",
]


class Question(Named):
    """What is asked of a fit: about which rows, and how surely."""

    fit_id: Id
    dataset_id: Id | None = None
    """A plan: future rows with the fit's columns, and no need for a target. It may bring new
    groups. Without it or `horizon`, the question is about the fit's own rows."""
    horizon: int | None = Field(None, ge=1, le=2_000)
    """Build a plan of so many periods from the fit's own past. A `dataset_id` then needs only
    the rows and columns that are to differ."""
    cost_scale: dict[Name, Annotated[float, Field(ge=0.001, le=1_000)]] = {}
    """Multiplies a channel's cost per exposure in the plan. At 1.25, spend buys a fifth less."""
    window: Window | None = None
    """The periods that are counted. By default the whole plan, or else the fit's window."""
    groups: Groups | None = None
    """The groups that are changed and counted. All of them by default."""
    interval: float | None = Field(None, ge=0.5, le=0.99)
    """The fit's by default."""


class Change(Window):
    """Changes one channel or control between two dates. With no `start` and no plan, that includes
    the exposure that is assumed to have come before the data."""

    channel: Name | None = None
    control: Name | None = None
    scale: Factor | None = None
    frequency: float | None = Field(None, ge=1, le=1e6)
    """For a reach channel: buy its impressions at this frequency. Its reach follows."""
    add: Number | None = None
    """For a control, in its own units."""
    value: Number | str | None = None
    """For a control: set it to this number or category."""
    groups: Groups | None = None

    @model_validator(mode="after")
    def _is_one_change(self) -> Self:
        if (self.channel is None) == (self.control is None):
            raise ValueError("Give either a `channel` or a `control`.")
        if self.channel and self.scale is None and self.frequency is None:
            raise ValueError("A channel is changed by `scale`, or by `frequency` if it has one.")
        if self.control and self.frequency:
            raise ValueError("Only a `channel` has a `frequency`.")
        if [self.scale, self.frequency, self.add, self.value].count(None) != 3:
            raise ValueError("Give one of `scale`, `frequency`, `add` and `value`.")
        return self


class Goal(Schema):
    """A number of events to reach, such as a trial's enrolment."""

    events: float = Field(gt=0, le=1e15)
    by: Time | None = None
    """The plan's last period by default."""
    so_far: Amount | None = None
    """Events that already count. By default, all that the fit's data holds."""


class ScenarioRequest(Question):
    scale: dict[Name, Factor] = {}
    """Multiplies channels, or controls, in every period or, with a plan, in all of the plan's."""
    changes: list[Change] = Field([], max_length=1_000)
    """For some dates or groups only. Changes that overlap multiply."""
    allocation_id: Id | None = None
    """Start from the plan that this allocation found. It brings its own `dataset_id`, `horizon`
    and `cost_scale`, and the default `window` and `groups`."""
    goal: Goal | None = None
    seed: Seed | None = None
    """For the noise in predictions. The fit's by default."""

    @model_validator(mode="after")
    def _has_one_plan(self) -> Self:
        if self.allocation_id and (self.dataset_id or self.horizon or self.cost_scale):
            raise ValueError(
                "An allocation brings its own plan, so leave out `dataset_id`, `horizon` and "
                "`cost_scale`."
            )
        return self


class Assumption(Schema):
    """How one column of a `horizon` was filled in."""

    column: str
    basis: Basis
    message: str


class Answer(Summary):
    """What scenarios and allocations both say."""

    warnings: list[Problem] = []
    causal_doubts: list[Check] = []
    """The fit's checks which suggest that the target moves the channels. If there are any, a
    change of plan may not bring what is predicted."""
    assumptions: list[Assumption] = []
    """With `horizon`. The table `future` has the values."""
    target: str
    start: Time
    end: Time
    """The first and last periods that are counted."""


class ScenarioChannel(Schema):
    channel: str
    base_spend: float | None
    """Within the window. Null for an organic channel."""
    spend: float | None
    frequency: float | None = None
    """For a reach channel: impressions over reach, within the window."""
    extrapolated: bool
    """Whether its mean active period exceeds the largest that the fit saw."""


class AfterEnd(Schema):
    """What carries over into the periods after the window."""

    periods: int
    effect: Estimate
    """What the scenario's exposure within the window adds to them."""
    difference: Estimate
    """From the base plan."""


class LikelyTime(Schema):
    """Each is null if it lies beyond the plan."""

    median: Time | None
    lower: Time | None
    upper: Time | None


class GoalResult(Schema):
    events: float
    by: Time
    so_far: float
    probability: float
    """Of having reached `events` once the period `by` is over."""
    events_by: Estimate
    """The count by then, `so_far` included."""
    likely_time: LikelyTime
    """The period in which the goal is reached."""


class ScenarioSummary(Answer):
    kind: Literal["scenario"] = "scenario"
    request: ScenarioRequest
    total: Estimate
    """The target, or its value, within the window. The interval includes noise, and the doubt
    in a horizon's assumptions, so it is the one to hold against what happens."""
    expected_total: Estimate
    """The same mean, with the interval of the mean alone."""
    base_total: Estimate
    """`expected_total` with nothing changed."""
    difference: Estimate
    probability_positive: float
    """That the difference is above zero."""
    after_end: AfterEnd
    channels: list[ScenarioChannel]
    new_groups: list[str] = []
    """Those in the plan that the fit has not seen."""
    goal: GoalResult | None = None
