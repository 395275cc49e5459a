"""A scenario: a stored fit predicts a changed or future plan."""

from mixwell.planning.scenarios import PLAN_FILE, Allocated, prepare_scenario
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell_workers.analysis.decisions.scenario import run_scenario
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: ScenarioRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("predicting", 0.0)
    fit, allocated = inputs.fit(request.fit_id), None
    if request.allocation_id:
        found = inputs.outputs(request.allocation_id)
        allocated = Allocated.of(found.document("summary"), found.file(PLAN_FILE))
    scenario = prepare_scenario(
        request, fit.summary, lambda id: inputs.dataset(id).table, allocated
    )
    model = load_model(fit.summary.request, fit.outputs.file("model.npz"))
    return run_scenario(model, scenario, workspace.cores)
