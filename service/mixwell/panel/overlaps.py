"""Columns that say the same thing twice, so that no model could tell their effects apart."""

import re

import numpy as np

from mixwell.ingest.files.outline import TOTAL
from mixwell.ingest.findings import Findings
from mixwell.panel.controls import unit_columns
from mixwell.panel.panel import Floats, Ints, Panel
from mixwell.panel.roles import Roles
from mixwell.schemas.columns import Columns

# Correlations. The first leaves room for a copy in other units that was then rounded.
IDENTICAL = 1 - 1e-7
DISGUISED = 0.999
# Among fewer rows, such a correlation can be chance.
FEWEST_ROWS = 8


def refuse_double_roles(columns: Columns, findings: Findings) -> None:
    """Time, group, region, size and value may also be controls. Nothing else has two parts."""
    paid = columns.all_channels[: len(columns.channels)]
    uses = [
        ("target", columns.target),
        ("time", columns.time),
        ("group", columns.group),
        ("region", columns.region),
        ("size", columns.size),
        ("value", columns.value),
        *(("channels", channel.name) for channel in paid),
        *(("channels", channel.spend) for channel in paid if channel.spend != channel.name),
        *(("organic", channel.name) for channel in columns.all_channels[len(paid) :]),
        *(("channels", channel.frequency) for channel in paid),
        *(("organic", channel.frequency) for channel in columns.all_channels[len(paid) :]),
        *(("controls", name) for name in columns.controls),
    ]
    seen: dict[str, str] = {}
    for role, name in uses:
        if name is None:
            continue
        earlier = seen.get(name)
        seen[name] = role
        if earlier and not (
            role == "controls" and earlier in ("time", "group", "region", "size", "value")
        ):
            where = f"twice in `{role}`" if earlier == role else f"in `{earlier}` and in `{role}`"
            message = f"`{name}` is named {where}. Give it one role."
            findings.error("column_used_twice", message, f"columns.{role}", name)


def refuse_copies(panel: Panel, columns: Columns, findings: Findings) -> None:
    if len(panel) < FEWEST_ROWS:
        return
    exposure = unit_columns(panel.exposure)
    for first, second in np.argwhere(np.triu(exposure.T @ exposure > IDENTICAL, k=1)):
        one, other = panel.channels[first], panel.channels[second]
        if one != other:
            message = (
                f"`{one}` and `{other}` are identical, or in a fixed proportion, so their effects "
                "cannot be told apart. Add them up as one channel, or keep only one."
            )
            findings.error("identical_channels", message, "columns.channels", other)
    for first, second in np.argwhere(np.abs(exposure.T @ unit_columns(panel.controls)) > IDENTICAL):
        channel, control = panel.channels[first], panel.control_terms[second]
        if channel != control.column:
            message = (
                f"The control `{control.term}` is a copy of the channel `{channel}`, and would "
                "take its effect. Leave it out."
            )
            findings.error("control_is_channel", message, "columns.controls", control.column)
    _refuse_disguised_target(panel, columns.target, findings)


def refuse_totals(roles: Roles, panel: Panel, name: str, target: Floats) -> None:
    """A last row, or a whole group, that adds up the rest. `target` is in the table's order."""
    if len(target) >= FEWEST_ROWS:
        rest = target[:-1]
        is_sum = np.isclose(target[-1], np.nansum(rest), rtol=1e-4) and target[-1] >= 20
        last = (np.arange(len(target)) == len(rest)) & is_sum
        if is_sum and target[-1] > 3 * np.nanmax(rest):
            fault = "is the sum of all the rows above"
            roles.refuse(
                last, "totals_row", name, "columns.target", fault, "Remove the totals row."
            )
    sums = np.bincount(panel.group, np.nan_to_num(panel.target))
    for index in np.flatnonzero((sums > 0) & np.isclose(2 * sums, sums.sum(), rtol=0.01)):
        group = panel.group_names[index]
        if re.match(TOTAL, group) or group.casefold() in ("all", "national"):
            message = (
                f"The group `{group}` adds up the others, so all would count twice. Remove it."
            )
            roles.findings.error("totals_row", message, "columns.group", roles.group)


def _refuse_disguised_target(panel: Panel, name: str, findings: Findings) -> None:
    """Compared within groups: that big geos have more of everything is no disguise."""
    rows = panel.observed
    target, group = panel.target[rows], panel.group[rows]
    if not panel.control_terms or len(target) < FEWEST_ROWS:
        return
    forms = [target]
    if target.min() >= 0:
        forms += [np.log1p(target), np.sqrt(target)]
    if target.min() > 0:
        forms.append(np.log(target))
    targets, controls = np.column_stack(forms), panel.controls[rows]
    if len(target) - len(np.unique(group)) >= FEWEST_ROWS:
        targets, controls = _within_groups(targets, group), _within_groups(controls, group)
    closeness = np.abs(unit_columns(targets).T @ unit_columns(controls)).max(axis=0)
    for control, correlation in zip(panel.control_terms, closeness, strict=True):
        if correlation > DISGUISED and control.column != name:
            message = (
                f"The control `{control.term}` is the target `{name}` in another form (correlation "
                f"{correlation:.4f}), and would leave nothing to explain. Leave it out."
            )
            findings.error("control_is_target", message, "columns.controls", control.column)


def _within_groups(values: Floats, group: Ints) -> Floats:
    _, starts, sizes = np.unique(group, return_index=True, return_counts=True)
    # Taking off each group's first row leaves exact zeros where a column is constant in it.
    values = values - np.repeat(values[starts], sizes, axis=0)
    return values - np.repeat(np.add.reduceat(values, starts) / sizes[:, None], sizes, axis=0)
