"""A channel's shape (retention, delay, half saturation, slope) on the sampler's own scale."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from mixwell.panel.panel import Floats, Mask
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.priors import ChannelPrior
from mixwell_workers.regression.priors import HILL_SLOPE, PriorOn

PARAMETERS = ("retention", "relative_delay", "half", "hill_slope")


@dataclass(frozen=True)
class ShapeSpace:
    """Shapes are [parameter, candidate]: two logits, then two logarithms."""

    design: Design
    channel: int
    prior: ChannelPrior
    share_weight: Floats

    @property
    def free(self) -> Mask:
        """[parameter] Which of them this channel has."""
        form = self.design.structure.channels[self.channel]
        return np.array([True, form.delayed, form.hill, form.free_slope])

    @staticmethod
    def constrain(shapes: Floats) -> Floats:
        return np.concatenate([expit(shapes[:2]), np.exp(shapes[2:])])

    def from_prior(self, random: np.random.Generator, count: int) -> Floats:
        prior = self.prior
        fractions = [random.beta(*pair, count) for pair in (prior.retention, prior.delay)]
        logarithms = [random.normal(*pair, count) for pair in (prior.half, HILL_SLOPE)]
        return np.vstack([logit(np.clip(fractions, 1e-6, 1 - 1e-6)), logarithms])

    def log_prior(self, shapes: Floats) -> Floats:
        prior = self.prior
        parts = [
            -first * np.logaddexp(0, -value) - second * np.logaddexp(0, value)
            for value, (first, second) in zip(shapes, (prior.retention, prior.delay), strict=False)
        ] + [
            -0.5 * ((value - mean) / sd) ** 2
            for value, (mean, sd) in zip(shapes[2:], (prior.half, HILL_SLOPE), strict=True)
        ]
        return np.sum(np.array(parts)[self.free], axis=0)  # type: ignore[no-any-return]

    def terms(self, shapes: Floats) -> tuple[Floats, Floats]:
        """The channel's term [row, candidate] for a coefficient of 1, and its leverage
        [candidate]: the factor from the coefficient to what the size prior is about."""
        structure = self.design.structure
        form, lags = structure.channels[self.channel], structure.max_lag
        retention, delay, half, slope = self.constrain(shapes)
        weights = form.weights(retention, delay * (lags - 1), lags)
        total = weights.sum(axis=0)
        stock = self.design.timeline.lagged(self.channel) @ (weights / total)
        terms = form.saturate(stock, half, slope)
        leverage = {
            PriorOn.TYPICAL_LEVEL: form.saturate(np.ones_like(half), half, slope),
            PriorOn.SHARE: self.share_weight @ terms,
            PriorOn.COEFFICIENT: np.ones_like(half),
            PriorOn.PEAK: 1 / total,
        }
        return terms, leverage[self.prior.on]
