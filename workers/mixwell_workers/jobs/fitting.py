"""A fit of a stored dataset."""

from mixwell.schemas.fits import FitRequest
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: FitRequest, inputs: Inputs, workspace: Workspace) -> Result:
    data = inputs.dataset(request.dataset_id)
    return run_fit(data.table, request, data.truth, workspace)
