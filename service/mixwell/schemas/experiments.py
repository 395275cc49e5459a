"""Which lift test to run next, from a stored fit."""

from typing import Annotated, Literal

from pydantic import Field

from mixwell.schemas.base import Estimate, Id, Name, Schema, Seed, Window
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import Summary

Method = Literal["controls", "forecast"]


class ExperimentRequest(Named):
    fit_id: Id
    channels: list[Name] | None = Field(None, min_length=1, max_length=100)
    """Those that may be tested. Every paid channel by default."""
    groups: list[str] | None = Field(None, min_length=1)
    """Those that may take part. By default, all that have a row in the last period."""
    method: Method | None = None
    """What the treated groups are compared with: other groups, or the fit's forecast. By default
    `controls` wherever two groups take part."""
    scales: list[Annotated[float, Field(ge=0, le=10)]] = Field(
        [0, 0.5, 2], min_length=1, max_length=6
    )
    """The factors on spend that may be tried. 0 is going dark."""
    min_periods: int = Field(1, ge=1)
    max_periods: int | None = Field(None, ge=1)
    """A quarter of a year by default, and never over a third of the data."""
    max_cost: float | None = Field(None, gt=0)
    """A limit on each test's `cost`, in units of the target, or of its value."""
    max_extra_spend: float | None = Field(None, ge=0)
    """A limit on what a test may add to the usual spend."""
    break_even: float | None = Field(None, gt=0, le=1e15)
    """What a unit of spend could bring elsewhere. By default the fit's, if it states one, and
    otherwise the marginal ROI of all channels together."""
    interval: float | None = Field(None, ge=0.5, le=0.99)
    """The fit's by default. A test finds an effect when an interval of this level excludes 0."""
    seed: Seed = 1
    """Draws the treated groups."""


class LiftEntry(Window):
    """An item of `model.lift_tests`. Its dates are those of the past periods whose spend the test
    repeats, so it suits the fit's own dataset and any longer one."""

    channel: str
    groups: list[str] | None
    scale: float
    lift: None = None
    """To be filled in."""
    standard_error: float


class Experiment(Schema):
    """Outcomes are in units of the target, or of its value, over the whole test."""

    channel: str
    scale: float
    """The factor on the treated groups' usual spend."""
    periods: int
    method: Method
    treated: list[str]
    """Empty for a single series."""
    controls: list[str]
    pre_periods: int | None
    """With controls, so many periods before the test are its reference."""
    control_weight: float | None
    """The size of the treated groups over that of the controls."""
    usual_spend: float
    """Of the treated groups, were there no test."""
    spend_change: float
    expected_lift: Estimate
    """What the higher spend adds over the lower, as the fit has it."""
    standard_error: float
    """Of the measured lift, if it is worked out as `analysis` says."""
    smallest_effect: float
    """The lift that would be found four times in five."""
    power: float
    """The chance of finding an effect of the right sign, given what the fit believes."""
    cost: float
    """The expected loss from running it, with spend counted at `break_even`."""
    value: float
    """The expected gain in a year, from setting budgets with its result in hand."""
    analysis: str
    lift_test: LiftEntry


class ExperimentSummary(Summary):
    kind: Literal["experiment"] = "experiment"
    request: ExperimentRequest
    warnings: list[Problem] = []
    target: str
    break_even: float
    """The return at which spend was counted."""
    tests: list[Experiment]
    """The best design for each channel, best first."""
