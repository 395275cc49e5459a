"""The fast way to read a column of numbers as a program writes them."""

from dataclasses import dataclass

import polars as pl

from mixwell.ingest.cells.numbers import Mark, narrowed
from mixwell.ingest.cells.text import MISSING, looks_like_ids

# Cells that settle cheaply that a column is not of some kind.
PROBE = 20
# 1.234 may be a thousand, 01.2020 a month, and twenty digits an id.
DOUBTFUL = r"^[-+]?(?:\d+|[1-9]\d{0,2}\.\d{3})$|^\d\d\.\d{4}$"


@dataclass(frozen=True)
class Plain:
    numbers: pl.Series
    mark: Mark | None
    """None if the numbers do not show one."""
    blanks: list[str]
    """The spellings, such as `NA`, that were read as missing."""


def plain_numbers(column: pl.Series) -> Plain | None:
    """None unless every cell is beyond doubt."""
    head = column.head(PROBE)
    if _cast(head, pl.Int64) and (whole := _cast(column, pl.Int64)):
        cells = column.filter(whole.numbers.is_not_null())
        return None if cells.is_empty() or looks_like_ids(cells) else whole
    if _cast(head, pl.Float64) and (plain := _decimals(column, "point")):
        return plain
    if _cast(_with_points(head), pl.Float64) and not column.str.contains(".", literal=True).any():
        return _decimals(_with_points(column), "comma")
    return None


def _with_points(column: pl.Series) -> pl.Series:
    return column.str.replace(",", ".", literal=True)


def _decimals(column: pl.Series, mark: Mark) -> Plain | None:
    plain = _cast(column, pl.Float64)
    if not plain:
        return None
    cells = column.filter(plain.numbers.is_not_null())
    if cells.head(PROBE).str.contains(DOUBTFUL).all() and cells.str.contains(DOUBTFUL).all():
        return None
    numbers = narrowed(plain.numbers)
    return Plain(numbers, mark if numbers.dtype.is_float() else None, plain.blanks)


def _cast(column: pl.Series, dtype: type[pl.DataType]) -> Plain | None:
    numbers = column.cast(dtype, strict=False)
    if numbers.dtype.is_float() and not numbers.is_finite().all():
        numbers = numbers.set(~numbers.is_finite(), None)
    if numbers.null_count() == column.null_count():
        return Plain(numbers, None, [])
    blanks = column.filter(numbers.is_null()).drop_nulls().unique(maintain_order=True)
    if not blanks.str.contains(f"^$|{MISSING}").all():
        return None
    return Plain(numbers, None, [blank for blank in blanks if blank])
