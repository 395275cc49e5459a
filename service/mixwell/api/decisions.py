"""Routes that ask questions of finished fits: scenarios, allocations and comparisons."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import polars as pl
from fastapi import APIRouter, Body
from pydantic import BaseModel

from mixwell.api.holdings import Holdings
from mixwell.api.submission import SUBMITS, Checked, Submit
from mixwell.planning.allocations import prepare_allocation
from mixwell.planning.comparisons import prepare_comparison
from mixwell.planning.scenarios import PLAN_FILE, Allocated, prepare_scenario
from mixwell.schemas.allocations import AllocationRequest
from mixwell.schemas.comparisons import ComparisonRequest
from mixwell.schemas.jobs import Job, Kind, Queue
from mixwell.schemas.problems import invalid
from mixwell.schemas.results import FitSummary
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell.store import outputs

router = APIRouter(tags=["decisions"])


def _examples(**examples: tuple[str, dict[str, Any]]) -> Any:
    """A request body with these examples, each a summary and a value."""
    hint = "Put in the `id` of a fit of the `sites` simulation."
    return Body(
        openapi_examples={
            name: {"summary": summary, "description": hint, "value": value}
            for name, (summary, value) in examples.items()
        }
    )


_SCENARIOS = _examples(
    scale=("No CRA visits at all", {"fit_id": "FIT_ID", "scale": {"cra": 0}}),
    dates=(
        "No MSL visits in weeks 5 to 8",
        {"fit_id": "FIT_ID", "changes": [{"channel": "msl", "scale": 0, "start": 5, "end": 8}]},
    ),
)
_ALLOCATIONS = _examples(
    budget=(
        "The same spend, better split",
        {"fit_id": "FIT_ID", "bounds": {"msl": {"min_scale": 0.8}}},
    ),
    visits=(
        "Twenty whole CRA visits in weeks 5 to 12",
        {"fit_id": "FIT_ID", "window": {"start": 5, "end": 12}, "visits": {"cra": {"total": 20}}},
    ),
)
_COMPARISONS = _examples(
    two=("Two fits, on two folds", {"fit_ids": ["FIT_ID", "OTHER_FIT_ID"], "folds": 2})
)


@dataclass
class _Sources:
    """Reads what a check needs, and notes it so that it is kept until the job has ended."""

    holdings: Holdings
    dataset_ids: list[str] = field(default_factory=list)
    job_ids: list[str] = field(default_factory=list)

    def table(self, dataset_id: str) -> pl.DataFrame:
        self.dataset_ids.append(dataset_id)
        return self.holdings.table(dataset_id)

    def result(self, job_id: str, kind: Kind, field: str) -> outputs.Outputs:
        found = self.holdings.result(job_id)
        if found.job.kind != kind:
            message = f"`{field}` takes the id of a job of kind `{kind}`, not `{found.job.kind}`."
            raise invalid("wrong_kind", message, field)
        self.job_ids.append(job_id)
        return found

    def fit(self, fit_id: str, field: str = "fit_id") -> FitSummary:
        return FitSummary.model_validate_json(self.result(fit_id, "fit", field).document("summary"))

    def checked(self, resolved: BaseModel) -> Checked:
        return Checked(resolved, sorted(set(self.dataset_ids)), self.job_ids)


def _check_scenario(holdings: Holdings, request: ScenarioRequest) -> Checked:
    sources, allocated = _Sources(holdings), None
    fit = sources.fit(request.fit_id)
    if request.allocation_id:
        found = sources.result(request.allocation_id, "allocation", "allocation_id")
        allocated = Allocated.of(found.document("summary"), found.file(PLAN_FILE))
    return sources.checked(prepare_scenario(request, fit, sources.table, allocated).request)


@router.post("/scenarios", **SUBMITS)
async def submit_scenario(submit: Submit, request: Annotated[ScenarioRequest, _SCENARIOS]) -> Job:
    """Predict a changed past or an uploaded future plan from a stored fit, with no refit."""
    return await submit("scenario", "quick", request, _check_scenario)


def _check_allocation(holdings: Holdings, request: AllocationRequest) -> Checked:
    sources = _Sources(holdings)
    allocation = prepare_allocation(request, sources.fit(request.fit_id), sources.table)
    return sources.checked(allocation.request)


@router.post("/allocations", **SUBMITS)
async def submit_allocation(
    submit: Submit, request: Annotated[AllocationRequest, _ALLOCATIONS]
) -> Job:
    """Find the best split of a budget, the least spend for a target, or the best whole visits."""
    return await submit("allocation", "quick", request, _check_allocation)


def _check_comparison(holdings: Holdings, request: ComparisonRequest) -> Checked:
    sources = _Sources(holdings)
    fits = [sources.fit(own, f"fit_ids[{at}]") for at, own in enumerate(request.fit_ids)]
    return sources.checked(prepare_comparison(request, fits, sources.table).request)


@router.post("/comparisons", **SUBMITS)
async def submit_comparison(
    submit: Submit, request: Annotated[ComparisonRequest, _COMPARISONS]
) -> Job:
    """Put fits side by side, and refit each on the same rolling-origin folds."""
    queue: Queue = "long" if request.folds else "quick"
    return await submit("comparison", queue, request, _check_comparison)
