"""A scenario: a stored fit predicts a changed or future plan."""

from mixwell.planning.scenarios import prepare_scenario
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell_workers.analysis.decisions.scenario import run_scenario
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: ScenarioRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("predicting", 0.0)
    fit, scenario = inputs.fit(request.fit_id), prepare_scenario(request, inputs)
    model = load_model(fit.request, fit.outputs.file("model.npz"))
    return run_scenario(model, scenario, workspace.cores)
