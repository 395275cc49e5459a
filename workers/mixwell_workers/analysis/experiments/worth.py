"""What a test would add to the next budget, and what it would cost.

The budget is each channel's spend over a year, from none to twice the usual, with money at a
price. A test's worth is its expected value of sample information: the draws' response curves
are regressed on its result, and the best budget is found for each result that it might have.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from mixwell.panel.panel import Floats
from mixwell.planning.experiments import Candidates
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.model import FittedModel

KNOTS = [0, 0.5, 1, 1.5, 2]
SPLINE = CubicSpline(KNOTS, np.eye(len(KNOTS)))
BETWEEN_KNOTS = SPLINE(np.linspace(KNOTS[0], KNOTS[-1], 101))
RESULTS = ndtri((np.arange(200) + 0.5) / 200)


@dataclass(frozen=True)
class Budget:
    scales: list[float]
    """`KNOTS`, then those of the tests."""
    spend: Floats
    """[paid channel] In the year."""
    profit: Floats
    """[paid channel, scale, draw] What the change brings, less the price of its spend."""
    break_even: float

    @classmethod
    def of(cls, model: FittedModel, candidates: Candidates, cores: int) -> Self:
        panel, rows, request = candidates.fit.panel, candidates.last_year, candidates.request
        scales, paid = list(dict.fromkeys(KNOTS + request.scales)), len(panel.paid)
        variants = one_at_a_time(len(panel.channels), scales)[: paid * len(scales)]
        gain = totals(model, panel, rows, variants, cores=cores).reshape(paid, len(scales), -1)
        gain -= gain[:, [scales.index(1)]]
        slope, spend = SPLINE(1, nu=1) @ gain[:, : len(KNOTS)], panel.spend[rows].sum(axis=0)
        # A channel whose amounts are in other units is priced at its own margin.
        checks = candidates.fit.summary.health.checks
        apart = np.isin(panel.paid, [own.channels for own in checks if own.name == "units"])
        margin = np.maximum(slope[~apart].sum(axis=0), 0).mean() / (spend[~apart].sum() or 1)
        break_even = request.break_even or float(margin)
        price = np.where(apart, np.maximum(slope, 0).mean(axis=1), break_even * spend)
        profit = gain - np.outer(price, np.subtract(scales, 1))[..., None]
        return cls(scales, spend, profit, break_even)

    def value(self, lift: Floats, standard_error: float) -> float:
        """Of measuring this `lift` [draw]."""
        curves, surprise = self.profit[:, : len(KNOTS)], lift - lift.mean()
        expected = curves.mean(axis=2) @ BETWEEN_KNOTS.T
        moved = curves @ surprise @ BETWEEN_KNOTS.T / len(lift)
        moved /= np.hypot(lift.std(), standard_error)
        informed = expected[..., None] + moved[..., None] * RESULTS
        as_planned = informed[np.arange(len(expected)), expected.argmax(axis=1)]
        return float((informed.max(axis=1) - as_planned).mean(axis=1).sum())

    def cost(self, channel: int, scale: float, usual_spend: float) -> float:
        """Of scaling so much of the year's spend, carryover included. Where the change would gain
        instead, that is not counted: it could be made without a test."""
        loss = np.maximum(-self.profit[channel, self.scales.index(scale)], 0).mean()
        return float(loss * usual_spend / self.spend[channel])
