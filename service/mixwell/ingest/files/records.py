"""Formats that come with names and types: Parquet and JSON."""

import json
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import polars as pl

from mixwell.ingest.cells.numbers import narrowed
from mixwell.ingest.files.outline import Page, named
from mixwell.ingest.limits import Limits
from mixwell.ingest.names import by_name
from mixwell.schemas.problems import InvalidInputError, invalid

# Parsing takes many times the memory of the text, so it is done a batch at a time.
BATCH_BYTES = 2_000_000
_SPACE = re.compile(r"\s*")
_BETWEEN = {True: re.compile(r"\s*(?:,\s*(?!\])|(?=\]))"), False: _SPACE}
"""What follows a row, by whether the rows are in a list."""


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
    return _page(by_name(scan.collect()))


def read_json(text: bytes, limits: Limits) -> Page:
    """A list of row objects, or one object a line. `text` is UTF-8."""
    limits.check_shape(rows=text.count(b"{"))
    batches = []
    for height, rows in _batches(text, limits):
        try:
            batch = pl.read_json(b"[%b]" % rows, infer_schema_length=None)
        except pl.exceptions.PolarsError as error:
            raise _unreadable("has a value that cannot be read") from error
        _refuse_nesting(batch.schema)
        batches.append((height, by_name(batch)))
    names = dict.fromkeys(name for _, columns in batches for name in columns)
    blank = pl.Series("cells", [None])
    return _page(
        {
            name: _joined([columns.pop(name, blank.clear(height)) for height, columns in batches])
            for name in names
        }
    )


def _batches(text: bytes, limits: Limits) -> Iterator[tuple[int, bytes]]:
    """So many rows with commas between them, once the size of the whole table has been checked.

    Rows need not share their keys, so a short text can make a vast table.
    """
    starts, stops, keys = array("q"), array("q"), set[str]()
    for span, row in _rows(text):
        if not isinstance(row, dict):
            raise _unreadable("is not a list of row objects")
        keys.update(row)
        starts.append(span.start)
        stops.append(span.stop)
        limits.check_shape(len(starts), len(keys))
    first = 0
    while first < len(starts):
        last = bisect_right(starts, starts[first] + BATCH_BYTES)
        spans = zip(starts[first:last], stops[first:last], strict=True)
        yield last - first, b",".join(text[start:stop] for start, stop in spans)
        first = last


def _rows(text: bytes) -> Iterator[tuple[slice, Any]]:
    # In Latin-1 a character is a byte, so places hold for the UTF-8 too.
    document, decode = text.decode("latin-1"), json.JSONDecoder().raw_decode
    start, stop = _after(_SPACE, document, 0), len(document.rstrip())
    if is_list := document[start] == "[":
        start, stop = _after(_SPACE, document, start + 1), stop - 1
    try:
        while start < stop:
            row, end = decode(document, start)
            yield slice(start, end), row
            start = _after(_BETWEEN[is_list], document, end)
    except json.JSONDecodeError as error:
        raise _unreadable(f"has a fault at character {error.pos}") from error
    except (RecursionError, ValueError) as error:
        raise _unreadable(f"has a fault after character {start}") from error
    if is_list and document[start : stop + 1] != "]":
        raise _unreadable("does not end with `]`")


def _after(gap: re.Pattern[str], document: str, place: int) -> int:
    if not (match := gap.match(document, place)):
        raise _unreadable(f"has a fault at character {place}")
    return match.end()


def _unreadable(fault: str) -> InvalidInputError:
    message = f"The JSON {fault}. It allows no NaN, comments, code fences or trailing commas."
    return invalid("unreadable_file", message)


def _joined(parts: list[pl.Series]) -> pl.Series:
    kinds = {part.dtype for part in parts} - {pl.Null()}
    mixed = pl.Float64() if all(kind.is_numeric() for kind in kinds) else pl.String()
    kind = mixed if len(kinds) > 1 else next(iter(kinds), pl.Null())
    return narrowed(pl.concat([part.cast(kind) for part in parts]))


def _refuse_nesting(schema: pl.Schema) -> None:
    for name, dtype in schema.items():
        if dtype.is_nested() or dtype in (pl.Binary, pl.Duration):
            message = (
                f"`{name}` holds values of the type {dtype.base_type()}. Send a list of rows, in "
                "which each cell is one number, date or text."
            )
            raise invalid("nested_column", message)


def _page(columns: dict[str, pl.Series]) -> Page:
    notes: list[str] = []
    return Page(named(pl.DataFrame(columns), list(columns), notes), "point", notes)
