"""An allocation: the plan that a stored fit expects the most of."""

from functools import partial

from mixwell.planning.allocations import prepare_allocation
from mixwell.schemas.allocations import AllocationRequest
from mixwell_workers.analysis.decisions.allocation import run_allocation
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: AllocationRequest, inputs: Inputs, workspace: Workspace) -> Result:
    progress = partial(workspace.progress, "optimising")
    progress(0.0)
    fit = inputs.fit(request.fit_id)
    allocation = prepare_allocation(request, inputs)
    model = load_model(fit.request, fit.outputs.file("model.npz"))
    return run_allocation(model, allocation, workspace.cores, progress)
