"""A channel's shape: its adstock rate, its bend and, with a delayed kernel, its peak lag.

Shapes are fitted as unbounded coordinates [rate, bend or delay; channel], which have normal
priors. These lean towards short carryover and, for visits or flags, towards a straight line.
"""

from dataclasses import dataclass

import numpy as np

from mixwell.data.panel import Floats

RATE, BEND = 0, 1
RATE_LOGIT, DELAYED_RATE_LOGIT, DELAY_LOGIT = -0.4, 0.5, -1.2
LOG_BEND, TALLY_LOG_BEND = 0.25, 2.5
COORDINATE_SD = np.array([[1.25], [0.75], [1.0]])


@dataclass(frozen=True)
class Shapes:
    """Each array is [channel], or [channel, draw] in a stored model."""

    retention: Floats
    bend: Floats
    delay: Floats
    """NaN for a geometric kernel."""


@dataclass(frozen=True)
class ShapeRanges:
    """Each array is [channel]."""

    lowest: Floats
    """Of the adstock rate."""
    highest: Floats
    last_peak: Floats
    """The latest delay. NaN for a geometric kernel."""

    @property
    def sd(self) -> Floats:
        """[coordinate, 1] With only geometric kernels there is no third coordinate."""
        return COORDINATE_SD[: 2 if np.isnan(self.last_peak).all() else 3]

    def usual(self, is_tally: list[bool]) -> Floats:
        """The centre of the prior."""
        rate = np.where(np.isnan(self.last_peak), RATE_LOGIT, DELAYED_RATE_LOGIT)
        bend = np.where(is_tally, TALLY_LOG_BEND, LOG_BEND)
        return np.array([rate, bend, np.full_like(rate, DELAY_LOGIT)])[: len(self.sd)]

    def shapes(self, coordinates: Floats) -> Shapes:
        retention = self.lowest + (self.highest - self.lowest) * _logistic(coordinates[RATE])
        return Shapes(
            retention, np.exp(coordinates[BEND]), self.last_peak * _logistic(coordinates[-1])
        )

    def coordinates(self, shapes: Shapes) -> Floats:
        rate = (shapes.retention - self.lowest) / np.maximum(self.highest - self.lowest, 1e-12)
        places = np.clip([rate, np.nan_to_num(shapes.delay / self.last_peak)], 0.03, 0.97)
        logits = np.log(places / (1 - places))
        return np.array([logits[0], np.log(shapes.bend), logits[1]])[: len(self.sd)]


def _logistic(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-logit))  # type: ignore[no-any-return]
