"""Where the table is on a page that also holds titles, units, totals and footnotes."""

import re
from collections import Counter
from dataclasses import dataclass, field
from statistics import median_high

import polars as pl

from mixwell.ingest.cells.dates import MONTHS
from mixwell.ingest.cells.numbers import CURRENCY, Mark
from mixwell.ingest.cells.text import DASH, MISSING, tidied
from mixwell.ingest.findings import counted, shortened
from mixwell.ingest.names import by_name, cells_of
from mixwell.schemas.problems import invalid

# The rows that are searched for the header.
HEAD = 100
# The rows at either end that are searched for units, totals and footnotes.
MARGIN = 20
VALUE = rf"^\W*(?:{CURRENCY})?\W*\d[\d\W]*(?:[eE][-+]?\d+|T[\d\W]+Z?|{CURRENCY})?$"
VALUE += rf"|(?i)^(?:\d\d?\W?)?(?:{'|'.join(MONTHS)}|q[1-4])\W?\d[\d\W]+$|^\d{{4}}\W?[wq][\d-]+$"
TOTAL = (
    r"(?i)^(?:(?:grand|sub|overall)[ -]?)?(?:totals?|sum|summe|gesamt(?:summe|ergebnis)?|average)"
    r"\s*(?:$|[:(])"
)


@dataclass(frozen=True)
class Page:
    """A file's table before its cells are interpreted."""

    table: pl.DataFrame
    usual_mark: Mark | None = "point"
    """The decimal mark to assume where the numbers do not show it."""
    notes: list[str] = field(default_factory=list)


def _kinds(cells: pl.Series) -> pl.Series:
    """`value`, `word`, `blank` (such as `NA`), or null for each cell."""
    text = pl.lit(tidied(cells.cast(pl.String)))
    kind = (
        pl.when(text.str.contains(VALUE)).then(pl.lit("value"))
        .when(text.str.contains(f"{MISSING}|^{DASH}+$")).then(pl.lit("blank"))
        .when(text.is_not_null()).then(pl.lit("word"))
    )  # fmt: skip
    return pl.select(kind).to_series()


def _kinds_by_row(rows: list[list[str | None]]) -> list[list[str | None]]:
    kinds = iter(_kinds(pl.Series([cell for row in rows for cell in row], dtype=pl.String)))
    return [[next(kinds) for _ in row] for row in rows]


def find_header(rows: list[list[str | None]], header_row: int | None) -> int:
    """The index of the row with the most names among those above the first full row of data."""
    kinds = _kinds_by_row(rows)
    filled = [len(row) - row.count(None) for row in kinds]
    if not any(filled):
        raise invalid("empty_file", "The file is empty.")
    if header_row is not None:
        if header_row > len(rows) or not filled[header_row - 1]:
            raise invalid("no_header", f"Line {header_row} holds no names.", "header_row")
        return header_row - 1
    values = [row.count("value") for row in kinds]
    data = [index for index in range(len(rows)) if values[index]]
    if not data:
        return next(index for index, count in enumerate(filled) if 2 * count > max(filled))
    width, usual = median_high(filled[i] for i in data), median_high(values[i] for i in data)
    first = next((i for i in data if filled[i] >= width and values[i] >= usual), data[-1])
    reach = max(len(rows[index]) for index in data)

    def merit(index: int) -> tuple[int, int]:
        cells = list(zip(rows[index], kinds[index], strict=True))[:reach]
        # Of two rows with as many names, a title is the one with an empty row below it.
        return len({cell for cell, kind in cells if kind == "word"}), min(filled[index + 1], 1)

    header = max(range(first), key=merit, default=None)
    if header is None or 2 * filled[header] <= width - (width == 2 and len(rows[header]) == 2):
        message = (
            f"Line {first + 1} looks like data, and no row of column names is above it. Add one, "
            "or give its line number in the upload option `header_row`."
        )
        raise invalid("no_header", message, "header_row")
    return header


def column_names(header: list[str | None]) -> list[str | None]:
    names = tidied(pl.Series(header, dtype=pl.String)).str.replace_all(r"\s+", " ").to_list()
    for name, count in Counter(filter(None, names)).items():
        if count > 1:
            places = [i + 1 for i, other in enumerate(names) if other == name]
            pair = f"{places[0]} and {places[1]}"
            message = f"Columns {pair} are named `{shortened(name)}`. Give each its own name."
            raise invalid("duplicate_column", message)
        if len(name) > 200:
            message = f"The column name `{shortened(name)}` is over 200 characters long."
            raise invalid("long_column_name", message)
    return names


def named(body: pl.DataFrame, header: list[str | None], notes: list[str]) -> pl.DataFrame:
    """A column with no name is named for its place, or dropped if it is also empty."""
    names = column_names(header + [None] * (body.width - len(header)))
    columns = {}
    for place, (name, column) in enumerate(
        zip(names, by_name(body).values(), strict=False), start=1
    ):
        if not name and (column.cast(pl.String).str.strip_chars() != "").any():
            name = f"column_{place}"
            while name in names:
                name += "_"
            notes.append(f"Column {place} has no name, and is called `{name}`.")
        if name:
            columns[name] = column
    return pl.DataFrame(columns)


def trimmed(table: pl.DataFrame, header: int, notes: list[str]) -> pl.DataFrame:
    """Without empty rows, repeats of the header, and units, totals or footnotes at either end."""
    if header:
        notes.append(f"Skipped {counted(header, 'line')} above the header.")
    if not table.width:
        return table
    table = _without(table, [""] * table.width)
    height = table.height
    if table.width > 1:
        table = _without(table, table.columns)
    if table.height < height:
        notes.append(f"Skipped {counted(height - table.height, 'repeat')} of the header.")
    return _without_margins(table, notes)


def _without(table: pl.DataFrame, cells: list[str]) -> pl.DataFrame:
    """Drop the rows that hold just these cells, or nothing. Each column leaves fewer to look at."""
    rows = pl.int_range(table.height, eager=True)
    for column, cell in zip(by_name(table).values(), cells, strict=True):
        text = (column if len(rows) == len(column) else column.gather(rows)).cast(pl.String)
        fits = text.str.contains(rf"^[\s\ufeff]*{pl.escape_regex(cell)}\s*$")
        rows = rows.filter(fits.fill_null(True))
        if rows.is_empty():
            return table
    return table.filter(~pl.int_range(pl.len()).is_in(rows.implode()))


def _without_margins(table: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    height = table.height
    ends = sorted({*range(min(height, MARGIN)), *range(max(height - MARGIN, 0), height)})
    rows = [list(row) for row in table[ends].cast(pl.String).rows()]
    kinds = _kinds_by_row(rows)
    value_columns = {
        place
        for place, column in enumerate(zip(*kinds, strict=True))
        if column.count("value") > column.count("word")
    }

    def remark(index: int) -> str | None:
        """Why a row is not data, if that is beyond doubt."""
        words = [place for place, kind in enumerate(kinds[index]) if kind == "word"]
        if not words or not value_columns:
            return None
        cell = str(rows[index][words[0]])
        label = shortened(cell.strip())
        if re.match(TOTAL, label) and (cells_of(table, table.columns[words[0]]) == cell).sum() == 1:
            has_no_keys = words[0] in value_columns or None in kinds[index][:2]
            if has_no_keys or label.casefold() == "grand total":
                return f"The totals row `{label}` was skipped."
        is_units = len(value_columns) > 1 and value_columns <= {*words}
        is_note = {*words} <= value_columns or (len(words) == 1 and re.search(r"^\W|: ", label))
        if "value" not in kinds[index] and (is_units or is_note):
            return f"The row that begins `{label}` holds no data, and was skipped."
        return None

    start, stop = 0, len(rows)
    while start < min(stop, MARGIN) and (note := remark(start)):
        notes.append(note)
        start += 1
    while stop > max(start, len(rows) - MARGIN) and (note := remark(stop - 1)):
        notes.append(note)
        stop -= 1
    return table[start : height - (len(rows) - stop)]
