"""The rows that a model learns from, on the scales that it uses inside."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.data.defaults.bayes_checks import pools_groups
from mixwell.data.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.bayes import BayesModel
from mixwell_workers.bayes.structure import Structure
from mixwell_workers.features.lags import Timeline, follows_previous


@dataclass(frozen=True)
class Design:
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
    def of(cls, panel: Panel, structure: Structure, model: BayesModel) -> Self:
        seen, is_pooled = panel.observed, pools_groups(model, panel)
        timeline = structure.timeline(panel)
        means = np.empty((len(panel.group_names), 0))
        if model.group_means and is_pooled:
            first = np.searchsorted(panel.group, np.arange(len(panel.group_names)))
            means = np.add.reduceat(timeline.values[timeline.slot], first)
            means /= np.bincount(panel.group)[:, None]
            means -= means.mean(axis=0)
        return cls(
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
        return target if self.structure.is_count else target / self.multiplier

    @cached_property
    def follows(self) -> Mask:
        return follows_previous(self.panel)

    @cached_property
    def first_row(self) -> Ints:
        """[group]"""
        return np.flatnonzero(np.diff(self.panel.group, prepend=-1))

    @cached_property
    def column_kinds(self) -> tuple[Ints, Ints, Ints]:
        """The columns that vary by row, those of the calendar, and those fixed within groups."""
        index = np.arange(self.columns.shape[1])
        dated = (index >= len(self.panel.control_terms)) & (index < len(index) - self.group_means)
        fixed = (self.columns == self.columns[self.first_row][self.panel.group]).all(axis=0)
        return index[~dated & ~fixed], index[dated], index[~dated & fixed]

    @property
    def column_order(self) -> Ints:
        """The order of the Stan program's slopes."""
        return np.concatenate(self.column_kinds)

    def group_sums(self, values: Floats) -> Floats:
        """[group, ...] of [row, ...]"""
        return np.add.reduceat(values, self.first_row)

    @cached_property
    def group_level(self) -> Floats:
        """[row] A first guess at the link: its group's mean."""
        if self.structure.is_count:
            overall = (self.observed.sum() + 0.5) / self.multiplier.sum()
            events = self.group_sums(self.observed) + 0.5
            level = np.log(events / (self.group_sums(self.multiplier) + 0.5 / overall))
        else:
            level = self.group_sums(self.observed) / np.bincount(self.panel.group)
        return level[self.panel.group]  # type: ignore[no-any-return]
