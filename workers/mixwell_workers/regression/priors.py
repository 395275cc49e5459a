"""Each prior of a channel as a function of a standard normal score, which is how fits move it."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtr

from mixwell.panel.panel import Floats

Pair = tuple[float, float]

SCORES = np.linspace(-7, 7, 281)
# Of the log of the channels' total, as a share of the target.
TOTAL_SHARE = (float(np.log(0.15)), 1.0)
# A size is part x ((total + slack) x multiplier - slack). As the total nears zero, an effect is
# then as likely to be negative as positive, so that channels that do nothing do not look proven.
TOTAL_SLACK = 0.01
HILL_SLOPE = (0.2, 0.35)
# Of the logs of the half point, in typical frequencies, and of the slope. People often need several
# impressions, so the curve starts as an S.
FREQUENCY_HALF, FREQUENCY_SLOPE = (-0.1, 0.55), (0.7, 0.4)
HALF_CORRELATION = 0.8
# Johnson's SU distribution: shift + scale * sinh(skew + spread * score).
MULTIPLIER = {"shift": -0.42, "scale": 0.56, "skew": 1.5, "spread": 0.62}
POSITIVE_MULTIPLIER = (-0.32, 0.8)


class PriorOn(IntEnum):
    """What a channel's size prior is about. The numbers are the Stan programs'."""

    TYPICAL_LEVEL = 1
    SHARE = 2
    COEFFICIENT = 3
    PEAK = 4


@dataclass(frozen=True)
class Law:
    """A table of quantiles at `SCORES`, which goes on in a straight line beyond them."""

    quantiles: Floats

    @classmethod
    def normal(cls, mean: float, sd: float) -> Self:
        return cls(mean + sd * SCORES)

    @classmethod
    def logit_beta(cls, first: float, second: float) -> Self:
        inside = np.clip(betaincinv(first, second, ndtr(SCORES)), 1e-12, 1 - 1e-12)
        return cls(logit(inside))

    def at(self, score: Floats) -> Floats:
        place = (score - SCORES[0]) / (SCORES[1] - SCORES[0])
        before = np.clip(np.floor(place), 0, len(SCORES) - 2).astype(np.int64)
        low, high = self.quantiles[before], self.quantiles[before + 1]
        return low + (place - before) * (high - low)

    def score(self, value: Floats) -> Floats:
        return np.interp(value, self.quantiles, SCORES)


_FREQUENCY_LAWS = Law.normal(*FREQUENCY_HALF), Law.normal(*FREQUENCY_SLOPE)


def multiplier(positive: bool) -> Law:
    """A channel's ROI over that of all channels. The mean is 1, and 10% of it is below zero, so
    that an interval can hold zero. Both tails are long, so that strong data win."""
    if positive:
        return Law(np.exp(Law.normal(*POSITIVE_MULTIPLIER).quantiles))
    shift, scale, skew, spread = MULTIPLIER.values()
    return Law(shift + scale * np.sinh(skew + spread * SCORES))


@dataclass(frozen=True)
class ShapePrior:
    """Laws of the logits of retention and delay, and of the logs of half point and slope, first
    of the stock and then of frequency. None for one that the channel does not have."""

    retention: Law | None
    delay: Law | None
    half: Law | None
    slope: Law | None
    retention_range: Pair = (0.0, 1.0)
    has_frequency: bool = False

    @property
    def laws(self) -> tuple[Law | None, ...]:
        of_frequency = (law if self.has_frequency else None for law in _FREQUENCY_LAWS)
        return self.retention, self.delay, self.half, self.slope, *of_frequency

    def at(self, scores: Floats) -> Floats:
        """[parameter, draw] of the like scores. The delay is a part of the last lag."""
        free = [
            law.at(score) if law else 0 * score
            for law, score in zip(self.laws, scores, strict=True)
        ]
        lowest, highest = self.retention_range
        retention = lowest + (highest - lowest) * expit(free[0])
        return np.array([retention, expit(free[1]), *np.exp(np.clip(free[2:], -30, 30))])

    def timing_scores(self, shapes: Floats) -> Floats:
        """[retention or delay, draw] The reverse of `at`, for a channel that has both."""
        lowest, highest = self.retention_range
        parts = np.array([(shapes[0] - lowest) / (highest - lowest + 1e-300), shapes[1]])
        pairs = zip(self.laws, logit(parts.clip(0, 1)), strict=False)
        return np.array([law.score(value) for law, value in pairs if law])
