"""The search for the best places for whole visits.

Groups do not affect each other, so one prediction tries a different thing in every group at once.
A small problem tries every schedule of every group, and is solved exactly. A large one finds what
each single change would bring, makes the best set of changes that the capacities allow, and repeats
for as long as the model itself agrees that the plan has improved.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from mixwell.panel.panel import Floats, Ints, Mask
from mixwell.planning.constraints import membership
from mixwell.planning.visits import Visiting
from mixwell_workers.analysis.decisions.forecast import numbered, row_means
from mixwell_workers.analysis.decisions.separable import SOLVER_OPTIONS
from mixwell_workers.analysis.model import FittedModel

MOST_SCHEDULES, MOST_GROUP_SCHEDULES = 1_024, 5_000
MOST_ROUNDS = 10
# The solver takes minutes over tens of thousands of options, nearly all of them hopeless.
MOST_SPARE_OPTIONS = 1_000
# The search ends when a round adds less than this part of what all visits bring.
NEGLIGIBLE = 1e-3
# Every visit is charged this part of the best option's gain, so that none is made for nothing.
RELUCTANCE = 1e-7


class Scheduler:
    """A cell is one kind of visit in one counted row. Schedules here are flat: [cell]."""

    def __init__(
        self, model: FittedModel, visiting: Visiting, count_after_end: bool, cores: int = 1
    ) -> None:
        self.model, self.visiting, self.cores = model, visiting, cores
        situation, kinds = visiting.situation, len(visiting.channels)
        panel, counted = situation.panel, situation.counted
        self.valued = situation.valued(count_after_end)
        self.groups = len(panel.group_names)
        self.kind = np.tile(np.arange(kinds), counted.sum())
        self.group = np.repeat(panel.group[counted], kinds)
        self.period = np.repeat(panel.period[counted], kinds)
        self.most = visiting.per_row[self.kind]
        place = np.repeat(numbered(panel.period, counted)[counted], kinds)
        periods = int(place.max()) + 1
        self.usage = sparse.vstack(
            [
                membership(self.kind, kinds),
                membership(place * kinds + self.kind, periods * kinds),
                membership(self.group * kinds + self.kind, self.groups * kinds),
            ],
            format="csr",
        )
        """[limit, cell]"""
        self.limits = np.r_[
            visiting.total, np.tile(visiting.per_period, periods), visiting.per_group.ravel()
        ]

    def best(self, progress: Callable[[float], None] = lambda fraction: None) -> Floats:
        """[row, kind]"""
        slot = np.arange(len(self.group)) - np.searchsorted(self.group, self.group)
        levels = np.resize(self.visiting.per_row + 1, slot.max() + 1)
        affordable = min(MOST_SCHEDULES, MOST_GROUP_SCHEDULES / len(np.unique(self.group)))
        is_small = np.log(levels).sum() <= np.log(affordable) + 1e-9
        found = self.exact(slot, levels) if is_small else self.improved(progress)
        return found.reshape(self.visiting.current.shape)

    def exact(self, slot: Ints, levels: Ints) -> Floats:
        """`slot` [cell] is its place in its group, and `levels` [slot] how many values it has."""
        patterns = np.array(list(product(*map(range, levels))), dtype=float)[:, slot]
        group = self.visiting.situation.panel.group[self.valued]
        values = np.array([np.bincount(group, self._means(own), self.groups) for own in patterns])
        # An option is one pattern in one group.
        cells = membership(self.group, self.groups).T
        changes = sparse.hstack([sparse.diags_array(own) @ cells for own in patterns], format="csr")
        once = membership(np.tile(np.arange(self.groups), len(patterns)), self.groups)
        gains = (values - values[0]).ravel()
        return self._chosen(patterns[0], changes, gains, [LinearConstraint(once, ub=1)])

    def improved(self, progress: Callable[[float], None] = lambda fraction: None) -> Floats:
        schedule = np.zeros(len(self.group))
        means = self._means(schedule)
        bare, most_changes = means.sum(), int(np.bincount(self.group).max())
        current = self.visiting.current.ravel()
        for done in range(MOST_ROUNDS):
            progress(done / MOST_ROUNDS)
            before = means.sum()
            cell, steps, gains = self._single_changes(schedule, means)
            changes = membership(cell, len(schedule)) @ sparse.diags_array(steps)
            once = LinearConstraint(membership(cell, len(schedule)), ub=1)
            # Changes within one group overlap, so fewer are tried until they bring a gain.
            while most_changes:
                few = LinearConstraint(membership(self.group[cell], self.groups), ub=most_changes)
                proposal = self._chosen(schedule, changes, gains, [once, few], MOST_SPARE_OPTIONS)
                if np.array_equal(proposal, schedule):
                    break
                if (tried := self._means(proposal)).sum() > before:
                    schedule, means = proposal, tried
                    break
                changed = np.bincount(self.group, proposal != schedule).max()
                most_changes = int(changed) // 2
            if not done and self._allows(current):
                kept = self._means(current)
                schedule, means = (current, kept) if kept.sum() > means.sum() else (schedule, means)
            if means.sum() - before <= NEGLIGIBLE * (means.sum() - bare):
                break
        return schedule

    def _allows(self, schedule: Floats) -> bool:
        is_whole = (schedule % 1 == 0) & (schedule <= self.most)
        return bool(is_whole.all() and (self.usage @ schedule <= self.limits).all())

    def _means(self, schedule: Floats) -> Floats:
        """[valued row] The mean target times its value."""
        plan = self.visiting.plan(schedule.reshape(-1, len(self.visiting.channels)))
        means = row_means(self.model, plan, self.valued, cores=self.cores)[0]
        return means * plan.value[self.valued]  # type: ignore[no-any-return]

    def _single_changes(self, schedule: Floats, means: Floats) -> tuple[Ints, Floats, Floats]:
        """The cell, the step and the gain of every change of one cell alone.

        Cells that are further apart than the lags reach are tried in the same prediction.
        """
        situation = self.visiting.situation
        panel, apart = situation.panel, situation.lags + 1
        stride = int(panel.period.max()) + 2 * apart
        row_key = (panel.group * stride + panel.period)[self.valued]
        cell_key = self.group * stride + self.period
        first, stop = np.searchsorted(row_key, [cell_key, cell_key + apart])
        phase = (self.period - self.period[np.searchsorted(self.group, self.group)]) % apart
        found = []
        for kind, offset in np.unique(np.c_[self.kind, phase], axis=0):
            tried: Mask = (self.kind == kind) & (phase == offset)
            levels = self.visiting.per_row[kind] + 1
            for turn in range(1, levels):
                other = np.where(tried, (schedule + turn) % levels, schedule)
                running = np.r_[0, np.cumsum(self._means(other) - means)]
                gains = running[stop[tried]] - running[first[tried]]
                found.append((np.flatnonzero(tried), (other - schedule)[tried], gains))
        cell, steps, gains = map(np.concatenate, zip(*found, strict=True))
        return cell, steps, gains

    def _chosen(
        self,
        schedule: Floats,
        changes: sparse.csr_array,
        gains: Floats,
        constraints: list[LinearConstraint],
        shortlist: int | None = None,
    ) -> Floats:
        """The schedule after the best set of options. `changes` is [cell, option].

        With a `shortlist`, they come from those that the best fractional plan uses, and so many
        more that it most nearly does.
        """
        spare = LinearConstraint(self.usage @ changes, ub=self.limits - self.usage @ schedule)
        cost = RELUCTANCE * changes.sum(axis=0) - gains / (np.abs(gains).max() or 1.0)
        constraints, allowed = [spare, *constraints], np.ones(len(gains))
        if shortlist and len(gains) > shortlist:
            usage = sparse.vstack([own.A for own in constraints], format="csr")
            limits = np.hstack([own.ub for own in constraints])
            relaxed = linprog(1e3 * cost, usage[limits < np.inf], limits[limits < np.inf])
            regret = np.where(relaxed.x > 0, -1, relaxed.lower.marginals)
            allowed[regret.argsort(kind="stable")[(regret < 0).sum() + shortlist :]] = 0
        found = milp(
            1e3 * cost,
            constraints=constraints,
            integrality=np.ones(len(gains)),
            bounds=Bounds(0, allowed),
            options=dict(SOLVER_OPTIONS),
        )
        return schedule if found.x is None else schedule + changes @ found.x.round()
