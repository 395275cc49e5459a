"""Several fits side by side."""

from typing import Any, Literal

from pydantic import Field, field_validator

from mixwell.schemas.base import Estimate, Id, Schema, Time, Window
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import Summary, Verdict


class ComparisonRequest(Named):
    fit_ids: list[Id] = Field(min_length=2, max_length=10)
    folds: int = Field(3, ge=0, le=20)
    """Each fit is fitted again this many times, up to ever later origins, and judged on the
    periods that follow. With 0 nothing is refitted."""
    test_size: int | None = Field(None, ge=1)
    """Periods in each fold's test. By default, those that hold about a tenth of the rows."""
    window: Window | None = None
    """For shares and ROI. The first fit's by default."""
    interval: float | None = Field(None, ge=0.5, le=0.99)
    """The first fit's by default."""

    @field_validator("fit_ids")
    @classmethod
    def _are_different(cls, fit_ids: list[str]) -> list[str]:
        if len(set(fit_ids)) < len(fit_ids):
            raise ValueError("List each fit once.")
        return fit_ids


class FoldRequest(Named):
    """What a comparison asks of each of its children."""

    fit_id: Id
    test: Window
    interval: float


class FoldSummary(Summary):
    kind: Literal["fold"] = "fold"
    request: FoldRequest
    metrics: dict[str, float | None]


class Fold(Schema):
    """Tested from `start` to `end`, having learned from all that came before."""

    start: Time
    end: Time
    rows: int


class ComparedFit(Schema):
    fit_id: str
    label: str
    """Its name or else its family, with a number if several fits share that."""
    family: str
    health: Verdict
    rssd: float | None
    metrics: dict[str, float | None]
    """`rmse`, `nrmse`, `mape`, `r2` and `coverage` over all folds. Empty with no folds."""
    rmse_above_best: Estimate | None
    """An interval that holds zero means that the folds cannot tell it from the best fit."""


class Naive(Schema):
    """The forecast that repeats each group's target of a year before, or else its last one."""

    metrics: dict[str, float | None]
    rmse_above_best: Estimate
    """Below zero if it beats every fit."""


class Difference(Schema):
    setting: str
    """Such as `model.max_lag`, or `channel.tv.kernel`."""
    values: list[Any]
    """In the order of `fit_ids`."""


class ChannelView(Schema):
    """One fit's view of one channel."""

    fit_id: str
    label: str
    channel: str | None = None
    """The column that this fit models."""
    contribution: Estimate
    roi: Estimate | None
    marginal_roi: Estimate | None
    spend_share: float | None
    effect_share: Estimate | None
    shap_share: float | None
    side: Literal["above", "below"] | None
    """Where the mean effect share lies against the spend share."""
    side_is_clear: bool
    """Whether its whole interval lies there."""


class ComparedChannel(Schema):
    channel: str
    """As the first fit that has it names it. Channels match by name, or else by spend column."""
    fits: list[ChannelView]
    """Only the fits that have this channel."""
    agree_on_side: bool | None
    """Null unless two or more fits give it a side."""


class Disagreement(Schema):
    """Two intervals that do not overlap."""

    channel: str
    measure: Literal["contribution", "roi", "effect_share"]
    higher: str
    """A fit's id."""
    lower: str
    message: str


class ComparisonSummary(Summary):
    kind: Literal["comparison"] = "comparison"
    request: ComparisonRequest
    warnings: list[Problem] = []
    fits: list[ComparedFit]
    channels: list[ComparedChannel]
    disagreements: list[Disagreement]
    folds: list[Fold]
    best_fit_id: str | None
    """The one with the lowest RMSE over the folds."""
    seasonal_naive: Naive | None = None
    differences: list[Difference] = []
