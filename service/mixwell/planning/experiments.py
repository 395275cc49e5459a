"""The channels, groups and lengths that a lift test may have."""

from dataclasses import dataclass

import numpy as np

from mixwell.ingest.findings import Findings, counted, listed
from mixwell.panel.panel import Mask, Panel
from mixwell.planning.paths import Cycles
from mixwell.planning.plans import in_last_period
from mixwell.planning.situation import (
    Situation,
    check_channels,
    health_warnings,
    last_period,
    rows_of,
    situate,
)
from mixwell.planning.sources import Sources, StoredFit
from mixwell.schemas.experiments import ExperimentRequest
from mixwell.schemas.problems import Problem
from mixwell.schemas.scenarios import Question

# Parts of the longest test: 4, 8 and 13 weeks by default.
LENGTHS = (4 / 13, 8 / 13, 1)


@dataclass(frozen=True)
class Candidates:
    request: ExperimentRequest
    """Resolved."""
    fit: StoredFit
    channels: list[str]
    taking_part: Mask
    """[group]"""
    last_year: Mask
    """The rows that stand for the next budget: each open group's last four quarters."""
    lengths: list[int]
    future: Situation | None
    """The periods of the longest test, where it is compared with a forecast."""
    warnings: list[Problem]


def prepare_experiment(request: ExperimentRequest, sources: Sources) -> Candidates:
    fit, findings = sources.fit(request.fit_id), Findings()
    panel, quarter = fit.panel, Cycles.of(fit.panel).quarter
    is_open = in_last_period(panel)[panel.last_row] | (not fit.request.columns.time)
    named = rows_of(panel, None, request.groups, "groups")[panel.last_row]
    taking_part = named if request.groups else is_open
    last_year = panel.period > last_period(panel, panel.observed)[panel.group] - 4 * quarter
    last_year &= (is_open | taking_part)[panel.group]
    channels = _channels(request, panel, last_year & taking_part[panel.group], findings)
    method = request.method or ("controls" if taking_part.sum() > 1 else "forecast")
    if method == "controls" and taking_part.sum() < 2:
        message = "A test with controls needs two groups. Leave `method` out, or name more."
        findings.error("too_few_groups", message, "method")
    if 1 in request.scales:
        findings.error("no_change", "A scale of 1 changes nothing, so it is no test.", "scales")
    if not (is_open.all() or request.groups):
        closed = np.array(panel.group_names)[~is_open].tolist()
        message = (
            f"{counted(len(closed), 'group')} of {len(is_open):,} had no row in the last period, "
            f"and take no part: {listed(closed, 5)}. Name all that go on in `groups`."
        )
        findings.warn("closed_groups", message, fit.request.columns.group)
    if fit.request.model.family == "forest" and fit.request.model.preset:
        message = "The published forest takes no lift tests. Drop `preset` to feed a result back."
        findings.warn("no_lift_tests", message)
    history = np.bincount(panel.group, panel.observed)[taking_part].max()
    longest = _longest(request, quarter, int(history), findings)
    findings.raise_errors()

    defaults = {name: getattr(fit.request, name) for name in ("break_even", "interval")}
    resolved = {name: getattr(request, name) or own for name, own in defaults.items()}
    request = request.model_copy(update=resolved | {"method": method, "max_periods": longest})
    lengths = sorted({max(round(part * longest), request.min_periods) for part in LENGTHS})
    question = Question(fit_id=request.fit_id, horizon=longest, groups=request.groups)
    future = situate(question, fit, sources, request.groups) if method == "forecast" else None
    warnings = health_warnings(fit.summary) + findings.warnings
    return Candidates(request, fit, channels, taking_part, last_year, lengths, future, warnings)


def _channels(
    request: ExperimentRequest, panel: Panel, rows: Mask, findings: Findings
) -> list[str]:
    check_channels(request.channels or [], panel.paid, "channels", findings, "paid ")
    wanted = [name for name in panel.paid if name in (request.channels or panel.paid)]
    idle = [name for name in wanted if not panel.spend[rows, panel.paid.index(name)].any()]
    message = (
        f"Nothing was spent on {listed(idle)} in the last year of these groups, so there is no "
        "usual spend for a test to change."
    )
    if not panel.paid:
        findings.error("no_channels", "The fit has no paid channel to test.", "fit_id")
    elif idle and idle == wanted:
        findings.error("no_spend", message, "channels")
    elif idle:
        findings.warn("no_spend", message)
    return [name for name in wanted if name not in idle]


def _longest(request: ExperimentRequest, quarter: int, history: int, findings: Findings) -> int:
    """The past must hold enough stretches of a test's length to show how much they vary."""
    longest = min(request.max_periods or max(quarter, request.min_periods), history // 3)
    if request.min_periods > history // 3:
        message = (
            f"A test of {counted(request.min_periods, 'period')} needs three times as many in the "
            f"data, which has {history:,}."
        )
        findings.error("too_few_periods", message, "min_periods")
    elif request.min_periods > longest:
        findings.error("no_length", "`min_periods` must not exceed `max_periods`.", "min_periods")
    return longest
