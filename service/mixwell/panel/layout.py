"""Where each row of a table belongs in a panel: its group, time and period."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.ingest.findings import counted
from mixwell.ingest.periods import Grid, Times, settle_grid
from mixwell.panel.panel import Ints, Mask, Panel
from mixwell.panel.roles import Roles
from mixwell.panel.times import read_times

FIELD = "columns.time"
MAX_PERIODS = 1_000_000


@dataclass(frozen=True)
class Layout:
    """Rows sorted by group, then time."""

    order: Ints
    """[row] Index into the table."""
    group_names: tuple[str, ...]
    group: Ints
    time: Times
    is_timed: bool
    """Whether `time` comes from a column, and so can be checked."""

    @property
    def follows(self) -> Ints:
        """The rows that come after another of their group."""
        return np.flatnonzero(np.diff(self.group) == 0) + 1

    @property
    def starts(self) -> Ints:
        """[group] Its first row."""
        return np.searchsorted(self.group, np.arange(len(self.group_names)))

    def in_table(self, rows: Ints | Mask) -> Mask:
        mask = np.zeros(len(self.order), dtype=bool)
        mask[self.order[rows]] = True
        return mask


def lay_out(roles: Roles, fitted: Panel | None = None) -> Layout:
    height = roles.table.height
    labels = roles.labels(roles.group, "columns.group") if roles.group else None
    names: tuple[str, ...] = ("",)
    group = np.zeros(height, dtype=np.int64)
    if roles.group and labels is not None:
        names = tuple(labels.unique().sort())
        roles.warn_of_look_alikes(roles.group, labels)
        group = labels.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)
    times = read_times(roles, roles.time, FIELD, fitted) if roles.time else None
    if times is None or (roles.group and labels is None):
        order = np.argsort(group, kind="stable")
        group = group[order]
        place = np.arange(height) - np.searchsorted(group, group)
        return Layout(order, names, group, place + 1, is_timed=False)
    order = np.lexsort((times, group))
    return Layout(order, names, group[order], times[order], is_timed=True)


def check_spacing(roles: Roles, layout: Layout, grid: Grid | None = None) -> Grid:
    """Settle the grid unless it is given, and report repeats, stray times and gaps."""
    if not (layout.is_timed and roles.time):
        return grid or Grid("number", 1)
    rows = layout.follows
    repeats = layout.time[rows] == layout.time[rows - 1]
    _refuse_repeats(roles, layout, rows[repeats])
    rows = rows[~repeats]
    earlier, later = layout.time[rows - 1], layout.time[rows]
    grid = grid or settle_grid(earlier, later)
    advice = (
        f"Rows are {grid.spacing}, but this one is not a whole number of periods after the one "
        "before it. Correct it, or number the periods in a column of their own."
    )
    stray = layout.in_table(rows[~grid.fits(earlier, later)])
    if not roles.refuse(stray, "uneven_time", roles.time, FIELD, "is out of step", advice):
        _report_gaps(
            roles, layout, rows, (grid.ticks(later) - grid.ticks(earlier)) // grid.step - 1
        )
    return grid


def number_periods(roles: Roles, layout: Layout, grid: Grid, origin: int | None = None) -> Ints:
    ticks = grid.ticks(layout.time)
    period = (ticks - (ticks.min() if origin is None else origin)) // grid.step
    if layout.is_timed and roles.time and period.max() >= MAX_PERIODS:
        far = layout.in_table(np.abs(period - np.median(period)) >= MAX_PERIODS / 2)
        advice = f"Rows are {grid.spacing}, and may span at most {MAX_PERIODS:,} periods."
        roles.refuse(far, "time_span", roles.time, FIELD, "is far from the other times", advice)
    return period


def _refuse_repeats(roles: Roles, layout: Layout, rows: Ints) -> None:
    if not len(rows):
        return
    row = rows[layout.order[rows].argmin()]
    first, second = int(layout.order[row - 1]), int(layout.order[row])
    message = f"`{roles.time}` has the same period in row {first + 1} and {roles.place(second)}"
    message += f", and repeats in {counted(len(rows) - 1, 'more row')}. " if len(rows) > 1 else ". "
    if roles.group:
        message += f"Each `{roles.group}` takes one row per period: add them up, or remove one."
    else:
        message += "Keep one row per period, or set `columns.group` if these are sites or geos."
    roles.findings.error("duplicate_period", message, FIELD, roles.time, second + 1)


def _report_gaps(roles: Roles, layout: Layout, rows: Ints, missing: Ints) -> None:
    """`missing` counts the periods that are absent just before each of `rows`."""
    if not missing.any():
        return
    index = int(layout.order[rows[missing.argmax()]])
    message = (
        f"`{roles.time}` skips {counted(int(missing.sum()), 'period')} in "
        f"{counted(int(np.count_nonzero(missing)), 'gap')}; the longest "
        f"({missing.max():,}) ends at {roles.place(index)}. "
    )
    if missing.sum() > max(50 * len(layout.order), 10_000):
        message += "That leaves almost every period empty. Is one of the times mistyped?"
        roles.findings.error("time_span", message, FIELD, roles.time, index + 1)
    else:
        message += "A missing period has no target and no exposure. Add its row if it had any."
        roles.findings.warn("gaps", message, roles.time, index + 1)
