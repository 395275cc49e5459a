"""Times become numbered periods: the spacing of a time column, and what lies off it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.datetime64] | NDArray[np.int64]
Frequency = Literal["day", "week", "month", "quarter", "year", "period"]
Unit = Literal["day", "month", "fiscal month", "number"]

DAYS_PER_MONTH = 365.25 / 12
NAMED_STEPS: dict[tuple[Unit, int], Frequency] = {
    ("day", 1): "day",
    ("day", 7): "week",
    ("month", 1): "month",
    ("fiscal month", 1): "month",
    ("month", 3): "quarter",
    ("month", 12): "year",
}


@dataclass(frozen=True)
class Grid:
    """Periods of `step` units. Groups may be out of phase: a site's week can begin on any day."""

    unit: Unit
    step: int
    start: float = 0.0
    length: float = DAYS_PER_MONTH
    """Fiscal months, of four or five weeks, lie near `start` + `length` x a whole number."""

    @property
    def frequency(self) -> Frequency:
        return NAMED_STEPS.get((self.unit, self.step), "period")

    @property
    def spacing(self) -> str:
        if self.unit == "number":
            return f"in steps of {self.step}"
        if self.frequency == "period":
            return f"every {self.step} {self.unit}s"
        return f"one {self.frequency} apart"

    def ticks(self, times: Times) -> NDArray[np.int64]:
        if self.unit == "fiscal month":
            return np.rint((times.astype(np.int64) - self.start) / self.length).astype(np.int64)
        return (times.astype("datetime64[M]") if self.unit == "month" else times).astype(np.int64)

    def fits(self, earlier: Times, later: Times) -> NDArray[np.bool_]:
        """Whether each pair of times is a whole number of periods apart."""
        ticks = self.ticks(later) - self.ticks(earlier)
        whole: NDArray[np.bool_] = ticks % self.step == 0
        if self.unit in ("month", "fiscal month"):
            # A week's slack admits month ends and "the first Monday".
            days = later.astype(np.int64) - earlier.astype(np.int64)
            whole &= (ticks > 0) & (
                np.abs(days - ticks * DAYS_PER_MONTH) < 8 + 5 * (self.unit != "month")
            )
        return whole


def settle_grid(earlier: Times, later: Times) -> Grid:
    """The grid of these pairs of successive, different times."""
    unit: Unit = "day" if earlier.dtype.kind == "M" else "number"
    if not len(earlier):
        return Grid(unit, 1)
    steps = later.astype(np.int64) - earlier.astype(np.int64)
    if unit == "day" and np.median(steps) >= 28:
        months, even = Grid("month", 1), np.gcd.reduce(steps)
        monthly = months.fits(earlier, later)
        if not monthly.all() and (fiscal := _fiscal_grid(earlier, later)):
            return fiscal
        if (monthly.all() and even != 28) or (monthly.mean() >= 0.7 and even < 28):
            return Grid("month", _step((months.ticks(later) - months.ticks(earlier))[monthly]))
    return Grid(unit, _step(steps))


def _fiscal_grid(earlier: Times, later: Times) -> Grid | None:
    """Months of whole weeks, as in a 4-4-5 calendar. One may have six, to keep up with the year."""
    steps = later.astype(np.int64) - earlier.astype(np.int64)
    if (steps % 7).any() or not 0.2 <= np.mean(steps == 35) <= 0.5:
        return None
    days = np.union1d(earlier, later).astype(np.int64)
    months = np.r_[0, np.cumsum(np.rint(np.diff(days) / DAYS_PER_MONTH))]
    length, start = np.polyfit(months, days, 1)
    return Grid("fiscal month", 1, start, length)


def _step(steps: NDArray[np.int64]) -> int:
    """What divides every step, unless that is so rare that it must come from a stray time."""
    divisor = np.gcd.reduce(steps)
    if np.mean(steps == divisor) >= 0.2:
        return int(divisor)
    values, counts = np.unique(steps, return_counts=True)
    return int(values[counts.argmax()])
