"""What is said first of any result, in the report and in the terminal alike."""

from dataclasses import dataclass

from mixwell.report import decision_findings as decisions
from mixwell.report import tables
from mixwell.report.findings import fit_findings, outcome
from mixwell.schemas.allocations import AllocationSummary
from mixwell.schemas.comparisons import ComparisonSummary
from mixwell.schemas.results import FitSummary, Health, Verdict
from mixwell.schemas.scenarios import ScenarioSummary

Reported = FitSummary | ScenarioSummary | AllocationSummary | ComparisonSummary

_WORST_FIRST: list[Verdict] = ["fail", "review", "pass"]
_ADVICE: dict[Verdict, str] = {
    "review": "Usable with care. Read these points before you act on it.",
    "fail": "Do not act on these figures. A health check failed.",
}


@dataclass(frozen=True)
class Opening:
    verdict: Verdict
    when_passed: str
    concerns: list[str]
    findings: list[str]
    table: tables.Table
    interval: float | None

    @property
    def advice(self) -> str:
        return _ADVICE.get(self.verdict, self.when_passed)


def opening(summary: Reported, fit: FitSummary | None = None) -> Opening:
    """`fit` is the one that a scenario or an allocation rests on, unless it has been deleted."""
    warnings, interval = [own.message for own in summary.warnings], summary.request.interval
    if isinstance(summary, FitSummary):
        concerns = _concerns(summary.health) + [f"About the data: {text}" for text in warnings]
        passed, table = "Every health check passed.", tables.channel_table(summary)
        findings = fit_findings(summary)
        return Opening(summary.health.verdict, passed, concerns, findings, table, interval)

    verdicts: list[Verdict] = ["review" if warnings else "pass"]
    if isinstance(summary, ComparisonSummary):
        verdicts += [own.health for own in summary.fits]
        warnings += [
            f"The health verdict of {own.label} is `{own.health}`. Its own report says why."
            for own in summary.fits
            if own.health != "pass"
        ]
        passed, table = "Every fit passed its health checks.", tables.fit_table(summary)
        findings = decisions.comparison_findings(summary)
    else:
        verdicts.append(fit.health.verdict if fit else "review")
        of_fit = _concerns(fit.health) if fit else ["It has been deleted, with its health checks."]
        warnings += [f"About the fit: {text}" for text in of_fit]
        passed = "The fit behind this passed every health check."
        if isinstance(summary, ScenarioSummary):
            findings = decisions.scenario_findings(summary, unit_of(summary, fit))
            table = tables.scenario_table(summary)
        else:
            findings = decisions.allocation_findings(summary, unit_of(summary, fit))
            table = tables.allocation_table(summary)
    verdict = min(verdicts, key=_WORST_FIRST.index)
    return Opening(verdict, passed, warnings, findings, table, interval)


def unit_of(summary: ScenarioSummary | AllocationSummary, fit: FitSummary | None) -> str:
    return outcome(fit.request) if fit else f"`{summary.target}` (or its value)"


def _concerns(health: Health) -> list[str]:
    checks = sorted(health.checks, key=lambda check: _WORST_FIRST.index(check.verdict))
    return [check.message for check in checks if check.verdict != "pass"]
