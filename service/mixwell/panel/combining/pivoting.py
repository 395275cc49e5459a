"""An export's values become columns with a cell for each group and period."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from mixwell.ingest.cells.numbers import narrowed
from mixwell.ingest.findings import counted, listed
from mixwell.panel.combining.exports import Export
from mixwell.panel.rollup import KEYS, Calendar, Tally, left_out, places


@dataclass(frozen=True)
class Column:
    cells: pl.Series
    notes: list[str]
    pivot: str | None = None
    """As `ColumnDescription` has it."""


def columns_of(
    export: Export, keys: pl.DataFrame, calendar: Calendar, notes: list[str]
) -> dict[str, Column]:
    """`keys` are the result's rows. A source without groups shares its sums among them."""
    source, title = export.source, export.title
    keys = keys if source.group else keys.with_columns(group=pl.lit(""))
    rows = keys.unique(maintain_order=True)
    row = keys.join(rows.with_row_index("place"), KEYS, maintain_order="left")["place"].to_numpy()
    entries, parts = _entries(export, rows, calendar, notes)
    tally, origin = Tally(rows, entries, export.names), entries["row"].to_numpy() - 1
    counts, groups = tally.sums(), np.bincount(row)
    notes += _gaps(export, rows.filter(counts.sum(axis=0) == 0), entries, calendar)
    columns, is_merged = {}, counts.max() > 1
    for value, amounts in export.numbers.items():
        is_mean = value in (source.averages or ())
        sums = tally.sums(np.nan_to_num(amounts[origin]))
        known = tally.sums(np.isfinite(amounts[origin]) * 1.0)
        cells = sums / (np.where(known, known, np.nan) if is_mean else parts * groups)
        is_empty = (counts.sum(axis=1) > 0) & (known.sum(axis=1) == 0)
        has_blanks = (known < counts) & ~is_empty[:, None] & (not is_mean)
        cells[has_blanks | is_empty[:, None] | ((counts == 0) & (not export.has_zeros))] = np.nan
        if has_blanks.any():
            notes.append(
                f"{title} has blanks in `{value}`, so its sums are blank in "
                f"{places(rows.filter(has_blanks.sum(axis=0) > 0), calendar)}. If they mean zero, "
                f"upload with `blank_as_zero={value}`."
            )
        for index, name in enumerate(export.names):
            where = f", where `{source.names_from}` is `{name}`" if name else ""
            note = f"The {'mean' if is_mean else 'sum'} of `{value}` in {title}{where}."
            is_pivot = name and export.has_zeros and not (is_mean or is_empty[index])
            series = pl.Series(cells[index, row], nan_to_null=True)
            # Or a sum of cents would end in 0000001.
            series = narrowed(series.round_sig_figs(14) if is_merged else series)
            pivot = export.pivot(value) if is_pivot else None
            columns[export.column(name, value)] = Column(series, [note], pivot)
    if groups.max() > 1 and {*export.numbers} - {*(source.averages or ())}:
        notes.append(f"{title} has no `group`, so its sums are split evenly among the groups.")
    if source.averages and is_merged:
        notes.append(f"{title}: Averaged, not summed: {listed(source.averages)}. See `averages`.")
    for value, texts in export.texts.items():
        matched = keys.join(entries.unique(KEYS, keep="last"), KEYS, "left", maintain_order="left")
        note = f"`{value}` in {title}."
        columns[export.column("", value)] = Column(texts.gather(matched["row"] - 1), [note])
    return columns


def _entries(
    export: Export, rows: pl.DataFrame, calendar: Calendar, notes: list[str]
) -> tuple[pl.DataFrame, int]:
    """Those that belong in `rows`, and the number of entries that each of the export's rows is."""
    entries, day, start, period = export.entries, pl.col("day"), pl.col("start"), calendar.period
    is_split = export.source.period == "week" and Calendar("week", export.weekday) != calendar
    if is_split:
        entries = entries.with_columns(pl.date_ranges(day, day + timedelta(days=6))).explode("day")
        notes.append(f"The weeks of {export.title} were split evenly into days, to fit {period}s.")
    entries = entries.with_columns(start=calendar.start(day))
    entries = entries.join(rows.with_columns(kept=True), KEYS, "left", maintain_order="left")
    is_part = (start < export.first) | (calendar.end(start) > export.last)
    is_stranger = ~pl.col("group").is_in(rows["group"].unique().implode())
    reason = (
        pl.when(is_stranger).then(pl.lit("of groups that another source lacks"))
        .when(~day.is_between(export.first, export.last)).then(pl.lit("outside `start` to `end`"))
        .when(is_part).then(pl.lit(f"in part {period}s"))
        .otherwise(pl.lit(f"in {period}s that another source does not cover"))
    )  # fmt: skip
    outside = entries.filter(pl.col("kept").is_null()).with_columns(reason=reason)
    notes += left_out(outside, export.title, "row")
    return entries.filter("kept"), 7 if is_split else 1


def _gaps(
    export: Export, empty: pl.DataFrame, entries: pl.DataFrame, calendar: Calendar
) -> Iterator[str]:
    if empty.height:
        meaning = "zero" if export.has_zeros else "blank"
        yield (
            f"{export.title} has gaps: no rows for {places(empty, calendar)}. Its sums are "
            f"{meaning} there, which the source's `gaps` can change."
        )
    if export.source.period == calendar.period:
        return
    # A shop that never opens on Sundays lacks none.
    weekdays, start = entries["day"].unique().dt.weekday().unique().implode(), pl.col("start")
    periods = entries.select(start.unique())
    days = periods.with_columns(day=pl.date_ranges(start, calendar.end(start))).explode("day")
    usual = days.filter(pl.col("day").dt.weekday().is_in(weekdays)).group_by("start").len()
    seen = entries.group_by(KEYS).agg(days=pl.col("day").n_unique()).join(usual, "start")
    if (short := seen.filter(pl.col("days") < pl.col("len")).sort(KEYS)).height:
        lacking = counted(int((short["len"] - short["days"]).sum()), "day")
        yield (
            f"{export.title} has gaps: no rows for {lacking} within {places(short, calendar)}. "
            "Their sums are of the other days."
        )
