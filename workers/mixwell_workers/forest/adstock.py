"""Adstock: exposure, carried over."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.features.lags import Timeline
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.shapes import Shapes


@dataclass(frozen=True)
class Adstock:
    """The stocks of a fixed set of rows, for one shape per channel at a time."""

    series: Floats
    """[channel, slot]"""
    slot: Ints
    unit: Floats
    frame: Frame

    @classmethod
    def of(cls, panel: Panel, frame: Frame, rows: Mask) -> Self:
        timeline = Timeline.of(panel, frame.max_lag)
        series = np.ascontiguousarray(timeline.values.T)
        # Stocks take this layout, in which NumPy is several times faster on a few long columns.
        unit = np.asfortranarray(frame.exposure_unit(panel)[rows])
        return cls(series, timeline.slot[rows], unit, frame)

    def at(self, shapes: Shapes) -> Floats:
        """[row, channel] In units of typical exposure."""
        stock = np.empty_like(self.unit)
        for channel, series in enumerate(self.series):
            weights = self.frame.lag_weights(channel, shapes.retention, shapes.delay)
            stock[:, channel] = np.convolve(series, weights[:, 0])[self.slot]
        return stock / self.unit
