"""An allocation request becomes a choice among plans, within limits that can be met."""

from dataclasses import dataclass

import numpy as np

from mixwell.ingest.findings import Findings, listed
from mixwell.planning.budgets import NOTABLY_HELD, Budget, prepare_budget
from mixwell.planning.situation import (
    Situation,
    failed_checks,
    situate,
)
from mixwell.planning.sources import Sources
from mixwell.planning.visits import Visiting, prepare_visits
from mixwell.schemas.allocations import AllocationRequest
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import FitSummary


@dataclass(frozen=True)
class Allocation:
    request: AllocationRequest
    """With its defaults resolved. Its bounds are in `choice`."""
    situation: Situation
    choice: Budget | Visiting
    warnings: list[Problem]


def prepare_allocation(request: AllocationRequest, sources: Sources) -> Allocation:
    stored, findings = sources.fit(request.fit_id), Findings()
    fit = stored.summary
    if (reasons := failed_checks(fit)) and not request.allow_failed_fit:
        message = (
            f"The fit's health verdict is `fail`, and an optimiser would exploit its faults. "
            f"{reasons} Fit again, or set `allow_failed_fit`."
        )
        findings.error("failed_fit", message, "fit_id")
        findings.raise_errors()
    if request.target is not None and request.count_after_end:
        message = "A `target` is met within the window, so `count_after_end` cannot be true."
        findings.error("invalid_setting", message, "count_after_end")
    situation = situate(request, stored, sources, request.groups)
    has_start = situation.has_plan or bool(request.flighting)
    has_start |= bool(request.window and request.window.start is not None)
    defaults: dict[str, object] = {"interval": request.interval or fit.request.interval}
    if request.count_after_end is None:
        defaults["count_after_end"] = has_start and request.target is None
    choice: Budget | Visiting
    freedom = _freedom(fit)
    if request.visits:
        choice = prepare_visits(request.visits, situation, findings)
        if unsure := sorted(name for name in request.visits if freedom[name] < NOTABLY_HELD):
            message = (
                f"The fit cannot tell the effect of {listed(unsure)}, so this plan is no guide to "
                "how many of those visits to make."
            )
            findings.warn("unlearned_return", message)
        defaults["visits"] = {
            name: capacity.model_copy(update={"total": int(total)})
            for (name, capacity), total in zip(request.visits.items(), choice.total, strict=True)
        }
    else:
        paid = np.array([freedom[name] for name in situation.panel.paid])
        choice = prepare_budget(request, situation, paid, findings)
        defaults["budget"] = choice.total
    return Allocation(
        request.model_copy(update=defaults),
        situation,
        choice,
        situation.warnings + findings.warnings,
    )


def _freedom(fit: FitSummary) -> dict[str, float]:
    """For each channel, from 0 to 1: how far advice may follow its estimate.

    An optimiser would chase whatever the prior happens to say. So freedom grows with the evidence,
    and is whole where the user has stated an ROI. A fit that gives no evidence has only its checks.
    """
    checks = [check for check in fit.health.checks if check.name in ("prior_only", "support")]
    doubted = {name for check in checks for name in check.channels}
    stated = {own.name for own in fit.request.columns.all_channels if own.priors and own.priors.roi}
    evidence = {
        row.channel: float(row.channel not in doubted) if row.evidence is None else row.evidence
        for row in fit.channels
    }
    freedom = {
        name: 1.0 if name in stated else 1 - (1 - own) ** 2 for name, own in evidence.items()
    }
    # Views cannot be traded for money.
    units = [check for check in fit.health.checks if check.name == "units"]
    return freedom | {name: 0.0 for check in units for name in check.channels}
