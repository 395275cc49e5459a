"""A user's frame as a Polars one. Polars is imported on first use, and pandas never."""

from datetime import date
from typing import Any

lazy import polars as pl


def to_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        return _from_pandas(frame)
    if not isinstance(frame, pl.DataFrame):
        kind = type(frame).__name__
        raise TypeError(f"Upload a path, bytes, or a Polars or pandas frame, not a {kind}.")
    return frame


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Without PyArrow, which `pl.from_pandas` needs. An index of names or dates becomes columns."""
    index = frame.index
    says_something = any(index.names) or index.dtype.kind not in "iu"
    if says_something and not set(index.names) <= set(frame.columns):
        frame = frame.reset_index()
    columns = []
    for name, column in frame.items():
        if str(column.dtype).startswith("period"):
            column = column.dt.to_timestamp()
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_localize(None)
        values = column.to_numpy()
        if values.dtype.kind == "M":
            values = values.astype("datetime64[us]")  # Polars refuses pandas's whole seconds.
        elif values.dtype.kind == "O" or values.dtype != column.dtype:
            values = column.astype(object).where(column.notna(), None).tolist()
            if len({isinstance(value, date) for value in values if value is not None}) > 1:
                # Or Polars would turn the dates into numbers, to match the other cells.
                values = [None if value is None else str(value) for value in values]
        columns.append(pl.Series(str(name), values, strict=False, nan_to_null=True))
    return pl.DataFrame(columns)
