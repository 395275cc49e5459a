"""Times become numbered periods: the spacing of a time column, and what lies off it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mixwell.data.panel import Frequency, Ints, Mask, Panel
from mixwell.data.roles import Roles

Times = NDArray[np.datetime64] | Ints
Unit = Literal["day", "month", "number"]

FIELD = "columns.time"
DAYS_PER_MONTH = 365.25 / 12
NAMED_STEPS: dict[tuple[Unit, int], Frequency] = {
    ("day", 1): "day",
    ("day", 7): "week",
    ("month", 1): "month",
    ("month", 3): "quarter",
    ("month", 12): "year",
}


@dataclass(frozen=True)
class Grid:
    """Periods of `step` units. Groups may be out of phase: a site's week can begin on any day."""

    unit: Unit
    step: int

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

    def ticks(self, times: Times) -> Ints:
        return (times.astype("datetime64[M]") if self.unit == "month" else times).astype(np.int64)

    def fits(self, earlier: Times, later: Times) -> Mask:
        """Whether each pair of times is a whole number of periods apart."""
        ticks = self.ticks(later) - self.ticks(earlier)
        whole: Mask = ticks % self.step == 0
        if self.unit == "month":
            # A week's slack admits month ends and "the first Monday".
            days = later.astype(np.int64) - earlier.astype(np.int64)
            whole &= (ticks > 0) & (np.abs(days - ticks * DAYS_PER_MONTH) < 8)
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
        if (monthly.all() and even != 28) or (monthly.mean() >= 0.7 and even < 28):
            return Grid("month", _step((months.ticks(later) - months.ticks(earlier))[monthly]))
    return Grid(unit, _step(steps))


def _step(steps: Ints) -> int:
    """What divides every step, unless that is so rare that it must come from a stray time."""
    divisor = np.gcd.reduce(steps)
    if np.mean(steps == divisor) >= 0.2:
        return int(divisor)
    values, counts = np.unique(steps, return_counts=True)
    return int(values[counts.argmax()])


def grid_of(panel: Panel) -> Grid:
    for (unit, step), frequency in NAMED_STEPS.items():
        if frequency == panel.frequency:
            return Grid(unit, step)
    follows = np.diff(panel.group) == 0
    return settle_grid(panel.time[:-1][follows], panel.time[1:][follows])


def read_times(roles: Roles, name: str, frequency: Frequency | None = None) -> Times | None:
    """Dates or whole numbers. `frequency` is that of the fit which these rows continue."""
    column = roles.column(name, FIELD)
    if column is None or roles.refuse_blanks(column, FIELD, "Every row needs a time."):
        return None
    if column.dtype == pl.String:
        dates = column.str.to_date("%Y-%m-%d", strict=False)
        column = column if dates.has_nulls() else dates
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date().to_numpy()
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    broken = ~(np.abs(numbers) < 2**53) | (numbers != np.round(numbers))
    if column.dtype == pl.String:
        broken = _least_like_the_rest(column, broken)
    advice = "Correct it, or give the dates' spelling in the upload option `date_format`."
    if roles.refuse(broken, "not_a_time", name, FIELD, "is not a date or whole number", advice):
        return None
    whole = numbers.astype(np.int64)
    packed = None if frequency == "period" else _packed_dates(whole, frequency)
    if packed is None:
        return whole
    message = f"`{name}` was read as dates: {whole[0]} is {packed[0]}."
    roles.findings.warn("packed_dates", message, name)
    return packed


def _least_like_the_rest(column: pl.Series, broken: Mask) -> Mask:
    """One bad cell leaves a column of dates as text, so blame the cell with an odd shape."""
    shape = column.str.replace_all(r"\d+", "0").str.replace_all(r"\p{L}+", "a")
    odd = broken & (shape != shape.mode().sort()[0]).to_numpy()
    return odd if odd.any() else broken


def _packed_dates(numbers: Ints, frequency: Frequency | None) -> NDArray[np.datetime64] | None:
    """20240304, 202403 and 202452 as dates. As numbers they would leap at each new year."""
    low, high = numbers.min(), numbers.max()
    if low >= 1900_01_01 and high <= 2100_12_31:
        suffix, spelling = "", "%Y%m%d"
    elif low >= 1900_01 and high <= 2100_53 and (frequency or low // 100 < high // 100):
        weekly = frequency == "week" or (numbers % 100).max() > 12
        suffix, spelling = ("1", "%G%V%u") if weekly else ("01", "%Y%m%d")
    else:
        return None
    dates = (pl.Series(numbers).cast(pl.String) + suffix).str.to_date(spelling, strict=False)
    return None if dates.has_nulls() else dates.to_numpy()
