"""A breakdown: a stored fit says what made up the target, and what changed it."""

from mixwell.planning.breakdowns import prepare_breakdown
from mixwell.schemas.breakdowns import BreakdownRequest
from mixwell_workers.analysis.breakdown import run_breakdown
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: BreakdownRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("predicting", 0.0)
    breakdown = prepare_breakdown(request, inputs)
    model = load_model(breakdown.fit.request, breakdown.fit.outputs.file("model.npz"))
    return run_breakdown(model, breakdown, workspace.cores)
