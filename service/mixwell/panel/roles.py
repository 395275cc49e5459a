"""A table's columns, read in the roles that a request gives them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.ingest.cells.numbers import read_numbers
from mixwell.ingest.cells.text import MISSING, look_alikes
from mixwell.ingest.findings import Findings, counted, did_you_mean, shortened
from mixwell.ingest.names import cells_of
from mixwell.panel.panel import Floats, Mask
from mixwell.schemas.base import LARGEST_NUMBER


@dataclass(frozen=True)
class Roles:
    """Each method reports what is wrong and returns a stand-in, so that checking can go on.

    Arrays are in the table's own row order.
    """

    table: pl.DataFrame
    findings: Findings
    time: str | None = None
    group: str | None = None
    subject: str = "data"

    def column(self, name: str, field: str) -> pl.Series | None:
        if name in self.table.columns:
            return cells_of(self.table, name)
        message = (
            f"The {self.subject} has no column `{name}`. {did_you_mean(name, self.table.columns)}"
        )
        self.findings.error("unknown_column", message, field, name)
        return None

    def place(self, index: int) -> str:
        """Such as `row 41 (Berlin, 2024-03-04)`."""
        names = [name for name in (self.group, self.time) if name and name in self.table.columns]
        keys = [shortened(key) for name in names if (key := self.table[index, name]) is not None]
        return f"row {index + 1}" + (f" ({', '.join(keys)})" if keys else "")

    def refuse(self, rows: Mask, code: str, name: str, field: str, fault: str, advice: str) -> bool:
        """Report the first of these rows, if there are any."""
        if not rows.any():
            return False
        first, others = int(rows.argmax()), int(rows.sum()) - 1
        value = self.table[first, name]
        message = f"`{name}` {fault} in {self.place(first)}"
        message += "" if value is None else f": {shortened(value)}"
        message += f", and in {counted(others, 'more row')}" if others else ""
        self.findings.error(code, f"{message}. {advice}", field, name, first + 1)
        return True

    def refuse_blanks(self, name: str, field: str, advice: str) -> bool:
        column = cells_of(self.table, name)
        blank = (column.fill_nan(None) if column.dtype.is_float() else column).is_null().to_numpy()
        return self.refuse(blank, "missing_value", name, field, "is missing", advice)

    def numbers(self, name: str, field: str, if_blank: str | None = None) -> Floats | None:
        """NaN where blank. With `if_blank`, a blank is an error and that is the advice."""
        column = self.column(name, field)
        if column is None:
            return None
        if column.dtype.is_temporal():
            self.findings.error("not_a_number", f"`{name}` holds dates, not numbers.", field, name)
            return None
        if column.dtype.is_float():
            column = column.fill_nan(None)
        numbers = column.cast(pl.Float64, strict=False).to_numpy()
        unusable = ~(np.abs(numbers) < LARGEST_NUMBER) & column.is_not_null().to_numpy()
        if unusable.any():
            advice = "Correct it, or name it in the upload option `missing` if it means no value."
            self.refuse(
                likeliest_typos(column, unusable), "not_a_number", name, field,
                "is not a number", advice,
            )  # fmt: skip
            return None
        if if_blank and self.refuse_blanks(name, field, if_blank):
            return None
        return numbers

    def labels(self, name: str, field: str) -> pl.Series | None:
        """Text, with no blanks."""
        column = self.column(name, field)
        if column is None or self.refuse_blanks(name, field, "Every row needs a value."):
            return None
        if column.dtype.is_float():
            numbers = column.to_numpy()
            advice = f"To keep ids as they were typed, upload with `text={name}`."
            broken = ~(np.abs(numbers) < 2**53) | (numbers != np.round(numbers))
            if self.refuse(broken, "not_a_label", name, field, "is not a whole number", advice):
                return None
            column = column.cast(pl.Int64)
        return column.cast(pl.String)

    def warn_of_look_alikes(self, name: str, labels: pl.Series) -> None:
        if remark := look_alikes(labels):
            self.findings.warn("similar_labels", f"In `{name}`, {remark}", name)

    def or_unknown(self, numbers: Floats | None) -> Floats:
        return np.full(self.table.height, np.nan) if numbers is None else numbers


def likeliest_typos(column: pl.Series, unusable: Mask) -> Mask:
    """One word leaves a whole column as text, so blame the word and not `$1,200` beside it."""
    if column.dtype != pl.String:
        return unusable
    words: Mask = (
        unusable
        & (read_numbers(column).unreadable & ~column.str.contains(MISSING))
        .fill_null(False)
        .to_numpy()
    )
    return words if words.any() else unusable
