"""Where whole visits may go, and the plan that a schedule of them stands for."""

from dataclasses import dataclass, replace

import numpy as np

from mixwell.ingest.findings import Findings
from mixwell.panel.panel import Floats, Ints, Panel
from mixwell.planning.horizon import MOST_VISITS_IN_A_ROW, are_visits
from mixwell.planning.situation import Situation, check_channels
from mixwell.schemas.allocations import Capacity


@dataclass(frozen=True)
class Visiting:
    """A schedule is the visits in each counted row, of each kind: [row, kind]."""

    situation: Situation
    channels: list[int]
    """[kind] Its place among the panel's channels."""
    per_row: Ints
    """[kind] The most that the fit saw in one group and period."""
    total: Floats
    """[kind]"""
    per_period: Floats
    """[kind]"""
    per_group: Floats
    """[group, kind]"""

    @property
    def current(self) -> Floats:
        return self.situation.panel.exposure[self.situation.counted][:, self.channels]

    def plan(self, schedule: Floats) -> Panel:
        """A visit that is added or dropped costs what the fit's visits did on average."""
        panel, fitted, rows = self.situation.panel, self.situation.fitted, self.situation.counted
        exposure, spend = panel.exposure.copy(), panel.spend.copy()
        for channel, visits in zip(self.channels, schedule.T, strict=True):
            if channel < len(panel.paid):
                usual = fitted.spend[:, channel].sum() / fitted.exposure[:, channel].sum()
                before = exposure[rows, channel]
                own = spend[rows, channel] / np.where(before > 0, before, 1)
                spend[rows, channel] = visits * np.where(before > 0, own, usual)
            exposure[rows, channel] = visits
        return replace(panel, exposure=exposure, spend=spend)


def prepare_visits(
    capacities: dict[str, Capacity], situation: Situation, findings: Findings
) -> Visiting:
    panel, fitted = situation.panel, situation.fitted
    check_channels(capacities, panel.channels, "visits", findings)
    findings.raise_errors()
    channels = [panel.channels.index(name) for name in capacities]
    current = panel.exposure[situation.counted][:, channels].sum(axis=0)
    seen = fitted.exposure[:, channels]
    for (name, capacity), own, now in zip(capacities.items(), seen.T, current, strict=True):
        field = f"visits.{name}"
        if not own.any():
            message = f"`{name}` is zero in all the fit's rows, so its effect is unknown."
            findings.error("unknown_return", message, field)
        elif not are_visits(own):
            message = (
                f"`{name}` is not a count of visits: whole numbers of up to {MOST_VISITS_IN_A_ROW} "
                "in a row. Allocate it with a `budget`."
            )
            findings.error("not_visits", message, field)
        elif not now and capacity.total is None and capacity.per_period is None:
            message = f"The current plan has no `{name}` visits. Give a `total` or `per_period`."
            findings.error("no_capacity", message, field)
    findings.raise_errors()

    total, per_period, per_group = np.array(
        [[own.total, own.per_period, own.per_group] for own in capacities.values()], dtype=float
    ).T
    per_period = np.nan_to_num(per_period, nan=np.inf)
    periods = len(np.unique(panel.period[situation.counted]))
    by_default = np.where(np.isinf(per_period), np.floor(current), per_period * periods)
    lengths = np.bincount(panel.group[situation.counted], minlength=len(panel.group_names))
    different, place = np.unique(lengths, return_inverse=True)
    busiest = np.array([_busiest(fitted, seen, length) for length in different.tolist()])[place]
    return Visiting(
        situation,
        channels,
        per_row=seen.max(axis=0).astype(np.int64),
        total=np.where(np.isnan(total), by_default, total),
        per_period=per_period,
        per_group=np.where(np.isnan(per_group), busiest, per_group),
    )


def _busiest(fitted: Panel, visits: Floats, rows: int) -> Floats:
    """[kind] The most that any group had in so many rows on end, or at that rate if none is so
    long."""
    longest = np.bincount(fitted.group).max()
    running = np.vstack([np.zeros(visits.shape[1]), visits.cumsum(axis=0)])
    first = np.searchsorted(fitted.group, fitted.group)
    since = np.maximum(np.arange(len(fitted)) + 1 - rows, first)
    return np.ceil((running[1:] - running[since]).max(axis=0) * max(rows / longest, 1))  # type: ignore[no-any-return]
