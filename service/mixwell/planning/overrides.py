"""A partial plan, laid over one that was built."""

from functools import reduce

import numpy as np
import polars as pl

from mixwell.ingest.findings import Findings, listed
from mixwell.ingest.names import cells_of
from mixwell.ingest.periods import Times
from mixwell.panel.layout import check_spacing, lay_out
from mixwell.panel.panel import Floats, Mask
from mixwell.panel.roles import Roles
from mixwell.planning.columns import Input, inputs_of, key_columns
from mixwell.planning.sources import StoredFit
from mixwell.schemas.problems import invalid
from mixwell.schemas.scenarios import Basis

FIELD = "dataset_id"


def overridden(
    fit: StoredFit,
    keys: pl.DataFrame,
    built: dict[str, Floats],
    plan: pl.DataFrame | None,
    findings: Findings,
) -> tuple[pl.DataFrame, dict[str, tuple[Basis, Mask]]]:
    """The whole plan and, for each column, the cells [group, period] that the user decided.

    `keys` has a row for each cell of `built`. The user's rows come first and in their order, so
    that later errors give their numbers.
    """
    columns, inputs = fit.request.columns, inputs_of(fit)
    rows = keys.with_row_index("built")
    given: dict[str, pl.Series] = {}
    if plan is not None:
        if plan.is_empty():
            raise invalid("no_rows", "The plan has no rows.", FIELD)
        has_groups = columns.group in plan.columns
        roles = Roles(plan, findings, columns.time, columns.group if has_groups else None, "plan")
        rows = _matched(fit, rows, roles)
        if columns.region and columns.region in plan.columns:
            stated = cells_of(plan, columns.region).cast(pl.String).gather(rows["given"])
            rows = rows.with_columns(pl.col("region").fill_null(stated))
        for name in (own for own in inputs if own in plan.columns):
            cells = _read(roles, inputs[name]).gather(rows["given"])
            if inputs[name].is_amount and not has_groups:
                cells *= pl.Series(_shares(fit, inputs[name], rows["group"]))
            given[name] = cells
        known = {columns.target, *key_columns(fit, keys), *columns.controls, *inputs}
        if unused := sorted(set(plan.columns) - known):
            findings.warn("unused_columns", f"The fit does not use the plan's {listed(unused)}.")
        findings.raise_errors()
        if not given:
            message = f"The plan has none of the fit's columns: {listed(inputs)}."
            raise invalid("unknown_column", message, FIELD)
    usual = {
        name: own.cells(built[name].ravel()).gather(rows["built"]) for name, own in inputs.items()
    }
    followers = _at_usual_cost(fit, usual, given)

    table = key_columns(fit, rows)
    decided: dict[str, tuple[Basis, Mask]] = {}
    in_order = rows["built"].arg_sort(nulls_last=True)[: keys.height]
    for name, column in inputs.items():
        cells = usual[name]
        if (own := (given | followers).get(name)) is not None:
            # A control that comes back as it was built is still only assumed.
            is_set = own.is_not_null() & (column.is_amount | own.ne_missing(cells))
            mask = is_set.gather(in_order).to_numpy().reshape(built[name].shape)
            decided[name] = ("plan" if name in given else "cost", mask)
            cells = own.fill_null(cells)
        table.setdefault(name, cells)
    return pl.DataFrame(table), decided


def _matched(fit: StoredFit, built: pl.DataFrame, roles: Roles) -> pl.DataFrame:
    """Each row's `group` and `time`, and its place in the plan that is `built` or `given`."""
    panel, grid = fit.panel, fit.panel.grid
    layout = lay_out(roles, panel)
    if layout.time.dtype.kind != panel.time.dtype.kind and not roles.findings.errors:
        message = (
            f"The plan's `{roles.time}` must hold times like the fit's, such as {panel.time[-1]}."
        )
        roles.findings.error("wrong_time_type", message, FIELD, roles.time)
    roles.findings.raise_errors()
    # Gaps are no fault in a partial plan.
    check_spacing(
        Roles(roles.table, Findings(roles.findings.errors), roles.time, roles.group), layout, grid
    )
    roles.findings.raise_errors()

    def ticks(times: Times) -> pl.Series:
        return pl.Series(grid.ticks(times))

    step = pl.int_range(1, pl.len() + 1).over("group")
    built = built.with_columns(tick=ticks(built["time"].to_numpy()) if roles.time else step)
    groups = np.array(layout.group_names)[layout.group]
    given = pl.DataFrame({"group": groups, "time": layout.time, "tick": ticks(layout.time)})
    given = given.with_columns(given=layout.order)
    keys = ["group", "tick"] if roles.group else ["tick"]
    rows = built.join(given, on=keys, how="full", coalesce=True).sort(
        "given", "built", nulls_last=True
    )
    # Only a group that was not built, such as a site that opens later, may bring rows of its own.
    is_new = ~pl.col("group").is_in(built["group"].implode()).fill_null(True)
    stray = rows.filter(pl.col("built").is_null(), ~is_new | (pl.col("tick") > built["tick"].max()))
    if stray.height:
        row = stray["given"][0]
        message = (
            f"The plan's {roles.place(row)} is not one of the horizon's periods, which run from "
            f"{built['time'].min()!s} to {built['time'].max()!s}, {grid.spacing}."
        )
        roles.findings.error("outside_horizon", message, FIELD, roles.time, row + 1)
        roles.findings.raise_errors()
    return rows.with_columns(pl.coalesce("time", "time_right"))


def _read(roles: Roles, column: Input) -> pl.Series:
    """[row of the plan] Null where it is blank."""
    if not column.levels:
        return pl.Series(roles.or_unknown(roles.numbers(column.name, FIELD)), nan_to_null=True)
    return cells_of(roles.table, column.name).cast(pl.String)


def _shares(fit: StoredFit, column: Input, groups: pl.Series) -> Floats:
    """[row] A total over groups is shared as the channel has been, or else equally."""
    panel = fit.panel
    means = np.bincount(panel.group, column.values(panel)) / np.bincount(panel.group)
    place = np.searchsorted(panel.group_names, groups.to_list())
    means = means if means[place].any() else np.ones(len(means))
    return means[place] / means[np.unique(place)].sum()


def _at_usual_cost(
    fit: StoredFit, built: dict[str, pl.Series], given: dict[str, pl.Series]
) -> dict[str, pl.Series]:
    """A channel's exposure, where the plan has only its spend or frequency, and its spend, where
    the plan has only its exposure. The cost of reach is that of its impressions."""
    panel, followers = fit.panel, {}
    for index, channel in enumerate(fit.request.columns.all_channels):
        exposure, spend, name = channel.name, channel.spend, channel.frequency or ""
        if spend is None or spend == exposure:
            continue
        usual = built.get(name, pl.repeat(1.0, len(built[spend]), eager=True))
        frequency = given.get(name, usual).fill_null(usual).clip(1)
        sums = (built[exposure] * usual).sum(), built[spend].sum()
        if not all(sums):
            sums = panel.impressions[:, index].sum(), panel.spend[:, index].sum()
        bought = (float(sums[0]) / float(sums[1]) if all(sums) else 1.0) / frequency
        exposures = [given[exposure]] if exposure in given else []
        if exposure in given:
            cost = given[exposure] / bought
            followers[spend] = given.get(spend, cost).fill_null(cost)
        if spend in given:
            exposures.append(given[spend] * bought)
        if name in given:
            exposures.append(built[exposure] * usual / given[name].clip(1))
        if exposures:
            followers[exposure] = reduce(pl.Series.fill_null, exposures)
    return followers
