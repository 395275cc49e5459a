"""Every column gets its type: integer, number, boolean, date or text."""

import polars as pl

from mixwell.ingest.cells.candidates import TIME_DROPPED, Candidates, candidates
from mixwell.ingest.cells.numbers import Mark, narrowed
from mixwell.ingest.cells.plain import plain_numbers
from mixwell.ingest.cells.text import missing_note
from mixwell.ingest.findings import Findings, counted, did_you_mean
from mixwell.ingest.names import by_name
from mixwell.ingest.wildcards import expanded
from mixwell.schemas.datasets import UploadOptions
from mixwell.schemas.problems import InvalidInputError

COLUMN_LISTS = ("text", "blank_as_zero")
MARKS, ORDERS = {"point", "comma"}, {"dmy", "mdy", "ymd"}
WAYS = {
    "point": "a decimal point",
    "comma": "a decimal comma",
    "dmy": "the day first",
    "mdy": "the month first",
    "ymd": "the year first",
}


def type_columns(
    table: pl.DataFrame, options: UploadOptions, usual_mark: Mark | None
) -> tuple[pl.DataFrame, dict[str, list[str]]]:
    """The typed table, and notes by column.

    `usual_mark` is the format's decimal mark, for a file whose numbers do not show theirs.
    """
    findings = Findings()
    lists = {key: expanded(getattr(options, key), table.columns) for key in COLUMN_LISTS}
    options = options.model_copy(update=lists)
    _check_options(table, options, findings)
    typed: dict[str, pl.Series] = {}
    notes: dict[str, list[str]] = {name: [] for name in table.columns}
    undecided: list[Candidates] = []
    shown: set[str] = set()
    for name, column in by_name(table).items():
        if name in options.text:
            typed[name] = narrowed(column).cast(pl.String)
        elif column.dtype != pl.String:
            typed[name] = _native(column, notes[name])
        elif (dates := _formatted_dates(column, options.date_format)) is not None:
            typed[name] = dates
            notes[name].append("Read as dates by `date_format`.")
        elif plain := plain_numbers(column):
            typed[name] = plain.numbers
            shown.add(plain.mark or "")
            notes[name] += ["Read with a decimal comma."] * (plain.mark == "comma")
            notes[name] += missing_note(plain.blanks)
        else:
            try:
                undecided.append(candidates(name, column, options))
            except InvalidInputError as error:
                findings.errors += error.problems
    shown |= {way for guess in undecided if len(guess.readings) == 1 for way in guess.readings}
    mark = options.decimal or _only(shown & MARKS if shown & MARKS else {usual_mark or ""})
    order = options.date_order or _only(shown & ORDERS)
    for guess in undecided:
        name = guess.name
        way = _only(set(guess.readings)) or _only({mark, order} & set(guess.readings))
        if way not in guess.readings:
            findings.errors += _ambiguity(guess).problems
            continue
        typed[name] = narrowed(guess.values(way))
        notes[name] += guess.notes + _reading_note(guess, way)
    findings.raise_errors()
    columns = [_with_blanks(name, typed[name], options, notes[name]) for name in table.columns]
    return pl.DataFrame(dict(zip(table.columns, columns, strict=True))), notes


def _only(ways: set[str]) -> str:
    return next(iter(ways)) if len(ways) == 1 else ""


def _check_options(table: pl.DataFrame, options: UploadOptions, findings: Findings) -> None:
    for option in COLUMN_LISTS:
        for name in getattr(options, option):
            if name not in table.columns:
                message = f"The file has no column `{name}`. {did_you_mean(name, table.columns)}"
                findings.error("unknown_column", message, option, name)
    texts = (column for column in by_name(table).values() if column.dtype == pl.String)
    spelling = options.date_format
    if spelling and all(_formatted_dates(column, spelling) is None for column in texts):
        message = f"No column has all its cells spelled as `{spelling}`."
        findings.error("bad_date_format", message, "date_format")
    findings.raise_errors()


def _formatted_dates(column: pl.Series, spelling: str | None) -> pl.Series | None:
    if not spelling or not column.count():
        return None
    text = column.str.strip_chars().replace("", None)
    try:
        dates = text.str.to_date(spelling, strict=False)
    except pl.exceptions.PolarsError:
        return None
    return dates if dates.null_count() == text.null_count() else None


def _native(column: pl.Series, notes: list[str]) -> pl.Series:
    """A column that came with a type, from Parquet, JSON or a workbook."""
    if column.dtype == pl.Datetime:
        if (column != column.dt.truncate("1d")).any():
            notes.append(TIME_DROPPED)
        column = column.dt.date()
    if column.dtype == pl.Date and column.dt.year().is_between(1, 9999).all():
        return column
    if column.dtype.is_float() or column.dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    if column.dtype.is_integer() and (column.cast(pl.Float64).abs() < 2**63).all():
        return column.cast(pl.Int64)
    return column if column.dtype == pl.Boolean else column.cast(pl.String)


def _ambiguity(guess: Candidates) -> InvalidInputError:
    one, other, *_ = guess.readings.values()
    differs = one != other if (one != other).any() else one.is_not_null()
    index = differs.arg_true()[0]
    meanings = " or ".join(dict.fromkeys(str(values[index]) for values in guess.readings.values()))
    is_number = "point" in guess.readings
    option = "decimal" if is_number else "date_order"
    choices = " or ".join(f"`{option}={way}`" for way in guess.readings)
    code = "ambiguous_number" if is_number else "ambiguous_date"
    return guess.refusal(code, differs, f"which could be {meanings}. Upload with {choices}")


def _reading_note(guess: Candidates, way: str) -> list[str]:
    if not way or (way == "point" and not guess.cells.str.contains(r"[,' ]\d").any()):
        return []
    telling = guess.cells.str.contains(r"\d[-/., ']\d").arg_true()
    index = telling[0] if len(telling) else 0
    return [f"Read with {WAYS[way]}: `{guess.cells[index]}` is {guess.readings[way][index]}."]


def _with_blanks(
    name: str, column: pl.Series, options: UploadOptions, notes: list[str]
) -> pl.Series:
    if options.missing and column.dtype.is_numeric():
        codes = pl.Series(options.missing).cast(pl.Float64, strict=False).drop_nulls()
        column = column.set(column.cast(pl.Float64).is_in(codes.implode()), None)
    if name in options.blank_as_zero and column.has_nulls():
        notes.append(f"{counted(column.null_count(), 'missing cell')} became zero.")
        column = column if column.count() else column.cast(pl.Int64)
        return column.fill_null(0) if column.dtype.is_numeric() else column.fill_null("0")
    return column
