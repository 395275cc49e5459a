"""The amounts that an allocation chooses, and the plan that they stand for."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.panel.reach import at_frequency
from mixwell.planning.changes import scaled
from mixwell.planning.situation import Situation
from mixwell.schemas.results import Curves


@dataclass(frozen=True)
class Spending:
    """One amount for each cell: a paid channel's spend within the window or, if it may move, in
    one period, one group or both. Within a cell, spend keeps its pattern and its cost."""

    situation: Situation
    scales_whole: bool = False
    """Whether channels are scaled in every period and their history, not just in the window."""
    by_period: bool = False
    local: tuple[int, ...] = ()
    """The channels that have a cell for each group."""
    at_best_frequency: bool = False
    """Whether reach channels are bought at the fit's best frequency, and not at the plan's."""

    @property
    def is_by_channel(self) -> bool:
        return not (self.by_period or self.local)

    @cached_property
    def cell(self) -> Ints:
        """[row, paid channel] Meaningless in rows that cannot be reached from a cell."""
        panel, counted = self.situation.panel, self.situation.counted
        channel = np.arange(len(panel.paid))
        key = channel * len(panel.group_names) + np.outer(panel.group, np.isin(channel, self.local))
        key = key * (panel.period.max() + 1) + panel.period[:, None] * self.by_period
        keys = np.unique(key[counted])
        return np.minimum(np.searchsorted(keys, key), len(keys) - 1)  # type: ignore[no-any-return]

    @cached_property
    def channel(self) -> Ints:
        """[cell]"""
        cells = self.cell[self.situation.counted]
        return np.unique(cells, return_index=True)[1] % cells.shape[1]  # type: ignore[no-any-return]

    @cached_property
    def current(self) -> Floats:
        """[cell]"""
        return self.by_cell(self.situation.panel.spend)

    @cached_property
    def usual(self) -> Floats:
        """[cell] Its part of the channel's spend, were that even over periods. For a channel with
        none in the window, at the fit's mean rate."""
        spent, rate = np.bincount(self.channel, self.current), self._weight.sum(axis=0)
        was_used = self.situation.fitted.spend.any(axis=0)
        return self.by_cell(self._weight * np.where(spent > 0, spent / rate, was_used))

    @property
    def unit(self) -> Floats:
        """[cell] A scale for its spend that is above zero."""
        mean = np.bincount(self.channel, self.usual) / np.bincount(self.channel)
        return np.maximum(self.usual, np.where(mean > 0, mean / 1e3, 1.0)[self.channel])

    @cached_property
    def share(self) -> Floats:
        """[row, paid channel] Its part of its cell's spend."""
        spend = self.situation.panel.spend * self.situation.counted[:, None]
        pattern = np.where(self.current[self.cell] > 0, spend, self._weight)
        return _ratio(pattern, self.by_cell(pattern)[self.cell])

    @cached_property
    def bought(self) -> Floats:
        """[row, paid channel] The exposure that a unit of its cell's spend buys there."""
        current = self.current[self.cell]
        own = _ratio(self._base.exposure[:, : current.shape[1]], current)
        return np.where(current > 0, own * self.situation.counted[:, None], self.share * self._rate)

    def plan(self, spend: Floats) -> Panel:
        situation, paid = self.situation, self.cell.shape[1]
        factors = np.divide(spend, self.current, out=np.ones(len(spend)), where=self.current > 0)
        moving = self._moving
        by_row, by_group = np.ones_like(self._base.exposure), np.ones_like(self._base.history)
        by_row[moving, :paid] = factors[self.cell[moving]]
        if self.scales_whole:
            by_group[np.unique(situation.panel.group[moving]), :paid] = factors
        plan = scaled(self._base, by_row, by_group)
        if (added := spend * (self.current == 0)).any():
            plan.spend[:] += added[self.cell] * self.share
            plan.exposure[:, :paid] += added[self.cell] * self.bought
        return plan

    def by_cell(self, values: Floats) -> Floats:
        """[cell] The sums of [row, paid channel] within the window."""
        counted = self.situation.counted
        values = np.broadcast_to(values, self.cell.shape)
        return np.bincount(self.cell[counted].ravel(), values[counted].ravel()).astype(float)

    def sums(self, chosen: Mask, keys: Ints | int = 0, count: int = 1) -> sparse.csr_array:
        """[key, cell] Adds up the `chosen` spend by its `keys`, both [row, paid channel]."""
        chosen, keys, _ = np.broadcast_arrays(chosen, keys, self.cell)
        chosen = chosen & self.situation.counted[:, None]
        places = keys[chosen], self.cell[chosen]
        return sparse.csr_array((self.share[chosen], places), shape=(count, len(self.current)))

    def carryover(self, rows: Mask) -> list[sparse.csr_array]:
        """For each paid channel, [one of these rows, row]: the weight in its adstock."""
        panel, lags = self.situation.panel, np.arange(self.situation.lags + 1)
        curves = Curves.model_validate_json(self.situation.stored.outputs.document("curves"))
        means = {own.channel: np.abs(own.mean) for own in curves.carryover}
        lags = lags[: max(map(len, means.values()))]
        key = panel.group * (panel.period.max() + len(lags)) + panel.period
        earlier = key[rows, None] - lags
        source = np.searchsorted(key, earlier)
        row, lag = np.nonzero(key[source] == earlier)
        matrices = []
        for name in panel.paid:
            weights = np.zeros(len(lags))
            weights[: len(means[name])] = means[name][: len(lags)]
            weights = weights / weights.sum() if weights.any() else 1.0 * (lags == 0)
            # Faint tails would only slow the solver.
            kept = weights[lag] > weights.max() / 1e3
            places = row[kept], source[row[kept], lag[kept]]
            matrices.append(
                sparse.csr_array((weights[lag[kept]], places), (len(earlier), len(key)))
            )
        return matrices

    def exposure(self, channel: int) -> sparse.csr_array:
        """[row, cell] `bought`, for one channel."""
        rows = np.flatnonzero(self.situation.counted)
        places, shape = (rows, self.cell[rows, channel]), (len(self.cell), len(self.current))
        return sparse.csr_array((self.bought[rows, channel], places), shape=shape)

    @property
    def _moving(self) -> Mask:
        return self.situation.changeable if self.scales_whole else self.situation.counted

    @cached_property
    def _weight(self) -> Floats:
        """[row, paid channel] Its group's past mean, and never quite zero within the window. A new
        group is taken to be an average one."""
        situation, panel = self.situation, self.situation.panel
        past, overall = situation.given & ~situation.planned, situation.fitted.spend.mean(axis=0)
        rows = np.bincount(panel.group[past], minlength=len(panel.group_names))[:, None]
        spent = np.zeros((len(rows), len(overall)))
        np.add.at(spent, panel.group[past], panel.spend[past])
        means = np.where(rows > 0, spent / np.maximum(rows, 1), overall)[panel.group]
        means = np.where(means[situation.counted].any(axis=0), means, overall)
        return (
            np.maximum(means, 1e-6 * np.where(overall > 0, overall, 1)) * situation.counted[:, None]
        )

    @cached_property
    def _rate(self) -> Floats:
        """[row, paid channel] Exposure per unit of spend: its group's here, or else the fit's.

        What reach costs goes by its impressions."""
        situation, paid = self.situation, self.cell.shape[1]
        panel, fitted, counted = self._rebought, situation.fitted, situation.counted
        bought, spend = np.zeros((2, len(panel.group_names), paid))
        np.add.at(bought, panel.group[counted], panel.impressions[counted, :paid])
        np.add.at(spend, panel.group[counted], panel.spend[counted])
        past = _ratio(fitted.impressions[:, :paid].sum(axis=0), fitted.spend.sum(axis=0))
        rate = np.where(spend > 0, _ratio(bought, spend), past / situation.costs[:paid])
        return rate[panel.group] / panel.per_person[:, :paid]

    @cached_property
    def _rebought(self) -> Panel:
        """The current plan, at the frequencies that are to be bought."""
        situation = self.situation
        wanted = situation.stored.summary.best_frequencies if self.at_best_frequency else {}
        return at_frequency(situation.panel, self._moving, wanted, situation.lags + 1)

    @cached_property
    def _base(self) -> Panel:
        """Last year's cheap weeks are no promise, so between periods only stated costs differ."""
        situation, panel = self.situation, self._rebought
        if not self.by_period:
            return panel
        exposure, levelled = panel.exposure.copy(), np.outer(situation.counted, ~situation.priced)
        np.copyto(exposure[:, : len(panel.paid)], panel.spend * self._rate, where=levelled)
        return replace(panel, exposure=exposure)


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)
