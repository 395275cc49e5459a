"""Experiments: a stored fit says which lift test would help the next budget most."""

from mixwell.planning.experiments import prepare_experiment
from mixwell.schemas.experiments import ExperimentRequest
from mixwell_workers.analysis.experiments.ranking import run_experiment
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: ExperimentRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("designing", 0.0)
    candidates = prepare_experiment(request, inputs)
    model = load_model(candidates.fit.request, candidates.fit.outputs.file("model.npz"))
    return run_experiment(model, candidates, workspace)
