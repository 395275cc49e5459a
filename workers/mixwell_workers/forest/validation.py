"""A model's error on the final periods, beside simpler forecasts of them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from mixwell.data.panel import Floats, Mask, Panel
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.forest import ForestModel
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import without_targets
from mixwell_workers.forest.adstock import Adstock
from mixwell_workers.forest.candidates import Space
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.method import rmse
from mixwell_workers.forest.model import ForestFitted
from mixwell_workers.forest.smooth import SmoothStage

PERIODS_IN_SEASON = {"day": 364, "week": 52, "month": 12, "quarter": 4}


@dataclass(frozen=True)
class Holdout:
    fitted: FittedRows
    rivals: dict[str, Floats]
    """[row] The forecasts `seasonal_naive`, `no_channel` and, where there is one, `smooth`."""

    @classmethod
    def of(
        cls,
        model: ForestFitted,
        panel: Panel,
        held: Mask,
        request: FitRequest,
        settings: ForestModel,
    ) -> Self:
        """The model has not seen the targets of the `held` rows."""
        training = without_targets(panel, held)
        none = np.empty((len(panel), 0))
        bare = replace(
            training, channels=(), exposure=none, spend=none, history=panel.history[:, :0]
        )
        rivals = {
            "seasonal_naive": seasonal_naive(training, held),
            "no_channel": _smooth_alone(bare, held, settings, Space.of([], settings), np.empty(0)),
        }
        if not settings.preset:
            space = Space.of(request.columns.all_channels, settings)
            rivals["smooth"] = _smooth_alone(
                training, held, settings, space, model.forest_shapes.retention[:, 0]
            )
        return cls(FittedRows.of(model, panel, held, request.interval, request.seed), rivals)

    def metrics(self) -> dict[str, float | None]:
        own = {f"holdout_{name}": value for name, value in self.fitted.errors().items()}
        return own | {f"holdout_{name}_rmse": self.error(name) for name in self.rivals}

    def error(self, rival: str | None = None) -> float:
        return rmse(self.fitted.panel.target, self.rivals[rival] if rival else self.fitted.mean)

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


def _smooth_alone(
    training: Panel, held: Mask, settings: ForestModel, space: Space, retention: Floats
) -> Floats:
    """[held row] The forecast of a smooth stage that is fitted with no trees."""
    frame, test = Frame.of(training, settings), training.take(held)
    fit = SmoothStage.of(training, frame, space.shapes).retuned(retention).refined(retention)
    # A group that starts in the holdout, whose index is -1, gets the others' mean.
    fit = replace(fit, intercept=np.append(fit.intercept, fit.intercept.mean()))
    stock = Adstock.of(training, frame, held).at(fit)
    forecast = frame.scale(test) * fit.predict(frame.known_group(test), frame.columns(test), stock)
    return np.maximum(forecast, 0) if frame.counts else forecast
