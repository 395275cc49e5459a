"""Judging a model on periods that it has not seen, beside simpler forecasts of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Mask, Panel
from mixwell_workers.analysis.fitted import FittedRows, rmse

PERIODS_IN_SEASON = {"day": 364, "week": 52, "month": 12, "quarter": 4}
# A holdout is short, so a small loss to a simpler forecast may be chance.
TOLERATED_LOSS = 1.1
MISSING = "Look for a missing control, or a change in those periods."


def final_periods(panel: Panel, periods: int) -> Mask:
    """[row] The last so many periods in which any target was observed."""
    return panel.period >= np.unique(panel.period[panel.observed])[-periods]


def without_targets(panel: Panel, hidden: Mask) -> Panel:
    return replace(panel, target=np.where(hidden, np.nan, panel.target))


@dataclass(frozen=True)
class Holdout:
    fitted: FittedRows
    rivals: dict[str, Floats]
    """[row] Simpler forecasts, by name. One is `seasonal_naive`."""

    @classmethod
    def of(cls, fitted: FittedRows, training: Panel, held: Mask, **rivals: Floats) -> Self:
        return cls(fitted, {"seasonal_naive": seasonal_naive(training, held), **rivals})

    def metrics(self) -> dict[str, float | None]:
        own = {f"holdout_{name}": value for name, value in self.fitted.errors().items()}
        return own | {f"holdout_{name}_rmse": self.error(name) for name in self.rivals}

    def error(self, rival: str | None = None) -> float:
        forecast = self.rivals[rival] if rival else self.fitted.mean
        return rmse(self.fitted.panel.target, forecast)

    def table(self) -> pl.DataFrame:
        return self.fitted.fitted_table().with_columns(**self.rivals)


def seasonal_naive(training: Panel, held: Mask) -> Floats:
    """[held row] The group's target a year before.

    Failing that, on the same day of its last week; then its last target; then the mean of all.
    """
    seen = training.take(training.observed)
    group = np.searchsorted(training.group_names, seen.group_names)[seen.group]
    span = int(training.period.max()) + 1
    keys = group * span + seen.period
    own, period = training.group[held], training.period[held]
    latest = np.maximum(np.searchsorted(keys, own * span + period) - 1, 0)
    forecast = np.where(group[latest] == own, seen.target[latest], seen.target.mean())
    lags = [-(-(period - seen.period[latest]) // 7) * 7] if training.frequency == "day" else []
    if training.frequency in PERIODS_IN_SEASON:
        lags.append(np.full_like(period, PERIODS_IN_SEASON[training.frequency]))
    for lag in lags:
        wanted = own * span + period - lag
        place = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        forecast = np.where((keys[place] == wanted) & (lag <= period), seen.target[place], forecast)
    return forecast
