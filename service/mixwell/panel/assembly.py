"""A table and the roles of its columns become a panel."""

from dataclasses import replace

import numpy as np

from mixwell.ingest.findings import counted
from mixwell.ingest.periods import Frequency
from mixwell.panel.controls import control_terms, control_values, informative
from mixwell.panel.layout import Layout, check_spacing, lay_out, number_periods
from mixwell.panel.overlaps import refuse_copies, refuse_double_roles, refuse_totals
from mixwell.panel.panel import Control, Floats, Ints, Panel
from mixwell.panel.reach import read_frequencies
from mixwell.panel.roles import Roles
from mixwell.schemas.columns import Columns
from mixwell.schemas.problems import invalid

MOST_REGIONS = 100


def draft_panel(roles: Roles, columns: Columns) -> Panel:
    """Fit for further checks only, if there were errors: what was unreadable is NaN."""
    if roles.table.is_empty():
        raise invalid("no_rows", "The dataset has no rows.", "dataset_id")
    refuse_double_roles(columns, roles.findings)
    target = _target(roles, columns.target)
    layout = lay_out(roles)
    grid = check_spacing(roles, layout)
    period = number_periods(roles, layout, grid)
    terms = control_terms(roles, columns.controls)
    panel = fill_panel(roles, columns, layout, period, grid.frequency, tuple(terms))
    panel = replace(panel, target=target[layout.order])
    for name, exposure in zip(panel.channels, panel.exposure.T, strict=True):
        if not exposure.any():
            message = f"`{name}` is zero in every row, so the data says nothing of its effect."
            roles.findings.warn("unused_channel", message, name)
    refuse_copies(panel, columns, roles.findings)
    refuse_totals(roles, panel, columns.target, target)
    kept = informative(terms, panel.controls[panel.observed], roles.findings)
    return replace(
        panel,
        control_terms=tuple(terms[index] for index in np.flatnonzero(kept)),
        controls=np.ascontiguousarray(panel.controls[:, kept]),
    )


def fill_panel(
    roles: Roles,
    columns: Columns,
    layout: Layout,
    period: Ints,
    frequency: Frequency,
    terms: tuple[Control, ...],
) -> Panel:
    """All that a fit and a plan have in common, which is everything but the target."""
    channels, paid, rows = columns.all_channels, len(columns.channels), len(period)
    exposure, spend = np.empty((rows, len(channels))), np.empty((rows, paid))
    for index, channel in enumerate(channels):
        field = "columns.channels" if index < paid else "columns.organic"
        exposure[:, index] = _amounts(roles, layout, channel.name, field)
        if channel.spend not in (None, channel.name):
            spend[:, index] = _amounts(roles, layout, str(channel.spend), field)
        elif index < paid:
            spend[:, index] = exposure[:, index]
    panel = Panel(
        group_names=layout.group_names,
        group=layout.group,
        period=period,
        time=layout.time,
        frequency=frequency,
        target=np.full(rows, np.nan),
        channels=tuple(channel.name for channel in channels),
        exposure=exposure,
        spend=spend,
        history=np.zeros((len(layout.group_names), len(channels))),
        control_terms=terms,
        controls=control_values(roles, terms)[layout.order],
        size=_size(roles, columns.size)[layout.order] if columns.size else None,
        value=_value(roles, columns.value)[layout.order] if columns.value else np.ones(rows),
        regions=_regions(roles, layout, columns.region) if columns.region else (),
    )
    return read_frequencies(roles, columns, layout, panel)


def _target(roles: Roles, name: str) -> Floats:
    target = roles.numbers(name, "columns.target")
    if target is None:
        return roles.or_unknown(target)
    blank = np.isnan(target)
    if blank.all():
        roles.findings.error("missing_value", f"`{name}` is empty.", "columns.target", name)
    elif blank.any():
        first = int(blank.argmax())
        message = (
            f"`{name}` is missing in {counted(int(blank.sum()), 'row')}, first in "
            f"{roles.place(first)}. They are not fitted, but their exposure still carries over."
        )
        roles.findings.warn("missing_target", message, name, first + 1)
    return target


def _amounts(roles: Roles, layout: Layout, name: str, field: str) -> Floats:
    """[row] Exposure or spend. Blanks before a group's first use of the channel are zero."""
    amounts = roles.numbers(name, field)
    if amounts is None:
        return roles.or_unknown(amounts)
    advice = "Spend and exposure must be zero or more."
    roles.refuse(amounts < 0, "negative_spend", name, field, "is negative", advice)
    amounts = amounts[layout.order]
    blank = np.isnan(amounts)
    if not blank.any():
        return amounts
    uses = np.cumsum(amounts > 0)
    launched = uses > (uses - (amounts > 0))[layout.starts][layout.group]
    advice = (
        "The channel was running by then, so this could be zero or unknown. Fill it in, or "
        f"upload with `blank_as_zero={name}`."
    )
    unknown = layout.in_table(blank & launched)
    if not roles.refuse(unknown, "missing_value", name, field, "is missing", advice):
        message = (
            f"`{name}` is blank in {counted(int(blank.sum()), 'row')} before its first use. "
            "They were read as zero."
        )
        roles.findings.warn(
            "blank_before_launch", message, name, int(layout.order[blank].min()) + 1
        )
    return np.where(blank, 0.0, amounts)


def _regions(roles: Roles, layout: Layout, name: str) -> tuple[str, ...]:
    field = "columns.region"
    if not roles.group:
        message = "A region holds groups, so set `columns.group` too."
        roles.findings.error("invalid_setting", message, field, name)
    labels = roles.labels(name, field)
    if labels is None:
        return ("",) * len(layout.group_names)
    if labels.n_unique() > MOST_REGIONS:
        message = f"`{name}` has {labels.n_unique():,} regions, and the most is {MOST_REGIONS}."
        roles.findings.error("too_many_regions", f"{message} Use larger ones.", field, name)
    roles.warn_of_look_alikes(name, labels)
    ordered = labels.gather(layout.order)
    regions = ordered.gather(layout.starts)
    moved = layout.in_table((ordered != regions.gather(layout.group)).to_numpy())
    roles.refuse(moved, "two_regions", name, field, "changes", "A group lies in one region.")
    return tuple(regions)


def _size(roles: Roles, name: str) -> Floats:
    size = roles.or_unknown(roles.numbers(name, "columns.size", "Every row needs a size."))
    advice = "Remove the rows of periods in which a group was closed."
    roles.refuse(size <= 0, "size_not_positive", name, "columns.size", "is not above zero", advice)
    return size


def _value(roles: Roles, name: str) -> Floats:
    value = roles.or_unknown(roles.numbers(name, "columns.value", "Every row needs a value."))
    advice = "The money per unit of the target must be zero or more."
    roles.refuse(value < 0, "negative_value", name, "columns.value", "is negative", advice)
    return value
