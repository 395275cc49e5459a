"""A column that is to be the time of each row."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mixwell.ingest.cells.candidates import unreadable_dates
from mixwell.ingest.periods import Times
from mixwell.panel.panel import Ints, Panel
from mixwell.panel.roles import Roles

# Days as a spreadsheet numbers them, from 1990 to 2049.
SERIAL_OF_1970, SERIALS = 25_569, range(32_874, 54_789)


def read_times(roles: Roles, name: str, field: str, fitted: Panel | None = None) -> Times | None:
    """Dates or whole numbers. `fitted` is the panel that these rows continue."""
    column = roles.column(name, field)
    if column is None or roles.refuse_blanks(name, field, "Every row needs a time."):
        return None
    if column.dtype == pl.String:
        dates = column.str.to_date("%Y-%m-%d", strict=False)
        column = column if dates.has_nulls() else dates
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.date().to_numpy()
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    broken = ~(np.abs(numbers) < 2**53) | (numbers != np.round(numbers))
    if column.dtype == pl.String and broken.mean() > 0.5:
        # One bad cell leaves a column of dates as text, so blame that cell.
        cells = column.unique()
        odd = column.is_in(cells.filter(unreadable_dates(cells, name)).implode()).to_numpy()
        broken = odd if odd.any() else broken
    advice = "Correct or remove the row, or give the spelling in the upload option `date_format`."
    if roles.refuse(broken, "not_a_time", name, field, "is not a date or whole number", advice):
        return None
    whole = numbers.astype(np.int64)
    is_weekly = fitted.frequency == "week" if fitted else bool(re.search("(?i)week|wk", name))
    if fitted and not fitted.has_dates:
        return whole
    packed = _packed_dates(whole, is_weekly, expected=fitted is not None)
    if packed is None:
        return whole
    message = f"`{name}` was read as dates: {whole[0]} is {packed[0]}."
    roles.findings.warn("packed_dates", message, name)
    return packed


def _packed_dates(numbers: Ints, is_weekly: bool, expected: bool) -> NDArray[np.datetime64] | None:
    """Dates written as 20240304, 202403, 202452 or 45355. Most would leap at each new year."""
    low, high = int(numbers.min()), int(numbers.max())
    if low in SERIALS and high in SERIALS:
        return (numbers - SERIAL_OF_1970).astype("datetime64[D]")
    if low >= 1900_01_01 and high <= 2100_12_31:
        suffix, spelling = "", "%Y%m%d"
    elif low >= 1900_01 and high <= 2100_53:
        is_weekly = is_weekly or int((numbers % 100).max()) > 12
        if not (is_weekly or expected or low // 100 < high // 100):
            return None  # Weeks or months of one year: either way, they count as they should.
        suffix, spelling = ("1", "%G%V%u") if is_weekly else ("01", "%Y%m%d")
    else:
        return None
    dates = (pl.Series(numbers).cast(pl.String) + suffix).str.to_date(spelling, strict=False)
    return None if dates.has_nulls() else dates.to_numpy()
