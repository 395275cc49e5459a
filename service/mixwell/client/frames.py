"""Frames to and from Parquet. Polars is imported on first use, and pandas never."""

import io
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl


def from_parquet(content: bytes) -> "pl.DataFrame":
    import polars as pl

    return pl.read_parquet(content)


def to_parquet(frame: Any) -> bytes:
    import polars as pl

    if isinstance(frame, pl.LazyFrame):
        frame = frame.collect()
    elif hasattr(frame, "reset_index") and hasattr(frame, "columns"):
        frame = _from_pandas(frame)
    elif not isinstance(frame, pl.DataFrame):
        kind = type(frame).__name__
        raise TypeError(f"Upload a path, bytes, or a Polars or pandas frame, not a {kind}.")
    file = io.BytesIO()
    frame.write_parquet(file)
    return file.getvalue()


def _from_pandas(frame: Any) -> "pl.DataFrame":
    """Without PyArrow, which `pl.from_pandas` needs. An index of names or dates becomes columns."""
    import polars as pl

    index = frame.index
    says_something = any(index.names) or index.dtype.kind == "M" or hasattr(index, "to_timestamp")
    if says_something and not set(index.names) <= set(frame.columns):
        frame = frame.reset_index()
    columns = []
    for name, column in frame.items():
        if str(column.dtype).startswith("period"):
            column = column.dt.to_timestamp()
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_localize(None)
        values = column.to_numpy()
        if values.dtype.kind == "O" or values.dtype != column.dtype:
            values = column.astype(object).where(column.notna(), None).tolist()
        columns.append(pl.Series(str(name), values, strict=False, nan_to_null=True))
    return pl.DataFrame(columns)
