"""What is said first of any result, in the report and in the terminal alike."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mixwell.kinds import KINDS, load
from mixwell.report import tables
from mixwell.report.findings import fit_findings
from mixwell.report.refresh_findings import refresh_findings
from mixwell.report.voice import Voice
from mixwell.schemas.base import settled
from mixwell.schemas.results import FitSummary, Health, Verdict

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


def opening(summary: Any, fit: FitSummary | None = None) -> Opening:
    """`fit` is the one that the job rests on, unless it has been deleted."""
    first: Opening = load(settled(KINDS[summary.kind].opening))(summary, fit)
    return first


def fit_opening(summary: FitSummary, _: None = None) -> Opening:
    about_data = [f"About the data: {own.message}" for own in summary.warnings]
    return Opening(
        summary.health.verdict,
        "Every health check passed.",
        _concerns(summary.health) + about_data,
        refresh_findings(summary) + fit_findings(summary),
        tables.channel_table(summary) if summary.channels else tables.control_table(summary),
        summary.request.interval,
    )


def resting_on(
    fit: FitSummary | None,
    summary: Any,
    findings: list[str],
    table: tables.Table,
    interval: float | None = None,
) -> Opening:
    """For a job that is no sounder than its fit. It has `warnings`, and by default the
    `interval` of its request."""
    voice = Voice.of(fit)
    warnings = [voice.relabelled(own.message) for own in summary.warnings]
    verdict = worst(["review" if warnings else "pass", fit.health.verdict if fit else "review"])
    of_fit = _concerns(fit.health) if fit else ["It has been deleted, with its health checks."]
    warnings += [f"About the fit: {voice.relabelled(text)}" for text in of_fit]
    passed = "The fit behind this passed every health check."
    return Opening(verdict, passed, warnings, findings, table, interval or summary.request.interval)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index)


def _concerns(health: Health) -> list[str]:
    checks = sorted(health.checks, key=lambda check: _WORST_FIRST.index(check.verdict))
    return [check.message for check in checks if check.verdict != "pass"]
