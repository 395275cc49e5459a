"""One source of a combined dataset: the days that its rows cover, and the columns that it gives."""

import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import cast

import polars as pl

from mixwell.ingest.cells.numbers import read_numbers
from mixwell.ingest.description import words_in
from mixwell.ingest.files.outline import TOTAL
from mixwell.ingest.findings import Findings, counted, listed
from mixwell.ingest.names import by_name
from mixwell.ingest.periods import settle_grid
from mixwell.ingest.wildcards import expanded
from mixwell.panel.conventions import names_last_day
from mixwell.panel.panel import Floats
from mixwell.panel.roles import Roles
from mixwell.panel.rollup import Calendar, read_days
from mixwell.schemas.datasets import WEEKDAYS, Description, Period, Source

# Words in a column's name.
AVERAGED = (
    r"\b(price|rate|ratio|share|percent|pct|discount|avg|average|mean|per|index|temp|temperature"
    r"|population|distribution|unemployment|frequency|ctr|cvr|cp[acm]|roas|roi|aov)\b"
)
IDENTIFIER = r"\b(id|sku|code|zip)$|^(column|unnamed|year|quarter|month|week|day)$"


@dataclass(frozen=True)
class Stored:
    name: str | None
    table: pl.DataFrame
    description: Description


@dataclass(frozen=True)
class Export:
    source: Source
    """With `time`, `period` and `averages` settled."""
    field: str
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
    days = read_days(roles, time, f"{field}.time") if time else None
    group = roles.labels(source.group, f"{field}.group") if source.group else ""
    name = roles.labels(source.names_from, f"{field}.names_from") if source.names_from else ""
    covers = None if days is None else source.period or _row_period(roles, days, field, period)
    if days is not None and covers:
        days = _first_days(roles, days, covers, source, field)
    entries = pl.DataFrame({"day": days, "group": group, "name": name})
    is_rolled_up = covers != period or source.names_from or entries.is_duplicated().any()
    numbers, texts = _values(roles, source, field, keeps_text=not is_rolled_up)
    if findings.errors or not covers or days is None:
        return None
    averages = expanded(source.averages or (), numbers)
    if source.averages is None:
        averages = [one for one in numbers if _is_averaged(one, stored.table.schema[one])]
    _warn_of_double_counts(roles)
    last = days.to_frame().select(Calendar(covers).end(pl.first().max())).item()
    return Export(
        source.model_copy(update={"time": time, "period": covers, "averages": averages}),
        field,
        title,
        entries.with_row_index("row", offset=1),
        entries["name"].unique().sort().to_list(),
        numbers,
        texts,
        source.start or cast(date, days.min()),
        source.end or last,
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


def _values(
    roles: Roles, source: Source, field: str, keeps_text: bool
) -> tuple[dict[str, Floats], dict[str, pl.Series]]:
    """Text can be kept only where no rows are put together."""
    keys = (roles.time, source.group, source.names_from)
    others = {name: cells for name, cells in by_name(roles.table).items() if name not in keys}
    if source.values is None:
        chosen = [name for name in others if not re.search(IDENTIFIER, words_in(name))]
        chosen = [name for name in chosen if keeps_text or _is_numeric(others[name])]
        if skipped := [name for name in others if name not in chosen]:
            roles.findings.warn("left_out", f"Left out, as they are no amounts: {listed(skipped)}.")
    else:
        names = [source.values] if isinstance(source.values, str) else source.values
        chosen = expanded(names, others)
    if not chosen and source.values is None:
        message = "No column holds amounts. Name some in `values`."
        roles.findings.error("missing", message, f"{field}.values")
    for name in expanded(source.averages or (), chosen):
        if name not in chosen:
            message = f"`{name}` is in `averages`, but not among the values: {listed(chosen)}."
            roles.findings.error("unknown_column", message, f"{field}.averages", name)
    numbers, texts = {}, {}
    for name in chosen:
        if name in keys:
            message = f"`{name}` cannot be a value, as it is the time, the group or `names_from`."
            roles.findings.error("column_used_twice", message, f"{field}.values", name)
        elif keeps_text and name in others and not _is_numeric(others[name]):
            texts[name] = others[name]
        else:
            numbers[name] = roles.or_unknown(roles.numbers(name, f"{field}.values"))
    return numbers, texts


def _is_numeric(cells: pl.Series) -> bool:
    """Numbers with a typo among them are text, and are to be refused rather than left out."""
    if cells.dtype != pl.String:
        return cells.dtype != pl.Date
    unreadable = read_numbers(cells.drop_nulls().head(100)).unreadable
    return 2 * unreadable.sum() <= len(unreadable)


def _is_averaged(name: str, dtype: pl.DataType) -> bool:
    return dtype == pl.Boolean or "%" in name or bool(re.search(AVERAGED, words_in(name)))


def _warn_of_double_counts(roles: Roles) -> None:
    columns = by_name(roles.table)
    hashes = pl.DataFrame({str(i): cells for i, cells in enumerate(columns.values())}).hash_rows()
    if len(repeats := (~hashes.is_first_distinct()).arg_true()):
        message = (
            f"Counted again: {counted(len(repeats), 'row')} the same as an earlier one, first "
            f"{roles.place(repeats[0])}. If two exports overlap, remove the repeats."
        )
        roles.findings.warn("repeated_rows", message)
    for name, cells in columns.items():
        labels = cells.unique().sort() if cells.dtype == pl.String else pl.Series(dtype=pl.String)
        if len(totals := labels.filter(labels.str.contains(TOTAL))):
            message = f"`{name}` has {listed(totals)}. If such rows add up others, remove them."
            roles.findings.warn("totals_row", message)
