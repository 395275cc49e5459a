"""Adstock: exposure, carried over."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.features.lags import Timeline, lag_weights
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.shapes import Shapes


def adstock_weights(retention: Floats, delay: Floats, max_lag: int) -> Floats:
    """[lag, rate] They add up to 1, so that steady exposure has the same stock at any rate.

    Where the delay is NaN they are geometric.
    """
    weights = lag_weights(retention, None, max_lag)
    if (late := ~np.isnan(delay)).any():
        weights[:, late] = lag_weights(np.maximum(retention[late], 1e-6), delay[late], max_lag)
    return weights / weights.sum(axis=0)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Adstock:
    """The stocks of a fixed set of rows, for one shape per channel at a time."""

    series: Floats
    """[channel, slot]"""
    slot: Ints
    unit: Floats
    max_lag: int

    @classmethod
    def of(cls, panel: Panel, frame: Frame, rows: Mask) -> Self:
        timeline = Timeline.of(panel, frame.max_lag)
        series = np.ascontiguousarray(timeline.values.T)
        # Stocks take this layout, in which NumPy is several times faster on a few long columns.
        unit = np.asfortranarray(frame.exposure_unit(panel)[rows])
        return cls(series, timeline.slot[rows], unit, frame.max_lag)

    def at(self, shapes: Shapes) -> Floats:
        """[row, channel] In units of typical exposure."""
        stock = np.empty_like(self.unit)
        by_channel = adstock_weights(shapes.retention, shapes.delay, self.max_lag).T
        for channel, weights in enumerate(by_channel):
            stock[:, channel] = np.convolve(self.series[channel], weights)[self.slot]
        return stock / self.unit
