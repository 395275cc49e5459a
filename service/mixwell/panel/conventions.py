"""What a new fit takes from the way that its table is written.

This is settled once, into the request, so a stored fit keeps the panel that it was fitted to.
"""

import re

import polars as pl
from pydantic import ValidationError

from mixwell.ingest.cells.text import commonest_first, spellings
from mixwell.ingest.findings import Findings
from mixwell.ingest.names import by_name
from mixwell.ingest.wildcards import filled, matches
from mixwell.panel.roles import Roles
from mixwell.schemas.columns import Channel, Columns
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import invalid

LAST_DAY = r"(?i)(?<![a-z])(?:(?:week|wk)?end(?:s|ing|ed|date)?|w\W?e)(?![a-z])"


def with_conventions(table: pl.DataFrame, request: FitRequest) -> FitRequest:
    """Columns that cannot be read are left for `prepare` to report."""
    model, time = request.model, request.columns.time
    is_last_day = bool(time and names_last_day(time))
    if time and (model.holidays or is_last_day) and not model.dated_by:
        dated_by = "last_day" if is_last_day else "first_day"
        model = model.model_copy(update={"dated_by": dated_by})
    meant = request.group_spellings
    if meant is None:
        meant = _group_spellings(Roles(table, Findings(), time, request.columns.group))
    columns = _without_wildcards(request.columns, table.columns)
    return request.model_copy(update={"columns": columns, "model": model, "group_spellings": meant})


def names_last_day(time: str) -> bool:
    """Whether a time column is named like `week_ending`."""
    return bool(re.search(LAST_DAY, time.replace("_", " ")))


def respelled(table: pl.DataFrame, request: FitRequest, findings: Findings) -> pl.DataFrame:
    """The table, with one label for each group."""
    group, meant = request.columns.group, request.group_spellings
    if not group or not meant or table.schema.get(group) != pl.String:
        return table
    for typed, label in list(meant.items())[:10]:
        findings.warn("similar_labels", f"In `{group}`, `{typed}` was read as `{label}`.", group)
    columns = by_name(table)
    return pl.DataFrame(columns | {group: columns[group].replace(meant)})


def _without_wildcards(columns: Columns, known: list[str]) -> Columns:
    """A pattern takes the columns that neither a name nor an earlier pattern has given a role."""
    taken = {columns.target, columns.time, columns.group, columns.size, columns.value}
    taken.update(columns.controls)
    taken.update(*((one.name, one.spend, one.frequency) for one in columns.all_channels))

    def expand(item: str | Channel) -> list[str | Channel]:
        channel = Channel(name=item) if isinstance(item, str) else item
        if not (stars := matches(channel.name, known)):
            return [item]
        each = [_filled(channel, stars[name], known) for name in stars if name not in taken]
        taken.update(one.spend for one in each if one.spend != one.name)
        taken.update(one.frequency for one in each)
        each = [one for one in each if one.name not in taken]
        taken.update(one.name for one in each)
        return [one.name if isinstance(item, str) else one for one in each]

    roles = ("channels", "organic", "controls")
    lists = {
        role: [one for item in getattr(columns, role) for one in expand(item)] for role in roles
    }
    for role in roles:
        if getattr(columns, role) and not lists[role]:
            message = f"Every column that `columns.{role}` stands for has another role."
            raise invalid("column_used_twice", message, f"columns.{role}")
    try:
        return Columns.model_validate(dict(columns) | lists)
    except ValidationError as error:
        field, fault = f"columns.{error.errors()[0]['loc'][0]}", error.errors()[0]["msg"]
        raise invalid("too_long", f"`{field}`, with wildcards expanded: {fault}.", field) from None


def _filled(channel: Channel, texts: tuple[str, ...], known: list[str]) -> Channel:
    """What the stars stand for in its name, they stand for in its other columns and its label."""
    patterns = {field: getattr(channel, field) for field in ("name", "spend", "frequency", "label")}
    names = {key: filled(one, texts) for key, one in patterns.items() if one and one not in known}
    return channel.model_copy(update={key: name[:200] or None for key, name in names.items()})


def _group_spellings(roles: Roles) -> dict[str, str]:
    """Labels that differ only in case, spacing or a final stop mean the commonest of them."""
    if not roles.group or (labels := roles.labels(roles.group, "columns.group")) is None:
        return {}
    if meant := spellings(commonest_first(labels)):
        _refuse_shared_periods(roles, labels, meant)
    return meant


def _refuse_shared_periods(roles: Roles, labels: pl.Series, meant: dict[str, str]) -> None:
    """Without a time column, every label has a first period."""
    times = roles.column(roles.time, "columns.time") if roles.time else 0
    if times is None:
        return
    rows = pl.DataFrame({"typed": labels, "meant": labels.replace(meant), "time": times})
    periods = rows.group_by("meant", "time", maintain_order=True).agg(
        pl.col("typed").unique().sort()
    )
    if (shared := periods.filter(pl.col("typed").list.len() > 1)).height:
        _, time, (one, other, *_) = shared.row(0)
        when = f"both have a row for {time}" if roles.time else "there is no time column"
        message = (
            f"`{roles.group}` has `{one}` and `{other}`, which look like one group, but {when}. "
            "Correct one of them, or set `group_spellings` to `{}` if they are different groups."
        )
        raise invalid("similar_labels", message, "columns.group")
