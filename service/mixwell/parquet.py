"""Tables to and from Parquet."""

import io

lazy import polars as pl


def to_parquet(table: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def from_parquet(content: bytes) -> pl.DataFrame:
    return pl.read_parquet(content)
