"""The likelihood as weighted least squares, with the groups' intercepts integrated out."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.design import Design


@dataclass(frozen=True)
class Working:
    design: Design
    response: Floats
    """[row] The target, linearised on the link scale."""
    precision: Floats
    """[row] Of the response."""
    group_sd: float

    @cached_property
    def row_weight(self) -> Floats:
        """[row] Adds up to 1 in each group."""
        return self.precision / self.design.group_sums(self.precision)[self.design.panel.group]

    @cached_property
    def _ones(self) -> Floats:
        return self._whiten(np.ones((len(self.response), 1)))

    @cached_property
    def level_precision(self) -> Floats:
        """[group] What the data alone say of each level."""
        return self.design.group_sums(self._ones[:, 0] ** 2)

    @property
    def reliability(self) -> Floats:
        """[group] The part of each level's posterior precision that comes from its data."""
        return self.level_precision / (self.level_precision + self.group_sd**-2)

    def centres(self, columns: Floats) -> Floats:
        """[column] The mean over groups of each group's weighted mean."""
        return self.row_weight @ columns / len(self.level_precision)

    def split(self, columns: Floats) -> tuple[Floats, Floats]:
        """Whitened departures from the groups' means [row, column], and those [group, column]."""
        whitened = self._whiten(columns)
        means = self.design.group_sums(self._ones * whitened) / self.level_precision[:, None]
        whitened -= self._ones * means[self.design.panel.group]
        return whitened, means

    def stack(self, columns: Floats) -> Floats:
        """[row + group, column] On these, ordinary least squares is the mixed model."""
        within, means = self.split(columns)
        return np.vstack([within, means * (np.sqrt(self.reliability) / self.group_sd)[:, None]])

    def _whiten(self, columns: Floats) -> Floats:
        return np.sqrt(self.precision)[:, None] * columns
