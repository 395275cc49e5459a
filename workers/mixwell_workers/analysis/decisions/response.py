"""The mean total as a function of each paid channel's spend."""

from dataclasses import replace

import numpy as np

from mixwell.panel.panel import Floats
from mixwell.planning.spending import Spending
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.decisions.outcome import Outcomes


class Response:
    """Exposure is linear in spend, so a plan is what stays with no spend, plus a multiple of what
    each channel's usual spend buys. One predictor then serves every variant."""

    def __init__(self, outcomes: Outcomes, spending: Spending, count_after_end: bool) -> None:
        situation, usual = outcomes.situation, spending.usual
        self._outcomes, self._usual = outcomes, np.where(usual > 0, usual, 1)
        self._valued = situation.valued(count_after_end)
        none, whole = (situation.ended(spending.plan(spend)) for spend in (0 * usual, usual))
        self._unscaled = none if none.exposure.any() or none.history.any() else None
        self._bought = replace(
            whole, exposure=whole.exposure - none.exposure, history=whole.history - none.history
        )
        self._known: dict[bytes, float] = {}

    def draws(self, spends: Floats) -> Floats:
        """[variant, draw] of [variant, paid channel]"""
        return self.parts(spends).sum(axis=1)

    def parts(self, spends: Floats) -> Floats:
        """[variant, within the window or (if that counts) after it, draw]"""
        model, cores, bought = self._outcomes.model, self._outcomes.cores, self._bought
        scales = np.ones((len(spends), len(bought.channels)))
        scales[:, : len(self._usual)] = spends / self._usual
        later = self._valued & ~self._outcomes.situation.counted
        return totals(model, bought, self._valued, scales, 1 * later, cores, self._unscaled)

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
