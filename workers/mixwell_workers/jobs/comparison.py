"""A comparison: stored fits side by side, and refitted on the same folds."""

from mixwell.panel.panel import Panel
from mixwell.planning.comparisons import Contender, prepare_comparison
from mixwell.schemas.comparisons import ComparisonRequest
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import Shares
from mixwell_workers.analysis.decisions.comparison import run_comparison
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.jobs.families import fit_family, load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: ComparisonRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("preparing", 0.0)
    comparison = prepare_comparison(request, inputs)

    def stored(contender: Contender) -> tuple[FittedModel, Shares]:
        outputs = inputs.fit(contender.fit_id).outputs
        model = load_model(contender.summary.request, outputs.file("model.npz"))
        return model, Shares.model_validate_json(outputs.document("shares"))

    return run_comparison(comparison, stored, _refit, workspace)


def _refit(panel: Panel, request: FitRequest, workspace: Workspace) -> FittedModel:
    return fit_family(panel, request, workspace).model
