"""A comparison: stored fits side by side, with the forecasts that its folds have made."""

from mixwell.planning.comparisons import Contender, prepare_comparison
from mixwell.schemas.comparisons import ComparisonRequest
from mixwell.schemas.results import Shares
from mixwell_workers.analysis.decisions.comparison import run_comparison
from mixwell_workers.analysis.model import FittedModel
from mixwell_workers.jobs import fold
from mixwell_workers.jobs.families import load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, WorkError, Workspace


def run(request: ComparisonRequest, inputs: Inputs, workspace: Workspace) -> Result:
    workspace.progress("preparing", 0.0)
    comparison = prepare_comparison(request, inputs)
    forecasts = []
    for child in inputs.own_children():
        if child.state != "succeeded":
            raise WorkError(f"The refit `{child.name}` has no result. {child.why_no_result}")
        forecasts.append(inputs.result(child.id, "fold", "folds").table("predictions"))
    # A comparison that was queued before an upgrade has no children.
    for missing in comparison.children[len(forecasts) :]:
        forecasts.append(
            fold.run(missing.request, inputs, workspace.part(0, 0)).tables["predictions"]
        )

    def stored(contender: Contender) -> tuple[FittedModel, Shares]:
        outputs = inputs.fit(contender.fit_id).outputs
        model = load_model(contender.summary.request, outputs.file("model.npz"))
        return model, Shares.model_validate_json(outputs.document("shares"))

    return run_comparison(comparison, stored, forecasts, workspace)
