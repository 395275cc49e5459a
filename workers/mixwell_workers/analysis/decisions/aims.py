"""From an allocation's aim to its spend, and the best that other budgets would bring."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.optimize import brentq, minimize_scalar

from mixwell.ingest.findings import Findings
from mixwell.panel.panel import Floats
from mixwell.planning.budgets import Budget
from mixwell.schemas.allocations import AllocationRequest
from mixwell.schemas.base import settled
from mixwell.schemas.problems import InvalidInputError, invalid
from mixwell_workers.analysis.decisions.ascent import Ascent
from mixwell_workers.analysis.decisions.outcome import Outcomes
from mixwell_workers.analysis.decisions.response import Response
from mixwell_workers.analysis.decisions.separable import best_on_curves
from mixwell_workers.analysis.decisions.split import Split, Target

FRONTIER_STEPS = 3


class Search:
    """Spends are [cell]."""

    def __init__(self, outcomes: Outcomes, budget: Budget, request: AllocationRequest) -> None:
        self._budget, self._request, after_end = budget, request, settled(request.count_after_end)
        self.ascent = Ascent(outcomes, budget.spending, after_end, settled(request.interval))
        self.response = Response(outcomes, budget.allowance.channels, after_end)

    def best(self) -> Floats:
        request = self._request
        richest = self._most(self._budget, request.marginal_roi or 0.0)
        if request.target is not None:
            return self._cheapest(richest, request.target)
        if request.target_roi is not None:
            return self._largest(richest, request.target_roi)
        return richest

    def totals(self, spends: Floats) -> Floats:
        """[plan, within the window or (if that counts) after it, draw]"""
        if self._budget.spending.is_by_channel:
            return self.response.parts(spends)
        return np.array([self.ascent.draws(own) for own in spends])

    def frontier(self, best: Floats) -> Floats:
        """[plan, cell] For budgets from half of the smaller of `best` and the current spend, to 1.5
        times the larger, as far as the limits allow."""
        allowance, caution = self._budget.allowance, self._request.caution
        totals, sides = (best.sum(), allowance.spending.current.sum()), []
        for end in sorted({0.5 * min(totals), 1.5 * max(totals)} - {best.sum()}):
            sides.append(side := list[Budget]())
            for total in np.linspace(best.sum(), end, FRONTIER_STEPS + 1)[1:]:
                with suppress(InvalidInputError):
                    side.append(allowance.budget(total, Findings()))
        if allowance.spending.is_by_channel and not caution:
            found = self._on_curves(best, [own for side in sides for own in side])
        else:
            found = [plan for side in sides for plan in self._in_steps(best, side)]
        return np.array(sorted([best, *found], key=np.sum))

    def _on_curves(self, best: Floats, budgets: list[Budget]) -> list[Floats]:
        """Each channel's curve is traced once, through `best`, and serves every budget."""
        splits = [Split.of(self.response, own) for own in (self._budget, *budgets)]
        ends = np.array([own.lower for own in splits] + [own.upper for own in splits])
        knots = replace(splits[0], lower=ends.min(axis=0), upper=ends.max(axis=0)).knots(best)
        gains = self.response.curves(best, knots)
        found = [
            best_on_curves(knots, gains, 0.0, own.total, joint=own.constraints) for own in budgets
        ]
        return [own[0] for own in found if own]

    def _in_steps(self, spend: Floats, budgets: list[Budget]) -> Iterator[Floats]:
        """Each plan is one step of the search on from the one before."""
        for budget in budgets:
            if (start := budget.nearest(spend)) is not None:
                spend = self.ascent.climb(budget, start, 0.0, self._request.caution, steps=1)
                yield spend

    def _most(self, budget: Budget, price: float = 0.0) -> Floats:
        """The most return less `price` x spend."""
        ascent, spending, caution = self.ascent, budget.spending, self._request.caution
        if spending.is_by_channel:
            best = Split.of(self.response, budget).most(self._start(budget), price)
        else:
            # An S shape can favour bursts or an even flow, and neither leads to the other.
            starts = [spending.current, spending.usual][: 1 + spending.by_period]
            found = [ascent.climb(budget, _allowed(budget, own), price) for own in starts]
            best = max(found, key=lambda own: ascent.merit(own, price))
        if not caution:
            return best
        # No change has no risk, and is a kink that steps only creep towards.
        found = [ascent.climb(budget, best, price, caution), _allowed(budget, spending.current)]
        return max(found, key=lambda own: ascent.merit(own, price, caution))

    def _start(self, budget: Budget) -> Floats:
        """For a `Split`, which can meet each channel's own bounds by itself."""
        current = budget.spending.current
        return current if budget.allowance.is_plain else _allowed(budget, current)

    def _mean(self, spend: Floats) -> float:
        return float(self.ascent.draws(spend).sum(axis=0).mean())

    def _cheapest(self, richest: Floats, target: float) -> Floats:
        budget = self._budget
        if (most := self._mean(richest)) < target:
            message = (
                f"Within these bounds the expected total is at most {most:,.2f}, for a spend of "
                f"{richest.sum():,.2f}. That is less than the target of {target:,.2f}. Lower it, "
                "or raise `bounds` or `default_bounds`."
            )
            raise invalid("target_out_of_reach", message, "target")
        if budget.spending.is_by_channel and not self._request.caution:
            split = Split.of(self.response, budget)
            return split.cheapest(self._start(budget), Target(target, richest))
        return self._crossing(richest, self._leanest(), lambda own: self._mean(own) - target)

    def _largest(self, richest: Floats, target_roi: float) -> Floats:
        def surplus(spend: Floats) -> float:
            returns = self._mean(spend) - self._mean(0 * spend)
            return float(returns / (spend.sum() or np.inf)) - target_roi

        if surplus(richest) >= 0:
            return richest
        # ROI may rise before it falls. The first budget with enough of it ends this search.
        usual, plans = self._budget.spending.unit.sum(), [richest]
        ends = np.sort([max(self._leanest(), usual / 1e3), richest.sum()]).clip(usual / 1e9)

        def shortfall(log_total: float) -> float:
            if max(map(surplus, plans)) < 0:
                plans.append(self._spending(np.clip(np.exp(log_total), *ends)))
            return -surplus(plans[-1])

        shortfall(np.log(usual))
        shortfall(np.log(ends[0]))
        minimize_scalar(shortfall, bounds=np.log(ends), options={"maxiter": 7})
        if surplus(best := max(plans, key=surplus)) < 0:
            message = (
                "Within these bounds the best total ROI that was found is "
                f"{surplus(best) + target_roi:,.3g}, for a spend of {best.sum():,.2f}. That is "
                f"less than the target of {target_roi:g}. Lower it, or let channels be cut further "
                "with `bounds` or `default_bounds`."
            )
            raise invalid("target_out_of_reach", message, "target_roi")
        return self._crossing(best, richest.sum(), surplus)

    def _spending(self, total: float) -> Floats:
        """The best plan for another total, within the same limits."""
        return self._most(replace(self._budget, total=float(total)))

    def _leanest(self) -> float:
        """The least total that the limits allow."""
        unit = self._budget.spending.unit
        spend = self._budget.constraints.best(
            unit, unit, -np.ones(len(unit)), sparse.diags_array(0 * unit)
        )
        return float((unit if spend is None else spend).sum())

    def _crossing(self, enough: Floats, far: float, surplus: Callable[[Floats], float]) -> Floats:
        """The best plan of the budget nearest to `far` that has a surplus, as `enough` does."""
        usual = self._budget.spending.unit.sum()
        # On this scale, very wide bounds cost few more steps.
        near, end = np.log1p(np.array([enough.sum(), far]) / usual).tolist()
        plans = {end: self._spending(far), near: enough}

        def surplus_at(place: float) -> float:
            if place not in plans:
                plans[place] = self._spending(np.expm1(place) * usual)
            return surplus(plans[place])

        if surplus_at(end) < 0:
            brentq(surplus_at, near, end, xtol=1e-4, disp=False, maxiter=20)
        met = [place for place in plans if surplus_at(place) >= 0]
        return plans[min(met, key=lambda place: abs(place - end))]


def _allowed(budget: Budget, spend: Floats) -> Floats:
    if (nearest := budget.nearest(spend)) is None:
        message = "These limits leave too little room to search in. Loosen one."
        raise invalid("impossible_bounds", message, "bounds")
    return nearest
