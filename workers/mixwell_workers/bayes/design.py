"""The rows that a model learns from, on the scales that it uses inside."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.models.bayes_checks import pools_groups
from mixwell.models.resolved import ResolvedBayes
from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.bayes.structure import Structure
from mixwell_workers.features.lags import Timeline
from mixwell_workers.features.lifts import seen_whole
from mixwell_workers.regression.lifts import Lifts


@dataclass(frozen=True)
class Design:
    model: ResolvedBayes
    structure: Structure
    whole: Panel
    """With the rows whose target is missing or held out."""
    panel: Panel
    """Only the rows with a target, and the groups that have any."""
    timeline: Timeline
    """With the exposure of all rows, and the slots of these."""
    multiplier: Floats
    """[row]"""
    columns: Floats
    """[row, column] The structure's baseline, then each group's mean exposures, if any."""
    group_means: int
    """How many of the last columns are mean exposures."""
    pools_groups: bool

    @classmethod
    def of(cls, panel: Panel, model: ResolvedBayes) -> Self:
        structure = Structure.of(panel, model)
        seen, is_pooled = panel.observed, pools_groups(model, panel)
        timeline = structure.timeline(panel)
        means = np.empty((len(panel.group_names), 0))
        if model.group_means and is_pooled and not model.follows_levels:
            means = panel.group_means(timeline.values[timeline.slot])
            means -= means.mean(axis=0)
        return cls(
            model,
            structure,
            panel,
            panel.take(seen),
            replace(timeline, slot=timeline.slot[seen]),
            structure.multiplier(panel)[seen],
            np.hstack([structure.baseline(panel), means[panel.group]])[seen],
            means.shape[1],
            is_pooled,
        )

    @cached_property
    def observed(self) -> Floats:
        """[row] Counts as they are, and any other target on the link scale."""
        target = self.panel.target
        if self.structure.log_amounts:
            return np.log(target / self.multiplier)
        return target if self.structure.is_count else target / self.multiplier

    @cached_property
    def column_kinds(self) -> tuple[Ints, Ints, Ints]:
        """The columns that vary by row, those of the calendar, and those fixed within groups."""
        index = np.arange(self.columns.shape[1])
        dated = (index >= len(self.panel.control_terms)) & (index < len(index) - self.group_means)
        _, first, date = np.unique(self.panel.time, return_index=True, return_inverse=True)
        dated &= (self.columns == self.columns[first][date]).all(axis=0)
        fixed = (self.columns == self.columns[self.panel.first_row][self.panel.group]).all(axis=0)
        return index[~dated & ~fixed], index[dated], index[~dated & fixed]

    @property
    def column_order(self) -> Ints:
        """The order of the Stan program's slopes."""
        return np.concatenate(self.column_kinds)

    @cached_property
    def lifts(self) -> Lifts:
        tests = [] if self.model.prior_only else self.model.lift_tests
        return Lifts(self.whole, seen_whole(self.whole, tests))

    def around_now(self, channel: int, leads: tuple[int, ...]) -> Floats:
        """[row, lag or lead] A channel's exposure at its first three lags, then at these leads."""
        timeline, group = self.timeline, self.panel.group
        last_slot = timeline.slot[self.panel.last_row][group]
        ahead = np.minimum(timeline.slot[:, None] + leads, last_slot[:, None])
        return np.hstack([timeline.lagged(channel)[:, :3], timeline.values[ahead, channel]])

    @cached_property
    def group_level(self) -> Floats:
        """[row] A first guess at the log rate of counts: its group's mean."""
        overall = (self.observed.sum() + 0.5) / self.multiplier.sum()
        events = self.panel.group_sums(self.observed) + 0.5
        level = np.log(events / (self.panel.group_sums(self.multiplier) + 0.5 / overall))
        return level[self.panel.group]
