"""The mean total as a function of each paid channel's spend."""

import numpy as np

from mixwell.data.decisions.budgets import Spending
from mixwell.data.panel import Floats
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.decisions.outcome import Outcomes


class Response:
    def __init__(self, outcomes: Outcomes, spending: Spending, count_after_end: bool) -> None:
        self._outcomes, self._spending, self._after_end = outcomes, spending, count_after_end
        self._known: dict[bytes, float] = {}

    def draws(self, spends: Floats) -> Floats:
        """[variant, draw] of [variant, paid channel]"""
        outcomes, spending = self._outcomes, self._spending
        situation = outcomes.situation
        found = np.empty((len(spends), outcomes.model.draws))
        # Whole channels can be scaled in one pass, which predicts only what a variant changes.
        is_scaling = ~spends[:, spending.current == 0].any(axis=1)
        is_scaling &= spending.scales_whole and not self._after_end
        if is_scaling.any():
            scales = spending.scales(spends[is_scaling])
            found[is_scaling] = totals(
                outcomes.model, situation.panel, situation.counted, scales, cores=outcomes.cores
            )[:, 0]
        for variant in np.flatnonzero(~is_scaling):
            found[variant] = outcomes.valued(spending.plan(spends[variant]), self._after_end)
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
