"""Routes that check and submit fits."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from mixwell.api.context import Caller
from mixwell.api.errors import responses
from mixwell.api.holdings import Holdings
from mixwell.api.submission import SUBMITS, Checked, Submit
from mixwell.models.preparation import prepare
from mixwell.panel.conventions import with_conventions
from mixwell.schemas.fits import FitCheck, FitRequest
from mixwell.schemas.jobs import Job

router = APIRouter(prefix="/fits", tags=["fits"])

_EXAMPLES: dict[str, Any] = {
    "sites": {
        "summary": "Screens per site and week",
        "description": "Put in the `dataset_id` from the summary of the `sites` simulation.",
        "value": {
            "dataset_id": "DATASET_ID",
            "columns": {
                "target": "screens",
                "time": "week",
                "group": "site",
                "channels": ["cra", "msl"],
                "controls": ["log_age", "us"],
            },
            "model": {"family": "bayes"},
        },
    }
}
Fit = Annotated[FitRequest, Body(openapi_examples=_EXAMPLES)]


def _resolved(holdings: Holdings, request: FitRequest) -> FitCheck:
    table = holdings.table(request.dataset_id)
    prepared = prepare(table, with_conventions(table, request), holdings.store.settings.limits)
    return FitCheck(request=prepared.request, warnings=prepared.warnings)


def _checked(holdings: Holdings, request: FitRequest) -> Checked:
    return Checked(_resolved(holdings, request).request, dataset_ids=[request.dataset_id])


@router.post("/check", responses=responses(400, 404, 413))
async def check_fit(caller: Caller, request: Fit) -> FitCheck:
    """The request with every default resolved, or the errors that a fit would give.

    Nothing is queued.
    """
    return await caller.compute(_resolved, request)


@router.post("", **SUBMITS)
async def submit_fit(submit: Submit, request: Fit) -> Job:
    """Fit a model to a dataset. The request and the data are checked before anything is queued."""
    return await submit("fit", "long", request, _checked)
