"""A scenario request becomes a changed panel beside its base."""

import io
from dataclasses import dataclass, replace

import numpy as np

from mixwell.ingest.findings import Findings, listed
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.planning.situation import (
    Situation,
    check_channels,
    health_warnings,
    last_period,
    moved,
    rows_of,
    situate,
)
from mixwell.planning.sources import Sources
from mixwell.schemas.allocations import AllocationRequest, AllocationSummary
from mixwell.schemas.base import Window
from mixwell.schemas.problems import Problem, invalid
from mixwell.schemas.scenarios import Change, Goal, ScenarioRequest

PLAN_FILE = "plan.npz"
FORMAT_VERSION = 1
LARGEST_FACTOR = 1_000_000


@dataclass(frozen=True)
class Scenario:
    request: ScenarioRequest
    """Every default resolved."""
    situation: Situation
    changed: Panel
    warnings: list[Problem]


def prepare_scenario(request: ScenarioRequest, sources: Sources) -> Scenario:
    fit, plan_id, allocated = sources.fit(request.fit_id), request.dataset_id, None
    if request.allocation_id:
        allocated = sources.result(request.allocation_id, "allocation", "allocation_id")
        asked = AllocationSummary.model_validate_json(allocated.document("summary")).request
        request, plan_id = _following(request, asked), asked.dataset_id
    situation = situate(request.model_copy(update={"dataset_id": plan_id}), fit, sources)
    changed = _unpacked(situation, allocated.file(PLAN_FILE)) if allocated else situation.panel
    findings = Findings()
    check_channels(request.scale, changed.channels, "scale", findings)
    for index, change in enumerate(request.changes):
        check_channels([change.channel], changed.channels, f"changes[{index}].channel", findings)
    findings.raise_errors()

    changes = [("scale", Change(channel=name, scale=own)) for name, own in request.scale.items()]
    changes += [(f"changes[{index}]", change) for index, change in enumerate(request.changes)]
    changed = _with_changes(situation, changed, changes, findings)
    if beyond := np.array(changed.channels)[situation.extrapolated(changed)].tolist():
        message = (
            f"The mean active period of {listed(beyond)} is larger than any that the fit saw, "
            "so the result rests on the model's shape and not on data."
        )
        findings.warn("extrapolated", message)
    defaults = {
        "window": request.window or (None if plan_id else fit.request.window),
        "interval": request.interval or fit.request.interval,
        "seed": fit.request.seed if request.seed is None else request.seed,
        "goal": request.goal and _resolved_goal(request.goal, situation),
    }
    findings.raise_errors()
    warnings = health_warnings(fit.summary) + situation.warnings + findings.warnings
    return Scenario(request.model_copy(update=defaults), situation, changed, warnings)


def scaled(panel: Panel, factors: Floats, history_factors: Floats) -> Panel:
    """With exposure and spend times `factors` [row, channel], and history [group, channel] too."""
    return replace(
        panel,
        exposure=panel.exposure * factors,
        spend=panel.spend * factors[:, : len(panel.paid)],
        history=panel.history * history_factors,
    )


def rows_to_come(situation: Situation) -> Mask:
    """The rows that count towards a goal: those after their group's last known target."""
    panel = situation.panel
    has_happened = panel.period <= last_period(panel, panel.observed)[panel.group]
    return situation.given & ~has_happened & situation.in_groups


def packed(situation: Situation, plan: Panel) -> bytes:
    """The content of `PLAN_FILE`."""
    archive, rows = io.BytesIO(), situation.given
    np.savez_compressed(
        archive,
        allow_pickle=False,
        format_version=FORMAT_VERSION,
        exposure=plan.exposure[rows],
        spend=plan.spend[rows],
        history=plan.history,
    )
    return archive.getvalue()


def _unpacked(situation: Situation, content: bytes) -> Panel:
    panel, rows = situation.panel, situation.given
    exposure, spend = panel.exposure.copy(), panel.spend.copy()
    with np.load(io.BytesIO(content)) as archive:
        exposure[rows], spend[rows] = archive["exposure"], archive["spend"]
        return replace(panel, exposure=exposure, spend=spend, history=archive["history"])


def _following(request: ScenarioRequest, allocation: AllocationRequest) -> ScenarioRequest:
    if allocation.fit_id != request.fit_id:
        message = f"That allocation was made from the fit `{allocation.fit_id}`, not this one."
        raise invalid("other_fit", message, "allocation_id")
    window, groups = request.window or allocation.window, request.groups or allocation.groups
    return request.model_copy(update={"window": window, "groups": groups})


def _with_changes(
    situation: Situation, panel: Panel, changes: list[tuple[str, Change]], findings: Findings
) -> Panel:
    factors, history_factors = np.ones_like(panel.exposure), np.ones_like(panel.history)
    for field, change in changes:
        channel = panel.channels.index(change.channel)
        rows = situation.changeable & rows_of(panel, change, change.groups, field)
        factors[rows, channel] *= change.scale
        if factors[:, channel].max() > LARGEST_FACTOR:
            message = (
                f"Changes that overlap multiply. With `{field}`, they scale `{change.channel}` by "
                f"more than the limit of {LARGEST_FACTOR:,}."
            )
            raise invalid("scale_too_large", message, field)
        if change.start is None and not situation.has_plan:
            history_factors[np.unique(panel.group[rows]), channel] *= change.scale
        if not rows.any():
            holder = "plan" if situation.has_plan else "fit's data"
            message = f"The {holder} has no row within the dates and groups of `{field}`."
            findings.error("empty_change", message, field)
        elif not panel.exposure[rows, channel].any() and change.scale > 1:
            message = (
                f"`{change.channel}` is zero wherever `{field}` applies, so scaling it changes "
                "nothing. Send a plan with the amounts as `dataset_id`."
            )
            findings.warn("nothing_to_scale", message, change.channel)
    return scaled(panel, factors, history_factors)


def _resolved_goal(goal: Goal, situation: Situation) -> Goal:
    panel = situation.panel
    to_come = rows_to_come(situation)
    times = panel.time[to_come]
    if not len(times):
        message = "A goal needs future rows. Send a plan as `dataset_id`."
        raise invalid("no_future", message, "goal")
    first, last = times.min().item(), times.max().item()
    by = last if goal.by is None else goal.by
    reached = rows_of(panel, Window(end=by), None, "goal.by")
    if not (reached & to_come).any() or by >= moved(panel, times, 1).max().item():
        message = f"`goal.by` is {by}, but the future rows run from {first} to {last}."
        raise invalid("goal_outside_plan", message, "goal.by")
    seen = float(np.nansum(panel.target[situation.in_groups]))
    return goal.model_copy(
        update={"by": by, "so_far": seen if goal.so_far is None else goal.so_far}
    )
