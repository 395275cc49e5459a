"""What one column of text could be. The file as a whole may have to choose."""

from dataclasses import dataclass, field, replace

import polars as pl

from mixwell.ingest.cells.dates import order_by_spacing, read_dates, without_clock
from mixwell.ingest.cells.numbers import Numbers, read_numbers
from mixwell.ingest.cells.plain import PROBE
from mixwell.ingest.cells.text import (
    DASH,
    MISSING,
    look_alikes,
    looks_like_ids,
    missing_note,
    tidied,
)
from mixwell.ingest.findings import listed, shortened
from mixwell.schemas.datasets import UploadOptions
from mixwell.schemas.problems import InvalidInputError, Problem

# Every date has a year, three parts, or a month's name before a short year.
DATE_LIKE = r"(?:19|20)\d\d|\d[-/. ]\d\d?[-/. ]\d|[A-Za-zä]{3}.{0,9}\d\d"
TIME_DROPPED = "Times of day were dropped: a day is the shortest period."


@dataclass(frozen=True)
class Candidates:
    """The different cells of a column, and their values under each way to read them."""

    name: str
    column: pl.Series
    cells: pl.Series
    readings: dict[str, pl.Series]
    """By decimal mark or by date order; under "" where neither matters."""
    notes: list[str] = field(default_factory=list)

    def values(self, way: str) -> pl.Series:
        reading = self.readings[way]
        if self.cells.is_empty():
            return self.column.clear(len(self.column)).cast(reading.dtype)
        return self.column.replace_strict(
            self.cells, reading, default=None, return_dtype=reading.dtype
        )

    def example(self, cells: pl.Series) -> tuple[str, int]:
        """The first of the flagged cells in the column, and its row."""
        index = self.column.is_in(self.cells.filter(cells).implode()).arg_true()[0]
        return f"`{shortened(self.column[index])}` in row {index + 1}", index + 1

    def refusal(self, code: str, cells: pl.Series, message: str) -> InvalidInputError:
        example, row = self.example(cells)
        name = self.name
        message = f"`{name}` has {example}, {message}, or `text={name}` to keep the column as text."
        return InvalidInputError([Problem(code=code, message=message, column=name, row=row)])


def candidates(name: str, column: pl.Series, options: UploadOptions) -> Candidates:
    """Raises `InvalidInputError` if the column mixes spellings that contradict each other."""
    cells = column.drop_nulls().unique(maintain_order=True)
    text = tidied(cells)
    is_value = ~(text.is_null() | text.str.contains(MISSING) | text.is_in(options.missing))
    values = Candidates(name, column, cells.filter(is_value), {"": text.filter(is_value)})
    blanks = text.filter(~is_value).drop_nulls().unique(maintain_order=True)
    if len(values.cells) and (typed := _dates(values, options) or _numbers(values)):
        typed.notes.extend(missing_note(blanks.to_list()))
        return typed
    text = text.set(text.is_in(options.missing), None) if options.missing else text
    lowered = values.readings[""].str.to_lowercase()
    if len(lowered) and lowered.is_in(["true", "false"]).all():
        return Candidates(name, column, values.cells, {"": lowered == "true"})
    notes = [look_alikes(text)]
    if len(kept := blanks.filter(~blanks.is_in(options.missing))):
        notes.append(f"Kept as text: {listed(kept)}. If that means no value, set `missing`.")
    return Candidates(name, column, cells, {"": text}, [note for note in notes if note])


def _numbers(values: Candidates) -> Candidates | None:
    text = values.readings[""]
    if not text.head(PROBE).str.contains(rf"\d|{DASH}").all() or looks_like_ids(text):
        return None
    if len(text) > 1_000 and read_numbers(text.head(PROBE)).unreadable.any():
        return None
    numbers = read_numbers(text)
    if numbers.unreadable.any():
        return None
    point, comma = numbers.readings["point"], numbers.readings["comma"]
    if point.has_nulls() and comma.has_nulls():
        other, _ = values.example(comma.is_null())
        message = f"but also {other}. Write all its numbers with one decimal mark"
        raise values.refusal("mixed_numbers", point.is_null(), message)
    _refuse_mixed_units(values, numbers)
    notes = []
    if len(currency := numbers.currency.drop_nulls()):
        notes.append(f"The currency `{currency[0]}` was dropped.")
    if numbers.is_percentage.any():
        notes.append("Percentages were read as fractions: 5% is 0.05.")
    if numbers.is_dash.any():
        notes.append("A dash was read as zero. If it means unknown, set `missing`.")
    return replace(values, readings=_distinct({"point": point, "comma": comma}), notes=notes)


def _refuse_mixed_units(values: Candidates, numbers: Numbers) -> None:
    currencies = numbers.currency.drop_nulls().unique(maintain_order=True)
    if len(currencies) > 1:
        message = f"among amounts in `{currencies[0]}`. Convert them to one currency"
        raise values.refusal("mixed_numbers", numbers.currency == currencies[1], message)
    size = numbers.readings["point"].fill_null(numbers.readings["comma"]).abs()
    if numbers.is_percentage.any() and (bare := ~numbers.is_percentage & (size > 1)).any():
        message = "among percentages. Give every number a `%`, or none"
        raise values.refusal("mixed_numbers", bare, message)


def _dates(values: Candidates, options: UploadOptions) -> Candidates | None:
    is_dated = ~values.readings[""].str.contains(f"^{DASH}+$")
    text = values.readings[""].filter(is_dated)
    values = replace(values, cells=values.cells.filter(is_dated), readings={"": text})
    if not text.head(PROBE).str.contains(DATE_LIKE).all():
        return None
    # 2020.5 and 1.2020 are numbers, unless a month such as 01.2020 is among them.
    if text.str.contains(r"^(?:\d|[1-9]\d+)[.,]\d+$|^\d+$").all():
        return None
    if len(text) > 1_000 and unreadable_dates(text.head(PROBE), values.name).any():
        return None
    days, has_clock = without_clock(text)
    unique = days.unique(maintain_order=True)
    readings = {
        order: days.replace_strict(unique, dates, return_dtype=pl.Date)
        for order, dates in read_dates(unique, values.name).items()
    }
    _refuse_mixed_orders(values, readings["dmy"], readings["mdy"])
    possible = _distinct(readings)
    if not possible:
        return None
    notes = [TIME_DROPPED] if has_clock else []
    if len(possible) > 1 and not options.date_order and (order := order_by_spacing(possible)):
        possible = {order: possible[order]}
        notes.append("The order of day and month was settled by the dates' spacing.")
    if "" in possible and not text.str.contains(r"^\d{4}-\d\d-\d\d").all():
        notes.append(f"Read as dates: `{text[0]}` is {possible[''][0]}.")
    return replace(values, readings=possible, notes=notes)


def _refuse_mixed_orders(values: Candidates, dmy: pl.Series, mdy: pl.Series) -> None:
    if dmy.fill_null(mdy).has_nulls():
        return
    if dmy.has_nulls() and mdy.has_nulls():
        other, _ = values.example(dmy.is_null())
        message = f"with the day first, but also {other}. Write all its dates in one order"
        raise values.refusal("mixed_dates", mdy.is_null(), message)
    # A spreadsheet set to the other order converts just the dates it can, and swaps their parts.
    is_typed = dmy.is_null() | mdy.is_null()
    is_converted = values.readings[""].str.contains(r"^\d{4}-\d\d-(?:0\d|1[0-2])")
    if is_typed.any() and (is_typed | is_converted).all() and is_converted.sum() > 1:
        message = (
            "and dates up to the 12th in another spelling. A spreadsheet has probably swapped "
            "their day and month. Export them again"
        )
        raise values.refusal("mixed_dates", is_typed, message)


def _distinct(readings: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """The readings that hold for every cell, as one if there is no choice to make."""
    whole = {way: values for way, values in readings.items() if not values.has_nulls()}
    ways = list(whole.values())
    return {"": ways[0]} if ways[1:] and all(map(ways[0].equals, ways[1:])) else whole


def unreadable_dates(text: pl.Series, name: str) -> pl.Series:
    """The cells that are no date in any order."""
    readings = pl.DataFrame(read_dates(without_clock(text)[0], name))
    return readings.select(pl.all_horizontal(pl.all().is_null())).to_series()
