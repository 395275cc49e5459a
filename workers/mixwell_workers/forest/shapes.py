"""A channel's shape: its adstock rate, its bend and slope and, if it can peak late, its peak lag.

The priors lean towards short carryover and, for visits or flags, towards a straight line.
"""

from dataclasses import dataclass

from mixwell.models.baseline import HALF_SATURATION
from mixwell.models.kernels import KERNELS, Kernel
from mixwell.panel.panel import Floats
from mixwell_workers.regression.priors import HILL_SLOPE, Law, ShapePrior

RATE, DELAYED_RATE, DELAY = Law.normal(-0.4, 1.25), Law.normal(0.5, 1.25), Law.normal(-1.2, 1.0)
BEND, TALLY_BEND = Law.normal(0.25, 0.75), Law.normal(2.5, 0.75)


@dataclass(frozen=True)
class Shapes:
    """Each array is [channel], or [channel, draw] in a stored model."""

    retention: Floats
    bend: Floats
    """Of a logarithm, or the half point of a Hill curve."""
    delay: Floats
    """In periods. It means nothing to a kernel that cannot peak late."""
    slope: Floats
    """Of a Hill curve."""


@dataclass(frozen=True)
class ShapeRanges:
    """Each array is [channel]."""

    lowest: Floats
    """Of the adstock rate."""
    highest: Floats

    def prior(self, channel: int, kernel: Kernel, saturation: str, is_tally: bool) -> ShapePrior:
        rate, delay = RATE, Law.logit_beta(*kernel.delay.beta_shapes()) if kernel.delay else None
        if kernel is KERNELS["delayed"]:
            rate, delay = DELAYED_RATE, DELAY
        ends = self.lowest[channel], self.highest[channel]
        if saturation == "log":
            return ShapePrior(rate, delay, TALLY_BEND if is_tally else BEND, None, ends)
        half, slope = Law.normal(*HALF_SATURATION.log_moments), Law.normal(*HILL_SLOPE)
        return ShapePrior(rate, delay, half, slope, ends)
