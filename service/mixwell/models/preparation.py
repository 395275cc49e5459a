"""A table and a request become a checked panel and a request with no default left open."""

from dataclasses import dataclass

import polars as pl

from mixwell.ingest.findings import Findings
from mixwell.ingest.limits import Limits
from mixwell.models.bayes import resolve_bayes
from mixwell.models.forest import resolve_forest
from mixwell.models.lift_tests import lift_test_problems
from mixwell.models.suitability import check_suitability
from mixwell.panel.assembly import draft_panel
from mixwell.panel.conventions import respelled
from mixwell.panel.footprint import check_size
from mixwell.panel.panel import Panel
from mixwell.panel.plausibility import check_values
from mixwell.panel.roles import Roles
from mixwell.schemas.base import settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError, Problem

READABLE_DESPITE = (
    "negative_spend",
    "identical_channels",
    "control_is_channel",
    "control_is_target",
    "totals_row",
)


@dataclass(frozen=True)
class Prepared:
    panel: Panel
    request: FitRequest
    warnings: list[Problem]


def prepare(table: pl.DataFrame, request: FitRequest, limits: Limits | None = None) -> Prepared:
    """Raises `InvalidInputError` with every problem. A resolved request resolves to itself."""
    if limits:
        check_size(table, request, limits)
    findings = Findings()
    table = respelled(table, request, findings)
    roles = Roles(table, findings, request.columns.time, request.columns.group)
    panel = draft_panel(roles, request.columns)
    # Defaults come from the data, so they wait until all of it can be read.
    if all(problem.code in READABLE_DESPITE for problem in findings.errors):
        try:
            request = resolve(request, panel)
        except InvalidInputError as error:
            findings.errors += error.problems
        findings.errors += lift_test_problems(request.model.lift_tests, panel)
    check_suitability(roles, panel, request)
    check_values(roles, request.columns)
    findings.raise_errors()
    if limits:
        check_size(table, request, limits)
    return Prepared(_with_history(panel, request), request, findings.warnings)


def fitted_panel(table: pl.DataFrame, fit: FitRequest) -> Panel:
    """What a stored fit saw. It is not judged again, as checks may have grown stricter since."""
    table = respelled(table, fit, Findings())
    roles = Roles(table, Findings(), fit.columns.time, fit.columns.group)
    return _with_history(draft_panel(roles, fit.columns), fit)


def _with_history(panel: Panel, request: FitRequest) -> Panel:
    if request.model.history != "steady":
        return panel
    return panel.with_steady_history(settled(request.model.max_lag))


def resolve(request: FitRequest, panel: Panel) -> FitRequest:
    if request.model.family == "forest":
        return resolve_forest(request, request.model, panel)
    return resolve_bayes(request, request.model, panel)
