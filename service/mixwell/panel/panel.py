"""A checked dataset as arrays: what models are fitted to, and what they predict for."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mixwell.ingest.periods import NAMED_STEPS, Frequency, Grid, settle_grid
from mixwell.schemas.base import Window
from mixwell.schemas.problems import invalid

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Control:
    """One numeric column of the baseline: a number, or the indicator of one category."""

    column: str
    level: str | None = None

    @property
    def term(self) -> str:
        return self.column if self.level is None else f"{self.column}={self.level}"


@dataclass(frozen=True)
class Panel:
    """Rows sorted by group, then period. A missing period has no row and no exposure."""

    group_names: tuple[str, ...]
    """Sorted. A single series has the one name ""."""
    group: Ints
    """[row] Index into `group_names`."""
    period: Ints
    """[row] Steps of `frequency` since the earliest time; without a time column, the row's
    place in its group."""
    time: NDArray[np.datetime64] | Ints
    """[row] As the user has it: datetime64[D] or whole numbers. Without a time column,
    `period` + 1."""
    frequency: Frequency
    """`period` where time is a whole number, is absent, or has a spacing with no name."""
    target: Floats
    """[row] NaN where it is missing; that row's exposure still carries over."""
    channels: tuple[str, ...]
    """Paid channels, then organic ones."""
    exposure: Floats
    """[row, channel]"""
    spend: Floats
    """[row, paid channel]"""
    history: Floats
    """[group, channel] Exposure in each period before the group's first row."""
    control_terms: tuple[Control, ...]
    """The first level of each category has no term, and nor has a redundant control."""
    controls: Floats
    """[row, control term] In the user's units."""
    size: Floats | None
    """[row] Above zero."""
    value: Floats
    """[row] Money per unit of the target; 1 without `columns.value`."""
    regions: tuple[str, ...] = ()
    """[group] Empty without `columns.region`."""
    ad_frequency: Floats | None = None
    """[row, channel] Mean impressions per person, in a channel whose exposure is reach: at least 1,
    and its usual one in a row with no reach. 0 in other channels, and None if all are such."""

    def __len__(self) -> int:
        return len(self.group)

    @property
    def paid(self) -> tuple[str, ...]:
        return self.channels[: self.spend.shape[1]]

    @property
    def per_person(self) -> Floats:
        """[row, channel] `ad_frequency`, with 1 for a channel that has none."""
        if self.ad_frequency is None:
            return np.ones_like(self.exposure)
        return np.maximum(self.ad_frequency, 1)

    @property
    def impressions(self) -> Floats:
        """[row, channel] What spend pays for: reach times frequency, or else the exposure."""
        return self.exposure * self.per_person

    @property
    def observed(self) -> Mask:
        return ~np.isnan(self.target)

    @property
    def target_varies(self) -> bool:
        """Per unit of size or, where groups have no size but their target, within any group."""
        seen = self.observed
        target = self.target[seen] / (1 if self.size is None else self.size[seen])
        changes = ~np.isclose(target[1:], target[:-1], rtol=1e-12, atol=0)
        if self.size is None:
            changes &= np.diff(self.group[seen]) == 0
        return bool(changes.any())

    @property
    def has_dates(self) -> bool:
        return self.time.dtype.kind == "M"

    @property
    def grid(self) -> Grid:
        follows = np.diff(self.group) == 0
        seen = settle_grid(self.time[:-1][follows], self.time[1:][follows])
        named = (Grid(*key) for key, name in NAMED_STEPS.items() if name == self.frequency)
        return seen if seen.unit == "fiscal month" else next(named, seen)

    @property
    def days_per_period(self) -> float | None:
        """On average. None where time is not a date."""
        if not self.has_dates:
            return None
        named = {"day": 1, "week": 7, "month": 30.4375, "quarter": 91.3125, "year": 365.25}
        days = np.ptp(self.time.astype(np.int64))
        return named.get(self.frequency) or int(days) / max(int(np.ptp(self.period)), 1)

    @property
    def first_row(self) -> Ints:
        """[group]"""
        return np.searchsorted(self.group, np.arange(len(self.group_names)))

    @property
    def last_row(self) -> Ints:
        return np.searchsorted(self.group, np.arange(len(self.group_names)), "right") - 1

    @property
    def first_period(self) -> Ints:
        return self.period[self.first_row]

    def group_sums(self, values: Floats) -> Floats:
        """[group, ...] of [row, ...]"""
        return np.add.reduceat(values, self.first_row)

    def group_means(self, values: Floats) -> Floats:
        return (self.group_sums(values).T / np.bincount(self.group)).T

    @property
    def longest_group(self) -> int:
        """In periods, gaps included."""
        return int((self.period - self.first_period[self.group]).max()) + 1

    def keys(self) -> pl.DataFrame:
        """The `group` (null for a single series) and `time` that begin every row-wise table."""
        names = pl.Series([name or None for name in self.group_names], dtype=pl.String)
        return pl.DataFrame({"group": names.gather(self.group), "time": self.time})

    def rows_in(self, window: Window | None, groups: list[str] | None = None) -> Mask:
        """The rows within a window and, if given, in these groups."""
        rows = np.ones(len(self), dtype=bool)
        window = window or Window()
        for end, holds in ((window.start, np.greater_equal), (window.end, np.less_equal)):
            if end is None:
                continue
            if isinstance(end, int) == self.has_dates:
                kind = "dates" if self.has_dates else "whole numbers"
                raise invalid("wrong_time_type", f"Time is in {kind} here, but {end} is not one.")
            rows &= holds(self.time, end if isinstance(end, int) else np.datetime64(end))
        if groups is not None:
            if unknown := sorted(set(groups) - set(self.group_names)):
                raise invalid("unknown_group", f"The data has no group `{unknown[0]}`.")
            rows &= np.isin(self.group_names, groups)[self.group]
        return rows

    def take(self, rows: Mask) -> Panel:
        """Only these rows, and only the groups that have any. Periods keep their numbers."""
        kept, group = np.unique(self.group[rows], return_inverse=True)
        return replace(
            self,
            group_names=tuple(self.group_names[index] for index in kept),
            group=group,
            period=self.period[rows],
            time=self.time[rows],
            target=self.target[rows],
            exposure=self.exposure[rows],
            spend=self.spend[rows],
            history=self.history[kept],
            controls=self.controls[rows],
            size=None if self.size is None else self.size[rows],
            value=self.value[rows],
            ad_frequency=None if self.ad_frequency is None else self.ad_frequency[rows],
            regions=self.regions and tuple(self.regions[index] for index in kept),
        )

    def with_steady_history(self, periods: int) -> Panel:
        """Assume that each group's mean exposure over its first periods also came before them."""
        early = self.take(self.period < self.first_period[self.group] + periods)
        return replace(self, history=early.group_means(early.exposure))
