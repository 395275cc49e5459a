"""The mean total as a function of each paid channel's spend."""

import numpy as np

from mixwell.data.decisions.budgets import Spending
from mixwell.data.panel import Floats
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.decisions.outcome import Outcomes


class Response:
    def __init__(self, outcomes: Outcomes, spending: Spending, count_after_end: bool) -> None:
        self._outcomes, self._spending = outcomes, spending
        self._valued = outcomes.situation.valued(count_after_end)
        self._known: dict[bytes, float] = {}

    def draws(self, spends: Floats) -> Floats:
        """[variant, draw] of [variant, paid channel]

        A row whose lags all move sees whole channels scaled, which one predictor does quickly for
        every variant. Only the rows at the window's edges need each variant's own plan.
        """
        outcomes, spending = self._outcomes, self._spending
        model, base, inner = outcomes.model, outcomes.situation.panel, spending.wholly_scaled
        found = np.zeros((len(spends), model.draws))
        is_scaling = spends[:, spending.current == 0].sum(axis=1) == 0
        if is_scaling.any() and inner.any():
            scales = spending.scales(spends[is_scaling])
            found[is_scaling] = totals(model, base, inner, scales, cores=outcomes.cores)[:, 0]
        edges = self._valued & ~inner
        for variant, spend in enumerate(spends):
            if (rows := edges if is_scaling[variant] else self._valued).any():
                found[variant] += outcomes.over(spending.plan(spend), rows)
        return found

    def means(self, spends: Floats) -> Floats:
        """[variant] of [variant, paid channel]"""
        new = {own.tobytes(): own for own in spends if own.tobytes() not in self._known}
        if new:
            means = self.draws(np.array(list(new.values()))).mean(axis=1)
            self._known.update(zip(new, means, strict=True))
        return np.array([self._known[own.tobytes()] for own in spends])

    def __call__(self, spend: Floats) -> float:
        return float(self.means(spend[None])[0])

    def curves(self, spend: Floats, knots: list[Floats]) -> list[Floats]:
        """The gain from moving each channel alone to each of its knots."""
        gains = self.means(each_alone(spend, knots)) - self(spend)
        return np.split(gains, np.cumsum([len(own) for own in knots])[:-1])


def each_alone(spend: Floats, knots: list[Floats]) -> Floats:
    """[knot of each channel in turn, paid channel] `spend`, with that one channel moved."""
    channel = np.repeat(np.arange(len(spend)), [len(own) for own in knots])
    spends = np.tile(spend, (len(channel), 1))
    spends[np.arange(len(channel)), channel] = np.concatenate(knots)
    return spends
