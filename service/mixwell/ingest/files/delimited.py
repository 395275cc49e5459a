"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import polars as pl

from mixwell.ingest.files.outline import HEAD, TOTAL, Page, find_header, named, trimmed
from mixwell.ingest.limits import Limits
from mixwell.schemas.datasets import UploadOptions
from mixwell.schemas.problems import invalid

# Of two that fit equally well, the earlier is the less likely to be part of a cell.
DELIMITERS = "\t;|,"
HEAD_BYTES = 4_000_000

Row = list[str | None]


def read_delimited(text: bytes, options: UploadOptions, limits: Limits) -> Page:
    """`text` is UTF-8."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = text.count(b"\n")
    limits.check_shape(rows=lines - HEAD)
    head = text[:HEAD_BYTES].decode(errors="ignore").split("\n")[: HEAD + (options.header_row or 0)]
    choices = (options.delimiter or DELIMITERS).replace("tab", "\t")
    delimiter = max(choices, key=lambda choice: _tabular_rows(head, choice))
    rows, ends = _head_rows(head, delimiter)
    width = max(map(len, rows), default=0)
    limits.check_shape(rows=lines - HEAD, columns=width)
    header = find_header(rows, options.header_row)
    skipped = ends[header]
    start = sum(len(line.encode()) + 1 for line in head[:skipped])
    body = memoryview(text)[start : len(text.rstrip(b"\n"))]
    table = _read_regular(body, delimiter, len(rows[header]))
    if table is None:
        table = _read_irregular(bytes(body), delimiter, rows[header], skipped)
    notes: list[str] = []
    table = trimmed(named(table, rows[header], notes), header, notes)
    return Page(table, "point" if delimiter == "," else None, notes)


def _head_rows(head: list[str], delimiter: str) -> tuple[list[Row], list[int]]:
    """The first rows, and the line on which each ends."""
    reader = csv.reader((f"{line}\n" for line in head), delimiter=delimiter, skipinitialspace=True)
    rows: list[Row] = []
    ends = []
    try:
        for row in reader:
            rows.append(list(row))
            ends.append(reader.line_num)
    except csv.Error as error:
        if not rows:
            message = "The first line is too long to be a header. Is this a table?"
            raise invalid("unreadable_file", message) from error
    return rows, ends


def _tabular_rows(head: list[str], delimiter: str) -> tuple[int, bool]:
    """How many rows this delimiter splits alike. Where none splits any, the comma wins."""
    if not any(delimiter in line for line in head):
        return 0, delimiter == ","
    widths = Counter(len(row) for row in _head_rows(head, delimiter)[0] if len(row) > 1)
    return max(widths.values(), default=0), False


def _read_regular(rows: memoryview, delimiter: str, width: int) -> pl.DataFrame | None:
    """The fast way, which holds only if every row has the header's number of cells."""
    # The blank row keeps Polars from taking the first cell for the mark of a compressed file.
    body = (delimiter * (width - 1) + "\n").encode() + rows
    has_quotes = b'"' in body
    if has_quotes and f'{delimiter} "'.encode() in body:
        return None
    try:
        table = pl.read_csv(body, has_header=False, separator=delimiter, schema=_schema(width))[1:]
    except pl.exceptions.PolarsError:
        return None
    # Polars pads a short row with nulls, so see that no delimiter is missing.
    expected = (table.height + 1) * (width - 1)
    if has_quotes:
        inside = pl.all().str.count_matches(delimiter, literal=True).sum()
        expected += sum(table.select(inside).row(0))
    return table if body.count(delimiter.encode()) == expected else None


def _read_irregular(body: bytes, delimiter: str, header: Row, skipped: int) -> pl.DataFrame:
    schema = _schema(len(header))
    rows = _checked_rows(body, delimiter, header, skipped)
    batches = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, 500_000 // len(header))):
        batches.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(batches).select(pl.all().replace("", None))


def _checked_rows(body: bytes, delimiter: str, header: Row, skipped: int) -> Iterator[list[str]]:
    """Rows as wide as the header. One whose cells may have shifted is refused."""
    width = len(header)
    needed = max(place for place, name in enumerate(header, start=1) if (name or "").strip())
    lines = io.TextIOWrapper(io.BytesIO(body), encoding="utf-8", newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for row in reader:
            if len(row) == width + 1 and not row[0] and re.match(TOTAL, row[-1]):
                row[0] = row.pop()  # Google Analytics labels its totals in a cell too many.
            is_short = 1 < len(row) < needed and any(row)
            if is_short or (len(row) > width and any(row[needed:])):
                advice = (
                    f"Give it a `{delimiter}` for each empty cell."
                    if is_short
                    else f"Put quotes around any cell that holds a `{delimiter}`."
                )
                message = (
                    f"Line {line} has {len(row)} cells, but the header (line {skipped}) has "
                    f"{needed}. {advice} The upload options `delimiter` and `header_row` may help."
                )
                raise invalid("ragged_row", message)
            if row:
                yield (row + [""] * width)[:width]
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        message = f"A quote in line {line} is not closed where its cell ends, or a cell is vast."
        raise invalid("unclosed_quote", message) from error


def _schema(width: int) -> pl.Schema:
    return pl.Schema({f"column_{place + 1}": pl.String for place in range(width)})
