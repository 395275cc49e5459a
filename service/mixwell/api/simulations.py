"""The route that submits simulations."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from mixwell.api.submission import SUBMITS, Submit
from mixwell.schemas.jobs import Job
from mixwell.schemas.simulations import SimulationRequest

router = APIRouter(prefix="/simulations", tags=["simulations"])

_EXAMPLES: dict[str, Any] = {
    "sites": {"summary": "Trial sites", "value": {"simulator": "sites", "sites": 30}},
    "revenue": {"summary": "Weekly revenue", "value": {"simulator": "revenue"}},
}


@router.post("", **SUBMITS)
async def submit_simulation(
    submit: Submit, request: Annotated[SimulationRequest, Body(openapi_examples=_EXAMPLES)]
) -> Job:
    """Make a dataset whose truth is known. The job's summary has its `dataset_id` and `columns`.

    A fit of that dataset shows the truth beside each estimate.
    """
    return await submit("simulation", "quick", request)
