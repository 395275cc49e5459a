"""What a new fit takes from the way that its table is written.

This is settled once, into the request, so a stored fit keeps the panel that it was fitted to.
"""

import re

import polars as pl

from mixwell.ingest.cells.text import bare
from mixwell.ingest.findings import Findings
from mixwell.ingest.names import by_name
from mixwell.panel.roles import Roles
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
    spellings = request.group_spellings
    if spellings is None:
        spellings = _group_spellings(Roles(table, Findings(), time, request.columns.group))
    return request.model_copy(update={"model": model, "group_spellings": spellings})


def names_last_day(time: str) -> bool:
    """Whether a time column is named like `week_ending`."""
    return bool(re.search(LAST_DAY, time.replace("_", " ")))


def respelled(table: pl.DataFrame, request: FitRequest, findings: Findings) -> pl.DataFrame:
    """The table, with one label for each group."""
    group, spellings = request.columns.group, request.group_spellings
    if not group or not spellings or table.schema.get(group) != pl.String:
        return table
    for typed, meant in list(spellings.items())[:10]:
        findings.warn("similar_labels", f"In `{group}`, `{typed}` was read as `{meant}`.", group)
    columns = by_name(table)
    return pl.DataFrame(columns | {group: columns[group].replace(spellings)})


def _group_spellings(roles: Roles) -> dict[str, str]:
    """Labels that differ only in case, spacing or a final stop mean the commonest of them."""
    if not roles.group or (labels := roles.labels(roles.group, "columns.group")) is None:
        return {}
    counts = labels.alias("typed").value_counts().sort("count", "typed", descending=[True, False])
    counts = counts.with_columns(bare=bare(counts["typed"]))
    pairs = counts.select("typed", meant=pl.first("typed").over("bare"))
    spellings = dict(pairs.filter(pl.col("typed") != pl.col("meant")).iter_rows())
    if spellings:
        _refuse_shared_periods(roles, labels, spellings)
    return spellings


def _refuse_shared_periods(roles: Roles, labels: pl.Series, spellings: dict[str, str]) -> None:
    """Without a time column, every label has a first period."""
    times = roles.column(roles.time, "columns.time") if roles.time else 0
    if times is None:
        return
    rows = pl.DataFrame({"typed": labels, "meant": labels.replace(spellings), "time": times})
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
