"""The route that fits one trial of a forest search again."""

from typing import Annotated

from fastapi import APIRouter, Path

from mixwell.api.context import Caller, JobId
from mixwell.api.submission import SUBMITS, Submit
from mixwell.kinds import KINDS
from mixwell.models.trials import trial_request
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.jobs import Job
from mixwell.schemas.results import FitSummary
from mixwell.store.errors import NotFoundError
from mixwell.store.holdings import Holdings

router = APIRouter(prefix="/jobs/{job_id}", tags=["fits"])


@router.post("/trials/{trial}/refit", **SUBMITS)
async def refit_trial(
    caller: Caller,
    submit: Submit,
    job_id: JobId,
    trial: Annotated[int, Path(ge=0, description="From the `trials` table.", examples=[0])],
) -> Job:
    """Fit one trial of a forest search, with full results.

    This submits the search's own request, with every searched setting fixed at the trial's value.
    """
    return await submit(KINDS["fit"], await caller.compute(_fixed, job_id, trial))


def _fixed(holdings: Holdings, job_id: str, trial: int) -> FitRequest:
    result = holdings.result(job_id)
    if "trials" not in result.table_names:
        raise NotFoundError("This job has no trials. Only a fit of the `forest` family does.")
    searched = FitSummary.model_validate_json(result.document("summary")).request
    return trial_request(
        searched.model_copy(update={"refresh_of": None}), result.table("trials"), trial
    )
