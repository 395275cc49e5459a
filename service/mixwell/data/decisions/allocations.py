"""An allocation request becomes a choice among plans, within limits that can be met."""

from dataclasses import dataclass

from mixwell.data.decisions.budgets import Budget, prepare_budget
from mixwell.data.decisions.situation import (
    Load,
    Situation,
    failed_checks,
    health_warnings,
    situate,
)
from mixwell.data.decisions.visits import Visiting, prepare_visits
from mixwell.data.findings import Findings, listed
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


def prepare_allocation(request: AllocationRequest, fit: FitSummary, load: Load) -> Allocation:
    findings = Findings()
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
    situation = situate(request, fit.request, load)
    has_start = situation.has_plan or bool(request.window and request.window.start is not None)
    defaults: dict[str, object] = {"interval": request.interval or fit.request.interval}
    if request.count_after_end is None:
        defaults["count_after_end"] = has_start and request.target is None
    choice: Budget | Visiting
    if request.visits:
        choice = prepare_visits(request.visits, situation, findings)
        if unsure := sorted(_unlearned(fit) & request.visits.keys()):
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
        choice = prepare_budget(request, situation, _unlearned(fit), findings)
        defaults["budget"] = choice.total
    warnings = health_warnings(fit) + situation.warnings + findings.warnings
    return Allocation(request.model_copy(update=defaults), situation, choice, warnings)


def _unlearned(fit: FitSummary) -> set[str]:
    """The channels of which the data say next to nothing, and the user has stated no ROI."""
    checks = [check for check in fit.health.checks if check.name in ("prior_only", "support")]
    stated = {own.name for own in fit.request.columns.all_channels if own.priors and own.priors.roi}
    return {name for check in checks for name in check.channels} - stated
