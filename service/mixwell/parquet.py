"""Tables to and from Parquet. Polars is imported late: Celery and the client start without it."""

import io
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl


def to_parquet(table: "pl.DataFrame") -> bytes:
    file = io.BytesIO()
    table.write_parquet(file)
    return file.getvalue()


def from_parquet(content: bytes) -> "pl.DataFrame":
    import polars as pl

    return pl.read_parquet(content)
