"""A local search over any cells, by sequential quadratic programming.

The model gives each row's slope and bend in each channel's adstock, in one prediction however many
cells there are. The lag weights carry those back to the cells. A step is kept only if the model
itself agrees that it is better.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mixwell.panel.panel import Floats, Panel
from mixwell.planning.budgets import Budget
from mixwell.planning.constraints import membership
from mixwell.planning.spending import Spending
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.decisions.forecast import row_means
from mixwell_workers.analysis.decisions.outcome import Outcomes

MOST_STEPS = 30
# As a part of usual spend. It is wide enough to see past a forest's steps.
PROBE = 0.1
# The search ends when a step adds less than this part of what the usual spend brings at the margin.
NEGLIGIBLE = 2e-4
LEAST_DAMPING, MOST_DAMPING = 0.03, 100
# The mean of the worst draws, in this many times the tail, is close to the tail's quantile.
TAILS = 2.5


class Ascent:
    def __init__(
        self, outcomes: Outcomes, spending: Spending, count_after_end: bool, interval: float
    ) -> None:
        self._outcomes, self._spending, self._situation = outcomes, spending, outcomes.situation
        self._valued = self._situation.valued(count_after_end)
        self._worst = max(round(outcomes.model.draws * TAILS * (1 - interval) / 2), 1)
        self._known: dict[bytes, Floats] = {}

    def draws(self, spend: Floats) -> Floats:
        """[within the window or (if that counts) after it, draw] The total."""
        if (key := spend.tobytes()) not in self._known:
            self._known[key] = self._totals(self._plan(spend))
        return self._known[key]

    @cached_property
    def current(self) -> Floats:
        """`draws` of the current plan, as it stands."""
        return self._totals(self._situation.panel)

    def merit(self, spend: Floats, price: float = 0.0, caution: float = 0.0) -> float:
        gains = self._gains(spend)
        return float(self._weights(gains, caution) @ gains - price * spend.sum())

    def climb(
        self,
        budget: Budget,
        spend: Floats,
        price: float = 0.0,
        caution: float = 0.0,
        steps: int = MOST_STEPS,
    ) -> Floats:
        """From a spend that the budget allows."""
        limits, unit = budget.constraints.adding_up_to(budget.total), self._spending.unit
        damping = LEAST_DAMPING
        for _ in range(steps):
            slope, bend = self._shape(spend, self._weights(self._gains(spend), caution))
            margin, before = np.abs(slope) @ unit or 1.0, self.merit(spend, price, caution)
            while True:
                curvature = bend + sparse.diags_array(damping * margin / unit.sum() / unit)
                proposal = limits.best(spend, unit, slope - price, curvature)
                if proposal is None or (slope - price) @ (proposal - spend) < NEGLIGIBLE * margin:
                    return spend
                if (gained := self.merit(proposal, price, caution) - before) > 0:
                    break
                if (damping := damping * 8) > MOST_DAMPING:
                    return spend
            # Levenberg and Marquardt's rule: be bolder after a step that kept its promise.
            kept = gained / ((slope - price) @ (proposal - spend))
            damping = max(damping / 3, LEAST_DAMPING) if kept > 0.3 else damping * 3
            spend = proposal
            if gained < NEGLIGIBLE * margin and not caution:
                break
        return spend

    def _plan(self, spend: Floats) -> Panel:
        return self._situation.ended(self._spending.plan(spend))

    def _totals(self, plan: Panel) -> Floats:
        model, cores, later = self._outcomes.model, self._outcomes.cores, ~self._situation.counted
        return totals(model, plan, self._valued, by=1 * (self._valued & later), cores=cores)[0]  # type: ignore[no-any-return]

    def _gains(self, spend: Floats) -> Floats:
        return (self.draws(spend) - self.current).sum(axis=0)

    def _weights(self, gains: Floats, caution: float) -> Floats:
        """[draw] Caution is the part of the weight that goes to the worst draws."""
        weights = np.full(len(gains), (1 - caution) / len(gains))
        weights[np.argsort(gains)[: self._worst]] += caution / self._worst
        return weights

    def _shape(self, spend: Floats, weights: Floats) -> tuple[Floats, sparse.csr_array]:
        """The gradient [cell], and the part of minus the Hessian that diminishing returns make."""
        model, cores, probe = self._outcomes.model, self._outcomes.cores, self._probe
        channels, paid = len(probe.channels), len(probe.paid)
        scales = one_at_a_time(channels, [1 + PROBE, 1 + 2 * PROBE])[: 2 * paid] - 1
        scales = np.vstack([np.zeros(channels), scales])
        means = row_means(model, probe, self._valued, scales, cores, self._plan(spend), weights)
        means *= probe.value[self._valued]
        near, far = (means[first::2] - means[0] for first in (1, 2))
        slope, bend = (4 * near - far) / (2 * PROBE), np.maximum(2 * near - far, 0) / PROBE**2
        reach = self._reach
        return slope.ravel() @ reach, reach.T @ sparse.diags_array(bend.ravel()) @ reach

    @cached_property
    def _probe(self) -> Panel:
        """What the usual spend of every cell buys."""
        none, whole = (self._plan(own * self._spending.usual) for own in (0, 1))
        exposure, history = whole.exposure - none.exposure, whole.history - none.history
        return replace(whole, exposure=exposure, history=history)

    @cached_property
    def _reach(self) -> sparse.csr_array:
        """[paid channel x valued row, cell] A unit of spend's adstock there, over the probe's."""
        spending, rows = self._spending, self._valued
        if spending.by_period:
            carried = enumerate(spending.carryover(rows))
            reach = sparse.vstack([own @ spending.exposure(channel) for channel, own in carried])
        else:
            reach = membership(spending.cell[rows].T.ravel(), len(spending.current)).T
        probed = reach @ spending.usual
        return (sparse.diags_array(1 / np.where(probed > 0, probed, np.inf)) @ reach).tocsr()
