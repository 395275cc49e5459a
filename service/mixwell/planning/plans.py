"""A plan for future periods continues a fitted panel, so that past exposure carries into it."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from mixwell.ingest.findings import Findings, listed
from mixwell.ingest.periods import Grid, Times
from mixwell.panel.assembly import fill_panel
from mixwell.panel.controls import FIELD as CONTROLS
from mixwell.panel.layout import FIELD as TIME
from mixwell.panel.layout import Layout, check_spacing, lay_out, number_periods
from mixwell.panel.panel import Ints, Mask, Panel
from mixwell.panel.reach import with_usual_frequency
from mixwell.panel.roles import Roles
from mixwell.planning.sources import StoredFit
from mixwell.schemas.columns import Columns
from mixwell.schemas.problems import InvalidInputError, Problem, invalid


def with_plan(fit: StoredFit, plan: pl.DataFrame) -> tuple[Panel, Mask, list[Problem]]:
    """The fitted rows and the plan's, the mask of the plan's, and warnings.

    The plan needs no target, and a new group has no history.
    """
    if plan.is_empty():
        raise invalid("no_rows", "The plan has no rows.", "dataset_id")
    fitted, columns, findings = fit.panel, fit.request.columns, Findings()
    roles = Roles(plan, findings, columns.time, columns.group, subject="plan")
    _check_values(roles, columns, fit.data.levels)
    layout, grid = lay_out(roles, fitted), fitted.grid
    last = _last_fitted_rows(roles, layout, fitted)
    if not columns.time:
        layout = replace(layout, time=layout.time + np.where(last >= 0, fitted.time[last], 0))
    elif layout.is_timed and not _continues(roles, layout, grid, fitted, last):
        layout = replace(layout, is_timed=False)
    check_spacing(roles, layout, grid)
    origin = int((grid.ticks(fitted.time) - fitted.period * grid.step).min())
    period = number_periods(roles, layout, grid, origin)
    if (last >= 0).all():
        # The fit knows where its own groups lie.
        columns = columns.model_copy(update={"region": None})
    future = fill_panel(roles, columns, layout, period, fitted.frequency, fitted.control_terms)
    if findings.errors:
        # A blank may have been reported twice: as the plan's, and as any panel's.
        once = {(error.code, error.column): error for error in reversed(findings.errors)}
        hint = " With `horizon`, the columns that a plan lacks are built for you."
        raise InvalidInputError(
            [
                own.model_copy(
                    update={
                        "field": "dataset_id",
                        "message": own.message + hint * (own.code == "unknown_column"),
                    }
                )
                for own in reversed(once.values())
            ]
        )
    _check_impressions(columns, fitted, future, findings)
    return *joined(fitted, with_usual_frequency(future, fitted)), findings.warnings


def in_last_period(panel: Panel) -> Mask:
    """The rows with which the data ends. A group that has none has closed."""
    return np.asarray(moved(panel, panel.time, 1) > panel.time.max())


def moved(panel: Panel, times: Times, periods: Ints | int) -> Times:
    """So many of the panel's periods later."""
    grid = panel.grid
    if grid.unit == "fiscal month":
        return times + np.rint(periods * grid.length / 7).astype(np.int64) * np.timedelta64(7, "D")  # type: ignore[return-value]
    steps = np.asarray(periods * grid.step)
    if grid.unit != "month":
        return times + (steps.astype("m8[D]") if grid.unit == "day" else steps)  # type: ignore[no-any-return]
    month = times.astype("datetime64[M]")
    later = month + steps.astype("m8[M]")
    last_day = (later + np.timedelta64(1, "M")).astype(times.dtype) - np.timedelta64(1, "D")
    same_day = np.minimum(times + (later.astype(times.dtype) - month), last_day)
    ends_month = (times + np.timedelta64(1, "D")).astype(month.dtype) > month
    return np.where(ends_month, last_day, same_day)  # type: ignore[no-any-return]


def _check_values(roles: Roles, columns: Columns, levels: dict[str, list[str]]) -> None:
    for channel in columns.all_channels:
        for name in filter(None, (channel.name, channel.spend)):
            roles.numbers(name, "columns.channels", "A plan must say 0 where there is none.")
    for name, known in levels.items():
        if (labels := roles.labels(name, CONTROLS)) is not None:
            unseen = ~labels.is_in(known).to_numpy()
            advice = f"The fit knows the effects of {listed(known)}."
            roles.refuse(unseen, "unseen_category", name, CONTROLS, "has a new category", advice)


def _check_impressions(columns: Columns, past: Panel, plan: Panel, findings: Findings) -> None:
    """A frequency that is raised alone, in a plan with every column, adds impressions for free."""
    for index, channel in enumerate(columns.all_channels):
        if not (channel.frequency and channel.spend and (paid := past.spend[:, index] > 0).any()):
            continue
        best_rate = np.quantile(past.impressions[paid, index] / past.spend[paid, index], 0.95)
        if plan.impressions[:, index].sum() > 1.01 * best_rate * plan.spend[:, index].sum():
            message = (
                f"The plan's `{channel.name}` times `{channel.frequency}` is more impressions than "
                f"its `{channel.spend}` has been buying, and is taken as it stands. To pay the "
                "usual cost, leave one of the three columns out, and set `horizon`."
            )
            findings.warn("cheap_impressions", message, channel.frequency)


def _last_fitted_rows(roles: Roles, layout: Layout, fitted: Panel) -> Ints:
    """[row] The last fitted row of its group, or -1 for a new group."""
    ends = np.cumsum(np.bincount(fitted.group)) - 1
    by_name = dict(zip(fitted.group_names, ends, strict=True))
    if roles.group and (
        new := [name for name in layout.group_names if name and name not in by_name]
    ):
        alike = {name.casefold().lstrip("0"): name for name in by_name}
        for name in new:
            if known := alike.get(name.casefold().lstrip("0")):
                message = (
                    f"The plan has the group `{name}`, and the fit `{known}`. Spell them alike."
                )
                roles.findings.error("similar_labels", message, column=roles.group)
        message = f"The fit never saw {listed(new)}. Each is forecast as a new group."
        roles.findings.warn("new_groups", message, roles.group)
    return np.array([by_name.get(name, -1) for name in layout.group_names])[layout.group]  # type: ignore[no-any-return]


def _continues(roles: Roles, layout: Layout, grid: Grid, fitted: Panel, last: Ints) -> bool:
    """Whether each group's rows carry on from its fitted ones."""
    name = str(roles.time)
    if layout.time.dtype.kind != fitted.time.dtype.kind:
        message = f"The plan's `{name}` must hold times like the fit's, such as {fitted.time[-1]}."
        roles.findings.error("wrong_time_type", message, TIME, name)
        return False
    is_known, ends = last >= 0, fitted.time[last]
    times, past = layout.time.astype(np.int64), fitted.time.astype(np.int64)
    early = np.where(is_known, times <= past[last], times < past.min())
    if early.any():
        row = np.flatnonzero(early)[layout.order[early].argmin()]
        advice = (
            f"The fit's rows run to {ends[row]} there, and a plan begins after them."
            if is_known[row]
            else f"A new group cannot begin before {fitted.time.min()}."
        )
        roles.refuse(layout.in_table(early), "not_in_future", name, TIME, "is too early", advice)
        return False
    starts = layout.starts[is_known[layout.starts]]
    stray = starts[~grid.fits(ends[starts], layout.time[starts])]
    advice = f"The fit's rows are {grid.spacing}, and a plan must keep in step with them."
    if roles.refuse(layout.in_table(stray), "uneven_time", name, TIME, "is out of step", advice):
        return False
    late = starts[grid.ticks(layout.time[starts]) - grid.ticks(ends[starts]) > grid.step]
    if len(late):
        index = int(layout.order[late[0]])
        message = (
            f"The fit's rows end at {ends[late[0]]}, and the plan skips to {roles.place(index)}. "
            "The periods between have no exposure."
        )
        roles.findings.warn("gaps", message, name, index + 1)
    return True


def joined(past: Panel, future: Panel) -> tuple[Panel, Mask]:
    """The rows of both in order, and the mask of the second's."""
    names = tuple(sorted({*past.group_names, *future.group_names}))
    place = {name: index for index, name in enumerate(names)}
    old, new = (np.array([place[name] for name in part.group_names]) for part in (past, future))
    group = np.concatenate([old[past.group], new[future.group]])
    order = np.lexsort((np.concatenate([past.period, future.period]), group))
    history = np.zeros((len(names), len(past.channels)))
    history[old] = past.history
    arrays = ("period", "time", "target", "exposure", "spend", "controls", "size", "value")
    by_row: dict[str, Any] = {
        name: np.concatenate([getattr(past, name), getattr(future, name)])[order]
        for name in (*arrays, "ad_frequency")
        if getattr(past, name) is not None
    }
    lies_in = {
        name: region
        for part in (future, past)
        for name, region in zip(part.group_names, part.regions, strict=False)
    }
    regions = past.regions and tuple(lies_in[name] for name in names)
    panel = replace(
        past, group_names=names, group=group[order], history=history, regions=regions, **by_row
    )
    return panel, order >= len(past)
