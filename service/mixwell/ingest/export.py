"""A table as a file to download."""

from typing import IO, Literal

import polars as pl

from mixwell.ingest.names import by_name

# A spreadsheet runs a cell that begins like this as a formula, unless an apostrophe comes first.
# Apostrophes that are there already get one more, so that reading can take exactly one off.
FORMULA_START = r"'*\s*[=+\-@\t\r]"


def write_table(
    table: pl.DataFrame, format: Literal["json", "csv", "parquet"], file: IO[bytes]
) -> None:
    if format == "parquet":
        table.write_parquet(file)
    elif format == "json":
        table.write_json(file)  # type: ignore[call-overload]
    else:
        texts = (pl.String, pl.Categorical, pl.Enum)
        columns = [_guarded(one) if one.dtype in texts else one for one in by_name(table).values()]
        names = _guarded(pl.Series(table.columns, dtype=pl.String))
        guarded = pl.DataFrame(dict(zip(names, columns, strict=True)))
        guarded.write_csv(file)


def _guarded(text: pl.Series) -> pl.Series:
    return text.cast(pl.String).str.replace(f"^({FORMULA_START})", "'${1}")
