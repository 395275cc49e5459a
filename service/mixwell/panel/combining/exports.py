"""One source of a combined dataset: the days that its rows cover, and the columns that it gives."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import cast

import polars as pl

from mixwell.ingest.cells.text import commonest_first, spellings
from mixwell.ingest.description import words_in
from mixwell.ingest.files.outline import TOTAL
from mixwell.ingest.findings import Findings, counted, listed
from mixwell.ingest.names import by_name
from mixwell.ingest.periods import settle_grid
from mixwell.panel.combining.values import averaged, read_values
from mixwell.panel.conventions import names_last_day
from mixwell.panel.panel import Floats
from mixwell.panel.roles import Roles
from mixwell.panel.rollup import Calendar, read_days
from mixwell.schemas.datasets import WEEKDAYS, Description, Period, Source

# Rows that add up others beyond doubt, such as `Total: Account`.
SUBTOTAL = r"(?i)^(?:total: |(?:grand |sub)total$)"


@dataclass(frozen=True)
class Stored:
    name: str | None
    table: pl.DataFrame
    description: Description


@dataclass(frozen=True)
class Export:
    source: Source
    """With `time`, `period` and `averages` settled."""
    title: str
    entries: pl.DataFrame
    """For each `row`: its `group`, its `name` from `names_from`, and the first `day` it covers."""
    names: list[str]
    numbers: dict[str, Floats]
    texts: dict[str, pl.Series]
    first: date
    last: date

    @property
    def weekday(self) -> int:
        return cast(date, self.entries["day"][0]).weekday()

    @property
    def has_zeros(self) -> bool:
        """Whether the lack of a row means that there was nothing."""
        return self.source.gaps == "zero" or bool(self.source.names_from and not self.source.gaps)

    def column(self, name: str, value: str) -> str:
        """What the result calls `value` in the rows of this name."""
        parts = [part for part in (self.source.name, name) if part]
        is_alone = len(self.numbers) + len(self.texts) == 1
        return "_".join(parts if parts and is_alone else [*parts, value])

    def pivot(self, value: str) -> str:
        return " ".join(filter(None, [self.source.name, value, "by", self.source.names_from]))

    @property
    def columns(self) -> list[str]:
        values = [*self.numbers, *self.texts]
        return [self.column(name, value) for value in values for name in self.names]


def read_export(
    stored: Stored, source: Source, field: str, period: Period, findings: Findings
) -> Export | None:
    """`period` is the result's. None if there are errors, which all name the source."""
    title = f"`{stored.name}` (`{field}`)" if stored.name else f"`{field}`"
    own = Findings()
    export = _read(stored, source, field, title, period, own)
    for mine, theirs in ((own.errors, findings.errors), (own.warnings, findings.warnings)):
        theirs += [one.model_copy(update={"message": f"{title}: {one.message}"}) for one in mine]
    return None if own.errors else export


def _read(
    stored: Stored, source: Source, field: str, title: str, period: Period, findings: Findings
) -> Export | None:
    suggested = (one.name for one in stored.description.columns if one.suggested_role == "time")
    if not (time := source.time or next(suggested, None)):
        findings.error("missing", "No column holds dates. Name one in `time`.", f"{field}.time")
    roles = Roles(stored.table, findings, time, source.group)
    _warn_of_repeats(roles)
    # A neighbour stands in for each totals row, so that messages count rows as the dataset does.
    is_total = _totals(roles)
    if is_total.any():
        rows = pl.int_range(len(is_total), eager=True).set(is_total, None)
        rows = rows.fill_null(strategy="forward").fill_null(strategy="backward")
        columns = {name: cells.gather(rows) for name, cells in by_name(roles.table).items()}
        roles = replace(roles, table=pl.DataFrame(columns))
    days = read_days(roles, time, f"{field}.time") if time else None
    group = roles.labels(source.group, f"{field}.group") if source.group else ""
    name = _names(roles, source.names_from, f"{field}.names_from") if source.names_from else ""
    covers = None if days is None else source.period or _row_period(roles, days, field, period)
    if days is not None and covers:
        days = _first_days(roles, days, covers, source, field)
    entries = pl.DataFrame({"total": is_total, "day": days, "group": group, "name": name})
    entries = entries.with_row_index("row", offset=1).filter(~is_total).drop("total")
    is_merged = covers != period or source.names_from or entries.drop("row").is_duplicated().any()
    numbers, texts = read_values(roles, source, field, keeps_text=not is_merged)
    if findings.errors or not covers or days is None:
        return None
    averages = averaged(roles.table, source, list(numbers))
    return Export(
        source.model_copy(update={"time": time, "period": covers, "averages": averages}),
        title,
        entries,
        entries["name"].unique().sort().to_list(),
        numbers,
        texts,
        source.start or cast(date, days.min()),
        source.end or entries.select(Calendar(covers).end(pl.max("day"))).item(),
    )


def _row_period(roles: Roles, days: pl.Series, field: str, period: Period) -> Period | None:
    """What one row covers, going by the spacing of the dates, or the name of a single one."""
    times = days.unique().sort().to_numpy()
    if len(times) == 1:
        if named := re.search(r"\b(week|month|day)", words_in(str(roles.time))):
            return cast(Period, named[1])
        if period == "day":
            return period
        cause = "has only one date"
    else:
        grid = settle_grid(times[:-1], times[1:])
        if grid.frequency in ("week", "month") and grid.unit != "fiscal month":
            return cast(Period, grid.frequency)
        is_even = grid.fits(times[:-1], times[1:]).all() and grid.step % 7 == 0
        if grid.unit == "day" and not is_even:
            return "day"
        cause = "has months of whole weeks" if grid.unit == "fiscal month" else f"is {grid.spacing}"
    message = (
        f"`{roles.time}` {cause}, so what a row covers is unclear. "
        "Set the source's `period` to `day`, `week` or `month`."
    )
    roles.findings.error("unknown_period", message, f"{field}.period", roles.time)
    return None


def _first_days(
    roles: Roles, days: pl.Series, covers: Period, source: Source, field: str
) -> pl.Series:
    if covers != "week":
        return days.dt.truncate(Calendar(covers).every)
    time, weekdays = str(roles.time), days.dt.weekday() - 1
    usual = weekdays.mode().sort()[0]
    advice = "Correct it or, if a row is one day's, set the source's `period` to `day`."
    fault = f"is weekly, but not a {WEEKDAYS[usual].title()}"
    strays = (weekdays != usual).to_numpy()
    roles.refuse(strays, "uneven_time", time, f"{field}.time", fault, advice)
    is_last = source.dated_by == "last_day" if source.dated_by else names_last_day(time)
    return days - timedelta(days=6 * is_last)


def _totals(roles: Roles) -> pl.Series:
    """The rows that are labelled as totals, and those without a date at either end."""
    columns = by_name(roles.table)
    is_total = pl.repeat(False, roles.table.height, eager=True)
    if roles.time in columns:
        is_undated = columns[roles.time].is_null()
        is_total = is_undated.cum_min() | is_undated.cum_min(reverse=True)
    texts = {name: cells for name, cells in columns.items() if cells.dtype == pl.String}
    for name, cells in texts.items():
        labels = cells.unique()
        labels = labels.filter(labels.str.contains(TOTAL)).sort()
        is_sure = labels.str.contains(SUBTOTAL)
        is_total |= cells.is_in(labels.filter(is_sure).implode()).fill_null(False)
        if not is_sure.all():
            message = f"`{name}` has {listed(labels)}. If such rows add up others, remove them."
            roles.findings.warn("totals_row", message)
    if is_total.all():
        return ~is_total
    if len(rows := is_total.arg_true()):
        count, first = counted(len(rows), "row"), roles.place(rows[0])
        roles.findings.warn("totals_row", f"Left out as totals or undated: {count}, first {first}.")
    return is_total


def _names(roles: Roles, name: str, field: str) -> pl.Series | None:
    """Those that differ only in case, spacing or a final stop mean the commonest of them."""
    if (labels := roles.labels(name, field)) is None:
        return None
    meant = spellings(commonest_first(labels))
    for typed in list(meant)[:10]:
        roles.findings.warn(
            "similar_labels", f"In `{name}`, `{typed}` was read as `{meant[typed]}`."
        )
    return labels.replace(meant)


def _warn_of_repeats(roles: Roles) -> None:
    columns = {str(place): cells for place, cells in enumerate(by_name(roles.table).values())}
    hashes = pl.DataFrame(columns).hash_rows()
    if hashes.n_unique() < len(hashes):
        repeats = (~hashes.is_first_distinct()).arg_true()
        message = (
            f"Counted again: {counted(len(repeats), 'row')} the same as an earlier one, first "
            f"{roles.place(repeats[0])}. If two exports overlap, remove the repeats."
        )
        roles.findings.warn("repeated_rows", message)
