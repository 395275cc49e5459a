"""Dated rows are added up by group and period. Event logs and exports share this."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np
import polars as pl

from mixwell.ingest.findings import Findings, counted, shortened
from mixwell.ingest.names import by_name
from mixwell.panel.panel import Floats, Ints
from mixwell.panel.roles import Roles
from mixwell.panel.times import read_times
from mixwell.schemas.datasets import Period

KEYS = ["group", "start"]
"""What tells the rows of a result apart. A table without groups has one, called ""."""


@dataclass(frozen=True)
class Calendar:
    period: Period
    weekday: int = 0
    """On which weeks begin, from 0 for Monday."""

    @property
    def every(self) -> str:
        return {"day": "1d", "week": "1w", "month": "1mo"}[self.period]

    def start(self, day: pl.Expr) -> pl.Expr:
        """The first day of its period."""
        shift = timedelta(days=self.weekday if self.period == "week" else 0)
        return (day - shift).dt.truncate(self.every) + shift

    def end(self, start: pl.Expr) -> pl.Expr:
        return start.dt.offset_by(self.every) - timedelta(days=1)


class Tally:
    """Puts entries, which have `KEYS` and a `name`, into a column of `rows` for each name."""

    def __init__(self, rows: pl.DataFrame, entries: pl.DataFrame, names: Sequence[str]) -> None:
        numbered = rows.select(KEYS).with_row_index("place")
        row = entries.select(KEYS).join(numbered, KEYS, "left", maintain_order="left")["place"]
        column = entries["name"].cast(pl.Enum(names)).to_physical().cast(pl.Int64)
        self._shape = len(names), rows.height
        self._cells: Ints = (column * rows.height + row).to_numpy()

    def sums(self, amounts: Floats | None = None) -> Floats:
        """[name, row] Of each entry's amount, or else of ones. Zero where there is no entry."""
        sums = np.bincount(self._cells, amounts, minlength=self._shape[0] * self._shape[1])
        return sums.reshape(self._shape).astype(np.float64, copy=False)


def read_days(roles: Roles, name: str, field: str, may_be_blank: bool = False) -> pl.Series | None:
    column = roles.column(name, field)
    if column is None:
        return None
    blank = column.is_null()
    if may_be_blank and blank.all():
        return column.cast(pl.Date)
    if may_be_blank:
        stand_in = column.fill_null(strategy="backward").fill_null(strategy="forward")
        roles = replace(roles, table=pl.DataFrame(by_name(roles.table) | {name: stand_in}))
    times = read_times(roles, name, field)
    if times is not None and times.dtype.kind != "M":
        roles.findings.error("not_a_date", f"`{name}` holds numbers, not dates.", field, name)
        return None
    return None if times is None else pl.Series(times).set(blank, None)


def refuse_name_clashes(names: Iterable[str], field: str, advice: str, findings: Findings) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            message = f"The result would have two columns named `{name}`. {advice}"
            findings.error("duplicate_column", message, field, name)
        if len(name) > 200:
            message = f"The column name `{shortened(name)}` would be over 200 characters long."
            findings.error("long_column_name", message, field)


def left_out(entries: pl.DataFrame, subject: str, noun: str) -> Iterator[str]:
    """A note for each `reason` among entries, which also have a `row`, a `group` and a `day`."""
    for (why,), outside in entries.drop_nulls("reason").group_by("reason", maintain_order=True):
        rows = outside.unique("row", keep="first", maintain_order=True)
        first = rows.head(10).select("row", "group", "day").rows()
        shown = ", ".join(f"row {row} ({_place(group, day)})" for row, group, day in first)
        more = f", and more, from {rows['day'].min()!s} to {rows['day'].max()!s}"
        count = counted(rows.height, noun)
        yield f"Left out of {subject}, {count} {why}: {shown}{more * (rows.height > 10)}."


def places(rows: pl.DataFrame, calendar: Calendar) -> str:
    """Such as `2 weeks (Berlin, 2024-03-04; Bonn, 2024-03-11)`."""
    shown = "; ".join(_place(*row) for row in rows.head(10).select(KEYS).rows())
    return f"{counted(rows.height, calendar.period)} ({shown}{'; and more' * (rows.height > 10)})"


def _place(group: str, day: object) -> str:
    return f"{shortened(group)}, {day}" if group else str(day)
