"""The rows that a breakdown is about, and the months, quarters or years that they fall in."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.ingest.findings import counted
from mixwell.panel.panel import Ints, Mask, Panel
from mixwell.planning.situation import health_warnings, rows_of
from mixwell.planning.sources import Sources, StoredFit
from mixwell.schemas.base import Window, settled
from mixwell.schemas.breakdowns import BreakdownRequest
from mixwell.schemas.problems import Problem, invalid

_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


@dataclass(frozen=True)
class Breakdown:
    request: BreakdownRequest
    """Resolved."""
    fit: StoredFit
    rows: Mask
    against: Mask | None
    bucket: Ints
    """[row] For each of `rows`, its line in `buckets`."""
    buckets: pl.DataFrame
    """In order of time, each one's name (`period`), `start` and `end`."""
    warnings: list[Problem]


def prepare_breakdown(request: BreakdownRequest, sources: Sources) -> Breakdown:
    fit = sources.fit(request.fit_id)
    panel = fit.panel
    defaults = {name: getattr(fit.request, name) for name in ("window", "interval")}
    request = request.model_copy(
        update={name: getattr(request, name) or own for name, own in defaults.items()}
    )
    rows = _rows(panel, request.window, request.groups, "window")
    against = _rows(panel, request.against, request.groups, "against") if request.against else None
    keys = _keys(panel, request, fit.request.model.dated_by == "last_day")
    time = pl.col("time")
    buckets = (
        pl.DataFrame({"key": keys[rows], "time": panel.time[rows]})
        .group_by("key")
        .agg(start=time.min(), end=time.max())
        .sort("key")
    )
    bucket = np.searchsorted(buckets["key"].to_numpy(), keys)
    buckets = buckets.select(period=_name(request), start="start", end="end")
    warnings = health_warnings(fit.summary) + _warnings(panel, rows, against)
    return Breakdown(request, fit, rows, against, bucket, buckets, warnings)


def _rows(panel: Panel, window: Window | None, groups: list[str] | None, field: str) -> Mask:
    rows = rows_of(panel, None, groups, "groups") & rows_of(panel, window, None, field)
    if not (rows & panel.observed).any():
        times = panel.time[panel.observed]
        message = (
            f"The fit's data has no target within `{field}`{' for these groups' * bool(groups)}. "
            f"It runs from {times.min()} to {times.max()}."
        )
        raise invalid("empty_window", message, field)
    return rows


def _keys(panel: Panel, request: BreakdownRequest, dated_by_last_day: bool) -> Ints:
    """[row] Periods, or else months, quarters or years since the fiscal year that began in 1970."""
    if request.by not in _MONTHS_IN:
        return panel.period * (request.by == "period")
    months = _MONTHS_IN[settled(request.by)]
    if not panel.has_dates or settled(panel.days_per_period) > 31 * months:
        reason = f"longer than a {request.by}" if panel.has_dates else "not dates"
        message = f"The fit's periods are {reason}. Break it down by `period`, or give a `window`."
        raise invalid("no_such_periods", message, "by")
    dates = panel.time.astype("M8[D]")
    if panel.grid.unit == "fiscal month":
        # Such a month may begin or end a few days outside the one that it is named after.
        dates += np.timedelta64(-14 if dated_by_last_day else 14, "D")
    late = (request.fiscal_year_start - 1) * (months > 1)
    return (dates.astype("M8[M]").astype(np.int64) - late) // months


def _name(request: BreakdownRequest) -> pl.Expr:
    """Such as 2024-03, 2024-Q1 and FY2025. A period is named by its time."""
    key, is_fiscal = pl.col("key"), request.fiscal_year_start > 1
    prefix, first = "FY" * is_fiscal, 1970 + is_fiscal
    return {
        None: pl.format("{} to {}", "start", "end"),
        "period": pl.col("start"),
        "month": pl.format("{}-{}", 1970 + key // 12, (key % 12 + 1).cast(pl.String).str.zfill(2)),
        "quarter": pl.format(prefix + "{}-Q{}", first + key // 4, key % 4 + 1),
        "year": pl.format(prefix + "{}", first + key),
    }[request.by]


def _warnings(panel: Panel, rows: Mask, against: Mask | None) -> list[Problem]:
    found, seen = [], panel.observed
    if missing := int(((rows if against is None else rows | against) & ~seen).sum()):
        message = (
            f"The target is missing in {counted(missing, 'row')}, which the parts leave out. "
            "Returns count every row, as the fit does."
        )
        found.append(Problem(code="missing_target", message=message))
    if against is not None:
        now, before = (len(np.unique(panel.period[own & seen])) for own in (rows, against))
        if now != before:
            message = (
                f"`window` has {counted(now, 'period')} and `against` has {before:,}, so some of "
                "the change, mostly in the level, is only that difference in length."
            )
            found.append(Problem(code="unequal_windows", message=message, field="against"))
    return found
