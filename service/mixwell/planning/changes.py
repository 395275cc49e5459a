"""What a scenario changes: a channel's amount or frequency, and controls in their own units."""

from dataclasses import replace

import numpy as np

from mixwell.ingest.findings import Findings, did_you_mean, figure, listed
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.panel.reach import at_frequency
from mixwell.planning.columns import Input, inputs_of
from mixwell.planning.situation import Situation, rows_of
from mixwell.schemas.base import LARGEST_NUMBER
from mixwell.schemas.problems import InvalidInputError, invalid
from mixwell.schemas.scenarios import Change, ScenarioRequest

LARGEST_FACTOR = 1_000_000


def scaled(panel: Panel, factors: Floats, history_factors: Floats) -> Panel:
    """With exposure and spend times `factors` [row, channel], and history [group, channel] too."""
    return replace(
        panel,
        exposure=panel.exposure * factors,
        spend=panel.spend * factors[:, : len(panel.paid)],
        history=panel.history * history_factors,
    )


def with_changes(
    situation: Situation, panel: Panel, request: ScenarioRequest, findings: Findings
) -> Panel:
    """Changes apply in order, after `scale`."""
    changes = [("scale", Change(channel=name, scale=own)) for name, own in request.scale.items()]
    changes += [(f"changes[{index}]", change) for index, change in enumerate(request.changes)]
    inputs = inputs_of(situation.stored)
    controls = {name: own for name, own in inputs.items() if own.field == "controls"}
    for field, change in changes:
        _check_name(situation, change, controls, field, findings)
    findings.raise_errors()

    factors, history_factors = np.ones_like(panel.exposure), np.ones_like(panel.history)
    for field, change in changes:
        rows = situation.changeable & rows_of(panel, change, change.groups, field)
        name = str(change.channel or change.control)
        if not rows.any():
            holder = "plan" if situation.has_plan else "fit's data"
            message = f"The {holder} has no row within the dates and groups of `{field}`."
            findings.error("empty_change", message, field)
        elif name in controls:
            panel = _with_control(panel, controls[name], change, rows, field)
        elif change.frequency:
            panel = at_frequency(panel, rows, {name: change.frequency}, situation.lags + 1)
        else:
            channel, scale = panel.channels.index(name), change.scale or 0.0
            factors[rows, channel] *= scale
            if factors[:, channel].max() > LARGEST_FACTOR:
                raise _too_large(name, field)
            if change.start is None and not situation.has_plan:
                history_factors[np.unique(panel.group[rows]), channel] *= scale
            if not panel.exposure[rows, channel].any() and scale > 1:
                message = (
                    f"`{name}` is zero wherever `{field}` applies, so scaling it changes "
                    "nothing. Send a plan with the amounts as `dataset_id`."
                )
                findings.warn("nothing_to_scale", message, name)
    named = {own.channel or own.control for _, own in changes}
    for name, own in inputs.items():
        if own.field == "ad_frequency" or (name in controls and name in named):
            _warn_of_range(situation, panel, own, findings)
    return scaled(panel, factors, history_factors)


def _check_name(
    situation: Situation, change: Change, controls: dict[str, Input], field: str, findings: Findings
) -> None:
    name = str(change.channel or change.control)
    known = [*(situation.panel.channels if change.channel else ()), *controls]
    field += "" if field == "scale" else ".channel" if change.channel else ".control"
    has_frequency = {own.name for own in situation.fit.columns.all_channels if own.frequency}
    if change.frequency and name in known and name not in has_frequency:
        message = f"`{name}` was fitted with no `frequency` column, so it has none to change."
        findings.error("no_frequency", message, field)
    if name in known:
        return
    if name in situation.fit.columns.controls:
        message = f"The fit left `{name}` out as redundant, so it knows nothing of its effect."
        findings.error("redundant_control", message, field)
        return
    kind = "channel" if change.channel else "control"
    hint = did_you_mean(name, known) if known else "It has none."
    findings.error(f"unknown_{kind}", f"The fit has no {kind} `{name}`. {hint}", field)


def _with_control(panel: Panel, control: Input, change: Change, rows: Mask, field: str) -> Panel:
    values, name = control.values(panel), control.name
    if control.levels:
        if change.value not in control.levels:
            message = (
                f"`{name}` holds categories. Give it a `value` among {listed(control.levels)}."
            )
            raise invalid("unseen_category", message, field)
        values[:] = control.levels.index(str(change.value))
    elif isinstance(change.value, str):
        raise invalid("not_a_number", f"`{name}` holds numbers, so its `value` must be one.", field)
    elif change.value is not None:
        values[:] = change.value
    else:
        values = values + change.add if change.add is not None else values * (change.scale or 0.0)
    if np.abs(values[rows]).max() > LARGEST_NUMBER:
        raise _too_large(name, field)
    return control.put(panel, np.where(rows, values, np.nan))


def _too_large(name: str, field: str) -> InvalidInputError:
    message = (
        f"Changes that overlap multiply. With `{field}`, they scale `{name}` by more than the "
        f"limit of {LARGEST_FACTOR:,}."
    )
    return invalid("scale_too_large", message, field)


def _warn_of_range(situation: Situation, panel: Panel, control: Input, findings: Findings) -> None:
    seen, values = control.values(situation.fitted), control.values(panel)[situation.counted]
    if not np.allclose(values, values.clip(seen.min(), seen.max()), rtol=1e-9, atol=0):
        message = (
            f"`{control.name}` leaves the range that the fit saw, {figure(seen.min())} to "
            f"{figure(seen.max())}, so the result rests on the model's shape and not on data."
        )
        findings.warn("extrapolated", message, control.name)
