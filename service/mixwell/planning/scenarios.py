"""A scenario request becomes a changed panel beside its base."""

import io
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mixwell.ingest.findings import Findings, listed
from mixwell.panel.panel import Mask, Panel
from mixwell.planning.changes import with_changes
from mixwell.planning.plans import moved
from mixwell.planning.situation import (
    Situation,
    last_period,
    rows_of,
    situate,
)
from mixwell.planning.sources import Sources
from mixwell.schemas.allocations import AllocationRequest, AllocationSummary
from mixwell.schemas.base import Window
from mixwell.schemas.problems import Problem, invalid
from mixwell.schemas.scenarios import Goal, ScenarioRequest

PLAN_FILE = "plan.npz"
FORMAT_VERSION = 1
_CHOSEN = ("exposure", "spend", "ad_frequency")


@dataclass(frozen=True)
class Scenario:
    request: ScenarioRequest
    """Every default resolved."""
    situation: Situation
    changed: Panel
    warnings: list[Problem]


def prepare_scenario(request: ScenarioRequest, sources: Sources) -> Scenario:
    fit, question, allocated, groups = sources.fit(request.fit_id), request, None, request.groups
    if request.allocation_id:
        allocated = sources.result(request.allocation_id, "allocation", "allocation_id")
        asked = AllocationSummary.model_validate_json(allocated.document("summary")).request
        request = _following(request, asked)
        plan = {name: getattr(asked, name) for name in ("dataset_id", "horizon", "cost_scale")}
        question, groups = request.model_copy(update=plan), asked.groups
    situation = situate(question, fit, sources, groups)
    changed = _unpacked(situation, allocated.file(PLAN_FILE)) if allocated else situation.panel
    findings = Findings()
    changed = with_changes(situation, changed, request, findings)
    if beyond := np.array(changed.channels)[situation.extrapolated(changed)].tolist():
        message = (
            f"This scenario runs {listed(beyond)} higher, on average, than the fit ever saw, "
            "so the result rests on the model's shape and not on data."
        )
        findings.warn("extrapolated", message)
    defaults = {
        "window": request.window or (None if situation.has_plan else fit.request.window),
        "interval": request.interval or fit.request.interval,
        "seed": fit.request.seed if request.seed is None else request.seed,
        "goal": request.goal and _resolved_goal(request.goal, situation),
    }
    findings.raise_errors()
    return Scenario(
        request.model_copy(update=defaults),
        situation,
        changed,
        situation.warnings + findings.warnings,
    )


def rows_to_come(situation: Situation) -> Mask:
    """The rows that count towards a goal: those after their group's last known target."""
    panel = situation.panel
    has_happened = panel.period <= last_period(panel, panel.observed)[panel.group]
    return situation.given & ~has_happened & situation.in_groups


def packed(situation: Situation, plan: Panel) -> bytes:
    """The content of `PLAN_FILE`."""
    archive, rows = io.BytesIO(), situation.given
    arrays = {name: own[rows] for name in _CHOSEN if (own := getattr(plan, name)) is not None}
    np.savez_compressed(
        archive, allow_pickle=False, format_version=FORMAT_VERSION, history=plan.history, **arrays
    )
    return archive.getvalue()


def _unpacked(situation: Situation, content: bytes) -> Panel:
    panel, rows = situation.panel, situation.given
    with np.load(io.BytesIO(content)) as archive:
        arrays = {name: getattr(panel, name).copy() for name in _CHOSEN if name in archive}
        for name, own in arrays.items():
            own[rows] = archive[name]
        return replace(panel, history=archive["history"], **arrays)


def _following(request: ScenarioRequest, allocation: AllocationRequest) -> ScenarioRequest:
    if allocation.fit_id != request.fit_id:
        message = f"That allocation was made from the fit `{allocation.fit_id}`, not this one."
        raise invalid("other_fit", message, "allocation_id")
    window, groups = request.window or allocation.window, request.groups or allocation.groups
    return request.model_copy(update={"window": window, "groups": groups})


def _resolved_goal(goal: Goal, situation: Situation) -> Goal:
    panel = situation.panel
    to_come = rows_to_come(situation)
    times = panel.time[to_come]
    if not len(times):
        message = "A goal needs future rows. Set `horizon`, or send a plan as `dataset_id`."
        raise invalid("no_future", message, "goal")
    first, last = times.min().item(), times.max().item()
    by = last if goal.by is None else goal.by
    reached = rows_of(panel, Window(end=by), None, "goal.by")
    beyond: Any = moved(panel, times, 1).max().item()
    if not (reached & to_come).any() or by >= beyond:
        message = f"`goal.by` is {by}, but the future rows run from {first} to {last}."
        raise invalid("goal_outside_plan", message, "goal.by")
    seen = float(np.nansum(panel.target[situation.in_groups]))
    return goal.model_copy(
        update={"by": by, "so_far": seen if goal.so_far is None else goal.so_far}
    )
