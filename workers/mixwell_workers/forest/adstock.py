"""Geometric adstock, and the smooth stage's diminishing returns."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixwell.data.panel import Floats, Ints, Mask, Panel
from mixwell_workers.features.lags import Timeline, lag_weights
from mixwell_workers.forest.frame import Frame


def adstock_weights(retention: Floats, max_lag: int) -> Floats:
    """[lag, rate] They add up to 1, so that steady exposure has the same stock at any rate."""
    weights = lag_weights(retention, None, max_lag)
    return weights / weights.sum(axis=0)  # type: ignore[no-any-return]


def saturated(stock: Floats, bend: Floats) -> Floats:
    """0 with no stock and 1 at the typical stock. A larger `bend` is closer to a straight line."""
    return np.log1p(stock / bend) / np.log1p(1 / bend)


@dataclass(frozen=True)
class Adstock:
    """The stocks of a fixed set of rows, for one rate per channel at a time."""

    series: Floats
    """[channel, slot]"""
    slot: Ints
    unit: Floats
    max_lag: int

    @classmethod
    def of(cls, panel: Panel, frame: Frame, rows: Mask) -> Self:
        timeline = Timeline.of(panel, frame.max_lag)
        series = np.ascontiguousarray(timeline.values.T)
        return cls(series, timeline.slot[rows], frame.exposure_unit(panel)[rows], frame.max_lag)

    def at(self, retention: Floats) -> Floats:
        """[row, channel] In units of typical exposure."""
        stock = np.empty_like(self.unit)
        for channel, weights in enumerate(adstock_weights(retention, self.max_lag).T):
            stock[:, channel] = np.convolve(self.series[channel], weights)[self.slot]
        return stock / self.unit
