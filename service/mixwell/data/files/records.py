"""Formats that come with names and types: Parquet and JSON."""

import re

import polars as pl

from mixwell.data.cells.numbers import narrowed
from mixwell.data.files.outline import Page, named
from mixwell.data.limits import Limits
from mixwell.schemas.problems import invalid


def read_parquet(content: bytes, limits: Limits) -> Page:
    scan = pl.scan_parquet(content)
    schema = scan.collect_schema()
    _refuse_nesting(schema)
    limits.check_shape(rows=scan.select(pl.len()).collect().item(), columns=len(schema))
    scan = scan.cast({pl.Categorical: pl.String, pl.Enum: pl.String})
    lengths = pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum()
    limits.check_bytes(
        sum(column[0] for column in scan.select(lengths).collect(engine="streaming"))
    )
    return _page(scan.collect())


def read_json(text: bytes, limits: Limits) -> Page:
    """A list of row objects, or one object a line. `text` is UTF-8."""
    # Rows need not share their keys, so a short text can make a vast table.
    limits.check_shape(rows=(rows := text.count(b"{")))
    keys = pl.Series([text]).cast(pl.String).str.extract_all(r'"[^"]*"\s*:').explode()
    limits.check_shape(rows, columns=keys.n_unique())
    read = pl.read_ndjson if re.match(rb"\s*\{.*\}\s*\n\s*\{", text) else pl.read_json
    try:
        table = read(text, infer_schema_length=None)
    except pl.exceptions.PolarsError as error:
        place = re.search(r"at character \d+.{0,7}", str(error))
        fault = f"has a fault {place[0]}" if place else "is not a list of row objects"
        message = f"The JSON {fault}. It allows no NaN, comments or trailing commas."
        raise invalid("unreadable_file", message) from error
    _refuse_nesting(table.schema)
    return _page(table.with_columns(narrowed(column) for column in table))


def _refuse_nesting(schema: pl.Schema) -> None:
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
            message = (
                f"`{name}` holds values of the type {dtype.base_type()}. Send a list of rows, in "
                "which each cell is one number, date or text."
            )
            raise invalid("nested_column", message)


def _page(table: pl.DataFrame) -> Page:
    notes: list[str] = []
    return Page(named(table, list(table.columns), notes), "point", notes)
