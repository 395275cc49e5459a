"""Exports are pivoted, rolled up to one calendar, and joined by group and period."""

from collections.abc import Callable
from dataclasses import replace
from typing import get_args

import polars as pl

from mixwell.ingest.cells.text import commonest_first, look_alikes, spellings
from mixwell.ingest.description import describe
from mixwell.ingest.findings import Findings, listed
from mixwell.ingest.limits import DEFAULT_LIMITS, Limits
from mixwell.panel.combining.appending import appended, read_earlier
from mixwell.panel.combining.exports import Export, Stored, read_export
from mixwell.panel.combining.pivoting import Column, columns_of
from mixwell.panel.rollup import KEYS, Calendar, refuse_name_clashes
from mixwell.schemas.datasets import WEEKDAYS, CombineRequest, Description, Period
from mixwell.schemas.problems import invalid


def combine(
    request: CombineRequest, load: Callable[[str], Stored], limits: Limits = DEFAULT_LIMITS
) -> tuple[pl.DataFrame, Description]:
    """What was left out, filled in or replaced is told in the notes."""
    findings = Findings()
    read = (
        read_export(load(source.dataset_id), source, f"sources.{index}", request.period, findings)
        for index, source in enumerate(request.sources)
    )
    exports = [export for export in read if export]
    stored = load(request.append_to) if request.append_to else None
    earlier = read_earlier(stored, request, findings) if stored else None
    everything = [earlier, *exports] if earlier else exports
    calendar = _calendar(request, everything, findings)
    time = str(earlier.source.time) if earlier else request.period
    group = next((one.source.group for one in everything if one.source.group), None)
    advice = "Give a source a `name`, or choose its `values`. Newer rows go with `append_to`."
    names = [time, *filter(None, [group]), *(name for one in exports for name in one.columns)]
    refuse_name_clashes(names, "sources", advice, findings)
    findings.raise_errors()
    notes = [warning.message for warning in findings.warnings]
    exports = _respelled(exports, earlier, notes)
    periods, groups = _whole_periods(exports, calendar), _groups(exports, notes)
    limits.check_shape(groups.height * periods.height, len(names))
    start = pl.col("start")
    is_running = (calendar.end(start) >= pl.col("first")) & (start <= pl.col("last"))
    rows = groups.join(periods, how="cross", maintain_order="left_right")
    if (rows := rows.filter(is_running.fill_null(True)).select(KEYS)).is_empty():
        raise invalid("no_rows", "No group has a period that is in every source.", "sources")
    columns: dict[str, Column] = {}
    for export in exports:
        columns |= columns_of(export, rows, calendar, notes)
    if stored and earlier:
        limits.check_shape(stored.table.height, len({*stored.table.columns, *names}))
        rows, columns = appended(stored, earlier, rows, columns, calendar, notes)
    if empty := [name for name, column in columns.items() if not column.cells.count()]:
        notes.append(f"Left out, as they are blank throughout: {listed(empty)}.")
        columns = {name: column for name, column in columns.items() if name not in empty}
    keys = {time: rows["start"]} | ({group: rows["group"]} if group else {})
    table = pl.DataFrame(keys | {name: column.cells for name, column in columns.items()})
    limits.check_shape(*table.shape)
    notes += filter(None, [look_alikes(pl.Series(table.columns))])
    pivots = {name: column.pivot for name, column in columns.items()}
    return table, describe(table, notes, {name: one.notes for name, one in columns.items()}, pivots)


def _calendar(request: CombineRequest, exports: list[Export], findings: Findings) -> Calendar:
    """Weeks begin where those of the weekly sources do, unless the request says where."""
    order = get_args(Period).index
    for export in exports:
        if order(covers := export.source.period) > order(request.period):
            message = (
                f"{export.title} has a row for each {covers}, which cannot be split into "
                f"{request.period}s. Set `period` to `{covers}` or, if a row is one day's, set "
                "the source's `period` to `day`."
            )
            findings.error("period_too_short", message, "period")
    weekly = {one.weekday: one for one in exports if one.source.period == request.period == "week"}
    if request.week_starts and request.period == "week":
        return Calendar("week", WEEKDAYS.index(request.week_starts))
    if len(weekly) > 1:
        days = (f"on {WEEKDAYS[day].title()} in {one.title}" for day, one in weekly.items())
        message = (
            f"Weeks begin {' and '.join(days)}. If a source's dates end their weeks, set its "
            "`dated_by` to `last_day`. Otherwise set `week_starts`, to split other weeks by days."
        )
        findings.error("weeks_differ", message, "week_starts")
    return Calendar(request.period, next(iter(weekly), 0))


def _respelled(exports: list[Export], earlier: Export | None, notes: list[str]) -> list[Export]:
    """Groups that differ only in case, spacing or a final stop mean the first of them."""
    everything = [earlier, *exports] if earlier else exports
    labels = [commonest_first(one.entries["group"]) for one in everything]
    established = {*labels[0]} if earlier else set()
    pairs = spellings(pl.concat(labels)).items()
    meant = {typed: label for typed, label in pairs if typed not in established}
    notes += [f"The group `{typed}` was read as `{meant[typed]}`." for typed in list(meant)[:10]]
    group = pl.col("group").replace(meant)
    return [replace(one, entries=one.entries.with_columns(group)) for one in exports]


def _whole_periods(exports: list[Export], calendar: Calendar) -> pl.DataFrame:
    """The `start` of each period of which every source covers every day."""
    first, last = max(one.first for one in exports), min(one.last for one in exports)
    starts = pl.select(start=pl.date_range(calendar.start(pl.lit(first)), last, calendar.every))
    whole = starts.filter(pl.col("start") >= first, calendar.end(pl.col("start")) <= last)
    if whole.is_empty():
        spans = "; ".join(f"{one.title} covers {one.first} to {one.last}" for one in exports)
        message = (
            f"No whole {calendar.period} is in every source: {spans}. If a source covers more "
            "days than it has rows for, set its `start` and `end`."
        )
        raise invalid("no_rows", message, "sources")
    return whole


def _groups(exports: list[Export], notes: list[str]) -> pl.DataFrame:
    """Each `group` that is in every source whose gaps are unknown, and its days in all of those."""
    grouped = [export for export in exports if export.source.group]
    required = [export for export in grouped if not export.has_zeros]
    day = pl.col("day") if required else pl.lit(None, pl.Date)
    spans = pl.concat(
        export.entries.group_by("group").agg(first=day.min(), last=day.max())
        for export in required or grouped or exports
    )
    spans = spans.group_by("group").agg(pl.max("first"), pl.min("last"), pl.len()).sort("group")
    spans = spans.filter(pl.col("len") >= len(required))
    kept = set(spans["group"])
    labels = {export.title: set(export.entries["group"].unique()) for export in grouped}
    if not all(kept & own for own in labels.values()):
        lists = "; ".join(f"{title} has {listed(sorted(own), 5)}" for title, own in labels.items())
        message = f"No group is in every source: {lists}. Spell them alike."
        raise invalid("no_shared_groups", message, "sources")
    for title, own in labels.items():
        if unmatched := sorted(own - kept):
            notes.append(f"Unmatched groups of {title}, which are left out: {listed(unmatched)}.")
        if absent := sorted(kept - own):
            notes.append(f"{title} has no rows at all for the groups {listed(absent)}.")
    return spans
