"""The search for the best spend of each channel.

Each round traces every channel's curve around the best plan so far, finds the best point on the
sum of those curves, and keeps it if the model itself agrees that it is better. Where channels add
up, the first round is global and later ones refine it. Where they interact, later ones correct it.
"""

from dataclasses import dataclass

import numpy as np

from mixwell.panel.panel import Floats
from mixwell.planning.budgets import Budget
from mixwell.planning.constraints import Constraints
from mixwell_workers.analysis.decisions.response import Response
from mixwell_workers.analysis.decisions.separable import best_on_curves

MOST_ROUNDS = 14
WIDE_KNOTS, NARROW_KNOTS = 9, 5
NARROWING = 4
FINEST_REACH = 0.02


@dataclass(frozen=True)
class Target:
    total: float
    enough: Floats
    """A plan that reaches it."""


@dataclass(frozen=True)
class Split:
    response: Response
    lower: Floats
    upper: Floats
    usual: Floats
    """Knots are even in log(1 + spend / usual), so that very wide bounds cost little precision."""
    decimals: int
    total: float | None
    joint: Constraints | None
    """Limits on several channels together, which a search's start must meet."""

    @classmethod
    def of(cls, response: Response, budget: Budget) -> Split:
        lower, upper, total = budget.lower, budget.upper, budget.total
        usual = budget.allowance.channels.usual
        if total is not None:
            upper = np.clip(total - lower.sum() + lower, lower, upper)
        # Cents, unless spend is in units as large as millions.
        decimals = int(np.clip(5 - np.floor(np.log10(total or usual.sum() or 1)), 2, 15))
        joint = None if budget.allowance.is_plain else budget.constraints
        # Rounding one channel could break a limit on several.
        decimals += 5 * (joint is not None)
        inward = np.ceil((np.array([lower, -upper]) * 10.0**decimals).round(4)) / 10.0**decimals
        low, high = np.clip([inward[0], -inward[1]], lower, upper)
        low, high = np.where(low <= high, [low, high], [lower, upper])
        if total is None or low.sum() <= total <= high.sum():
            lower, upper = low, high
        return cls(response, lower, upper, np.where(usual > 0, usual, 1), decimals, total, joint)

    def most(self, start: Floats, price: float = 0.0) -> Floats:
        """The most return less `price` x spend, for the budget if there is one."""
        spend = np.clip(start, self.lower, self.upper)
        if self.total is not None and not np.isclose(spend.sum(), self.total, rtol=1e-12, atol=0):
            missing = self.total - spend.sum()
            room = self.upper - spend if missing > 0 else spend - self.lower
            spend = spend + missing * room / (room.sum() or 1)
        return self._search(self._settled(spend), price)

    def cheapest(self, start: Floats, target: Target) -> Floats:
        """The least spend whose return reaches the target."""
        return self._search(self._reaching(self._settled(start), target), target=target)

    def knots(self, spend: Floats, reach: Floats | float = np.inf) -> list[Floats]:
        """For each channel, spends within `reach` of its own, which is one of them."""
        low, centre, high = np.log1p(np.array([self.lower, spend, self.upper]) / self.usual)
        count = WIDE_KNOTS if np.all(reach >= high - low) else NARROW_KNOTS
        places = np.linspace(
            np.maximum(low, centre - reach), np.minimum(high, centre + reach), count
        )
        grid = np.clip(np.expm1(places) * self.usual, self.lower, self.upper)
        spacing = places[1] - places[0]
        # The spend itself replaces an inner knot that is close, and an end that is the same.
        apart = np.abs(places - centre) > spacing / 2
        apart[[0, -1]] = np.abs(grid[[0, -1]] - spend) > 1e-9 * self.usual
        return [
            np.unique(np.r_[own[kept], now])
            for own, kept, now in zip(grid.T, apart.T, spend, strict=True)
        ]

    def _search(self, spend: Floats, price: float = 0.0, target: Target | None = None) -> Floats:
        response = self.response

        def merit(own: Floats) -> float:
            return float(response(own) - price * own.sum() if target is None else -own.sum())

        reach = np.log1p(self.upper / self.usual) - np.log1p(self.lower / self.usual)
        for _ in range(MOST_ROUNDS):
            knots, value = self.knots(spend, reach), response(spend)
            least_gain = None if target is None else target.total - value
            found = best_on_curves(
                knots, response.curves(spend, knots), price, self.total, least_gain, self.joint
            )
            if found is None:
                break
            proposal, promised = self._settled(found[0]), found[1]
            surprise = abs(response(proposal) - value - promised)
            stake = abs(promised) if target is None else abs(response(self.lower) - value)
            if target is not None:
                proposal = self._reaching(proposal, target)
            step = np.abs(np.log1p(proposal / self.usual) - np.log1p(spend / self.usual))
            if merit(proposal) > merit(spend) + 1e-12 * abs(merit(spend)):
                spend = proposal
                # The curves changed on the way, or ended too soon: trace them again from here.
                went_far = (step > reach / NARROWING).any()
                if (went_far and surprise > 0.05 * stake) or self._was_held(spend, knots):
                    continue
            reach = reach / NARROWING
            if reach.max() < FINEST_REACH:
                break
        return spend

    def _was_held(self, spend: Floats, knots: list[Floats]) -> bool:
        """Whether a channel stopped at the end of its traced curve, short of its bound."""
        ends = np.array([own[[0, -1]] for own in knots]).T
        near = 1e-4 * self.usual
        inside = np.abs(ends - [self.lower, self.upper]) > near
        return bool((inside & (np.abs(ends - spend) <= near)).any())

    def _settled(self, spend: Floats) -> Floats:
        """Rounded, within its bounds, and adding up to the budget."""
        spend = np.clip(spend.round(self.decimals), self.lower, self.upper)
        if self.total is not None:
            for channel in np.argsort(-np.minimum(spend - self.lower, self.upper - spend)):
                if abs(missing := self.total - spend.sum()) > 1e-15 * self.total:
                    own = round(spend[channel] + missing, self.decimals + 4)
                    spend[channel] = np.clip(own, self.lower[channel], self.upper[channel])
        return spend

    def _reaching(self, spend: Floats, target: Target) -> Floats:
        """An early plan, on the way from `spend` to one that is enough, that reaches the target."""
        enough, short = target.enough, target.total - self.response(spend)
        if short <= 0:
            return spend
        part = 1.01 * short / (self.response(enough) - self.response(spend))
        while part < 1:
            nearer = self._settled(spend + part * (enough - spend))
            if self.response(nearer) >= target.total:
                return nearer
            part = max(2 * part, 1e-6)
        return enough
