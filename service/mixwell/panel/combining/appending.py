"""Newly combined periods join an earlier dataset, and win where both have a value."""

from datetime import timedelta

import numpy as np
import polars as pl

from mixwell.ingest.cells.text import spellings
from mixwell.ingest.findings import Findings, counted, listed
from mixwell.ingest.names import by_name, cells_of
from mixwell.panel.combining.exports import Export, Stored, read_export
from mixwell.panel.combining.pivoting import Column
from mixwell.panel.panel import Mask
from mixwell.panel.rollup import KEYS, Calendar, places
from mixwell.schemas.datasets import WEEKDAYS, CombineRequest, Source

FIELD = "append_to"
ONLY = {
    "old": "Only in the earlier dataset, and so {} in the added rows",
    "new": "Only in the new sources, and so {} in the rows that they do not cover",
}


def read_earlier(stored: Stored, request: CombineRequest, findings: Findings) -> Export | None:
    """Its groups are in the column that the sources' are in."""
    groups = [source.group for source in request.sources if source.group]
    shared = [name for name in groups if name in stored.table.columns]
    source = Source.model_construct(dataset_id="", group=(shared + groups + [None])[0], values=[])
    if not (earlier := read_export(stored, source, FIELD, request.period, findings)):
        return None
    if earlier.source.period != request.period:
        fault = f"has a row for each {earlier.source.period}. Set `period` to that"
    elif earlier.entries.select("group", "day").is_duplicated().any():
        fault = f"has several rows for one {request.period}. Give the sources its `group`"
    elif request.period == "week" and request.week_starts not in (None, WEEKDAYS[earlier.weekday]):
        fault = "has weeks that begin on another day. Leave `week_starts` out"
    else:
        return earlier
    findings.error("cannot_append", f"{earlier.title} {fault}.", FIELD)
    return None


def appended(
    stored: Stored,
    earlier: Export,
    keys: pl.DataFrame,
    newer: dict[str, Column],
    calendar: Calendar,
    notes: list[str],
) -> tuple[pl.DataFrame, dict[str, Column]]:
    """The rows of both, dated as the earlier ones are, and the columns of both."""
    old = earlier.entries.select("group", start="day", old=pl.col("row") - 1)
    rows = old.join(keys.with_row_index("new"), KEYS, "full", coalesce=True).sort(KEYS)
    cells = by_name(stored.table)
    older = {
        one.name: Column(cells[one.name], one.notes, one.pivot)
        for one in stored.description.columns
        if one.name not in (earlier.source.time, earlier.source.group)
    }
    for typed, meant in spellings(pl.Series([*older, *newer], dtype=pl.String)).items():
        if typed not in older and meant not in newer:
            newer[meant] = newer.pop(typed)
            notes.append(f"The column `{typed}` was read as the earlier `{meant}`.")
    # A channel with no rows in an export spent nothing, if the other channels are there.
    pivots = {one.pivot for one in older.values()} & {one.pivot for one in newer.values()} - {None}
    columns, restated, lacking = {}, {}, dict[str, list[str]]()
    for name, column in (older | newer).items():
        before = older[name].cells.gather(rows["old"]) if name in older else None
        after = newer[name].cells.gather(rows["new"]) if name in newer else None
        series = pl.select(pl.coalesce(one for one in (after, before) if one is not None))[:, 0]
        if before is None or after is None:
            side, is_zero = "old" if after is None else "new", column.pivot in pivots
            series = series.set(rows[side].is_null(), 0) if is_zero else series
            lacking.setdefault(ONLY[side].format("zero" if is_zero else "blank"), []).append(name)
        elif (differs := _differs(before, series)).any():
            restated[name] = differs
        columns[name] = Column(series, column.notes, column.pivot or older.get(name, column).pivot)
    added = rows.filter(pl.col("old").is_null())
    notes.append(f"Added {counted(added.height, 'row')} to {earlier.title}.")
    if strangers := sorted({*added["group"]} - {*old["group"].unique()}):
        notes.append(f"New groups: {listed(strangers)}.")
    if restated:
        where = places(rows.filter(np.any([*restated.values()], axis=0)), calendar)
        notes.append(f"Newer values of {listed(restated)} replaced earlier ones in {where}.")
    notes += [f"{remark}: {listed(names)}." for remark, names in lacking.items()]
    if (skipped := _between(rows, calendar)).height:
        notes.append(
            f"Neither the earlier dataset nor the new sources have {places(skipped, calendar)}. "
            "Append exports that reach further back."
        )
    return rows.with_columns(start=_dated(stored, earlier)), columns


def _differs(before: pl.Series, after: pl.Series) -> Mask:
    """Sums in another order differ by rounding."""
    before = before.cast(after.dtype)
    is_same = before.is_close(after, rel_tol=1e-9) if after.dtype.is_float() else before == after
    return (~is_same).fill_null(False).to_numpy()


def _between(rows: pl.DataFrame, calendar: Calendar) -> pl.DataFrame:
    """The periods that fall between a group's earlier rows and its new ones."""
    start, is_added = pl.col("start"), pl.col("old").is_null()
    seams = rows.with_columns(before=start.shift().over("group")).filter(
        is_added != is_added.shift().over("group")
    )
    periods = pl.date_ranges("before", start, calendar.every, closed="none")
    return seams.select("group", start=periods).explode("start").drop_nulls()


def _dated(stored: Stored, earlier: Export) -> pl.Expr:
    """The day by which the earlier dataset would call the period that begins on `start`."""
    days = cells_of(stored.table, str(earlier.source.time))
    if days.dtype != pl.Date:
        return pl.col("start")
    if earlier.source.period == "month" and (days == days.dt.month_end()).all():
        return pl.col("start").dt.month_end()
    row, first_day = earlier.entries.select("row", "day").row(0)
    offset: timedelta = days[row - 1] - first_day
    return pl.col("start") + offset
