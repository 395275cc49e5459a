"""One row for each kind of job. Its route, its worker, its report and its command follow from it.

Code is named as `module:attribute` within this package, and imported by whoever needs it, so that
the client and `mixwell --help` load none of it. A kind's work is `mixwell_workers.jobs.{name}`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, Literal

Queue = Literal["long", "quick"]


@dataclass(frozen=True)
class Kind:
    name: str
    purpose: str
    """Describes its route, and its command."""
    request: str
    summary: str
    examples: Mapping[str, dict[str, Any]]
    """Requests by their titles, with placeholders for the ids of the `sites` simulation.
    A kind with none has no route, and is only ever a child."""
    check: str | None = None
    """`(request, sources)`, which refuses by raising. Its result has the resolved `request`, and
    may have `children`, which are jobs that must end before this one's own work begins."""
    queue: Queue = "quick"
    tag: str = "decisions"
    """Its route's heading in the OpenAPI document."""
    runs_resolved: bool = False
    """Whether its work is given the resolved request, rather than the one that was sent."""
    opening: str | None = None
    """`(summary, fit) -> Opening`, where `fit` is the summary of the request's `fit_id`."""
    report: str | None = None
    """`(outputs) -> Report`"""
    command: str | None = None
    """Makes `mixwell {command} FIT`, for a kind that has no command written for it."""
    options: Mapping[str, str] = field(default_factory=dict)
    """That command's help for fields of the request. `window.start` is `--window-start`."""

    @property
    def route(self) -> str:
        return self.name + ("es" if self.name.endswith("ch") else "s")


def load(name: str) -> Any:
    return resolve_name(f"mixwell.{name}")


_SITES = {
    "dataset_id": "DATASET_ID",
    "columns": {
        "target": "screens",
        "time": "week",
        "group": "site",
        "channels": ["cra", "msl"],
        "controls": ["log_age", "us"],
    },
    "model": {"family": "bayes"},
}
_ROWS = (
    Kind(
        "fit",
        "Fit a model to a dataset. The request and the data are checked before anything is queued.",
        request="schemas.fits:FitSubmission",
        summary="schemas.results:FitSummary",
        check="planning.fits:prepare_fit",
        queue="long",
        tag="fits",
        runs_resolved=True,
        opening="report.opening:fit_opening",
        report="report.fit:fit_report",
        examples={
            "Screens per site and week": _SITES,
            "An earlier fit, on newer data": {"refresh_of": "FIT_ID", "dataset_id": "DATASET_ID"},
        },
    ),
    Kind(
        "simulation",
        "Make a dataset whose truth is known. The job's summary has its `dataset_id` and `columns`."
        "\n\nA fit of that dataset shows the truth beside each estimate.",
        request="schemas.simulations:SimulationRequest",
        summary="schemas.simulations:SimulationSummary",
        tag="simulations",
        examples={
            "Trial sites": {"simulator": "sites", "sites": 30},
            "Weekly revenue": {"simulator": "revenue"},
        },
    ),
    Kind(
        "scenario",
        "Predict a changed past or a future plan from a stored fit, with no refit.",
        request="schemas.scenarios:ScenarioRequest",
        summary="schemas.scenarios:ScenarioSummary",
        check="planning.scenarios:prepare_scenario",
        opening="report.decision_findings:scenario_opening",
        report="report.decisions:scenario_report",
        examples={
            "No CRA visits at all": {"fit_id": "FIT_ID", "scale": {"cra": 0}},
            "The next 13 weeks": {"fit_id": "FIT_ID", "horizon": 13},
            "No MSL visits in weeks 5 to 8": {
                "fit_id": "FIT_ID",
                "changes": [{"channel": "msl", "scale": 0, "start": 5, "end": 8}],
            },
        },
    ),
    Kind(
        "allocation",
        "Find the best split of a budget, the least spend for a target, or the best whole visits.",
        request="schemas.allocations:AllocationRequest",
        summary="schemas.allocations:AllocationSummary",
        check="planning.allocations:prepare_allocation",
        opening="report.decision_findings:allocation_opening",
        report="report.decisions:allocation_report",
        examples={
            "The same spend, better split": {
                "fit_id": "FIT_ID",
                "bounds": {"msl": {"min_scale": 0.8}},
            },
            "Twenty whole CRA visits in weeks 5 to 12": {
                "fit_id": "FIT_ID",
                "window": {"start": 5, "end": 12},
                "visits": {"cra": {"total": 20}},
            },
        },
    ),
    Kind(
        "breakdown",
        "Split a fit's target into its causes, give ROI over time, or explain a change. No refit.",
        request="schemas.breakdowns:BreakdownRequest",
        summary="schemas.breakdowns:BreakdownSummary",
        check="planning.breakdowns:prepare_breakdown",
        opening="report.breakdown:breakdown_opening",
        report="report.breakdown:breakdown_report",
        command="breakdown",
        options={
            "by": "`period`, `month`, `quarter` or `year`.",
            "fiscal_year_start": "The month in which years begin, from 1 to 12.",
            "window.start": "The first period that is broken down.",
            "window.end": "The last.",
            "against.start": "The first period that those are compared with.",
            "against.end": "The last.",
        },
        examples={
            "Week by week": {"fit_id": "FIT_ID", "by": "period"},
            "Weeks 9 to 16 against the first eight": {
                "fit_id": "FIT_ID",
                "window": {"start": 9, "end": 16},
                "against": {"start": 1, "end": 8},
            },
        },
    ),
    Kind(
        "experiment",
        "Design lift tests, and rank them by their value for the next budget against their cost.",
        request="schemas.experiments:ExperimentRequest",
        summary="schemas.experiments:ExperimentSummary",
        check="planning.experiments:prepare_experiment",
        opening="report.experiments:experiment_opening",
        report="report.experiments:experiment_report",
        command="experiments",
        options={
            "max_periods": "The longest test. A quarter of a year by default.",
            "max_cost": "The most that a test may be expected to lose, in the target's units.",
            "max_extra_spend": "The most that it may add to the usual spend.",
            "method": "Compare treated groups with `controls`, or with the `forecast`.",
        },
        examples={
            "Every channel": {"fit_id": "FIT_ID"},
            "No CRA visits at some sites, for up to six weeks": {
                "fit_id": "FIT_ID",
                "channels": ["cra"],
                "scales": [0],
                "max_periods": 6,
            },
        },
    ),
    Kind(
        "comparison",
        "Put fits side by side, and refit each on the same rolling-origin folds.",
        request="schemas.comparisons:ComparisonRequest",
        summary="schemas.comparisons:ComparisonSummary",
        check="planning.comparisons:prepare_comparison",
        opening="report.comparison_findings:comparison_opening",
        report="report.comparison:comparison_report",
        examples={"Two fits, on two folds": {"fit_ids": ["FIT_ID", "OTHER_FIT_ID"], "folds": 2}},
    ),
    Kind(
        "fold",
        "One refit of a comparison.",
        request="schemas.comparisons:FoldRequest",
        summary="schemas.comparisons:FoldSummary",
        queue="long",
        examples={},
    ),
    Kind(
        "audit",
        "Refit a model in many ways, and grade each channel by how well its figure holds up.",
        request="schemas.audits:AuditRequest",
        summary="schemas.audits:AuditSummary",
        check="planning.audits:prepare_audit",
        tag="fits",
        opening="report.audit:audit_opening",
        report="report.audit:audit_report",
        command="audit",
        examples={"Every channel of a fit": {"fit_id": "FIT_ID"}},
    ),
    Kind(
        "variant",
        "One refit of an audit.",
        request="schemas.audits:VariantRequest",
        summary="schemas.audits:VariantSummary",
        queue="long",
        examples={},
    ),
    Kind(
        "batch",
        "Fit a model for each value of a column, on every worker. A bad split fails alone.",
        request="schemas.batches:BatchSubmission",
        summary="schemas.batches:BatchSummary",
        check="planning.batches:prepare_batch",
        tag="fits",
        runs_resolved=True,
        opening="report.batch_findings:batch_opening",
        report="report.batch:batch_report",
        examples={
            "Sites in the US, and the others": {
                "split_by": "us",
                "fit": _SITES | {"model": {"family": "bayes", "max_lag": 4}},
            }
        },
    ),
)
KINDS = {kind.name: kind for kind in _ROWS}
