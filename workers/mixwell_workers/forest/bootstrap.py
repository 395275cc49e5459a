"""Refits of the smooth stage to a wild block bootstrap of its residuals.

The centres of the penalties are redrawn too. Without that, whatever the data cannot tell, such as
a curve below the lowest spend, would seem certain.
"""

import numpy as np

from mixwell_workers.forest.adstock import saturated
from mixwell_workers.forest.blocks import random_blocks
from mixwell_workers.forest.smooth import LONGEST_STEP, Smooth, SmoothStage

STEPS = 3
# With more rows than this, refits stay near the fit, and one step along its tangent reaches them.
MANY_ROWS = 2_000


class Bootstrap:
    def __init__(self, stage: SmoothStage, fit: Smooth) -> None:
        errors, stock = stage.regression.errors, stage.adstock.at(fit)
        self._stage, self._place = stage, stage.ranges.coordinates(fit)
        self._linear = stage.regression.with_columns(saturated(stock, fit.bend))
        at_place = stage.adstock.at(stage.ranges.shapes(self._place))
        self._tangent = stage.tangent(self._place, at_place, fit)
        white = errors.centred(errors.whitened(stage.residuals(fit, stock)[:, None]))[:, 0]
        # An outlier keeps some weight in a refit, but says nothing of the fit's precision.
        weights = errors.precision / stage.errors.precision
        self._noise = white * weights.mean() / np.mean(weights == 1)

    def refit(self, random: np.random.Generator) -> Smooth:
        stage, prior_sd = self._stage, self._stage.regression.prior_sd
        block = random_blocks(stage.seen, random)
        signs = random.choice([-1.0, 1.0], block.max() + 1)[block]
        # Residuals lack the slow part of the noise, which the fit took up. It is put back.
        within = signs @ stage.regression.errors.centred(signs[:, None])[:, 0]
        kept = (within - self._linear.explained(signs, prior_sd)) / len(signs)
        noisy = stage.white + signs * self._noise / np.sqrt(max(kept, 0.1))
        centre = random.normal(0, prior_sd)
        anchor = random.normal(stage.ranges.usual(stage.frame.is_tally), stage.ranges.sd)
        further = 0 if len(signs) > MANY_ROWS else STEPS - 1
        longest = LONGEST_STEP * (STEPS - further)
        move = stage.move(self._tangent, noisy, centre, anchor - self._place)
        place = self._place + np.clip(move, -longest, longest)
        return stage.nonlinear(place, anchor, noisy, centre, further)
