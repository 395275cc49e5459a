"""A fold of a comparison: a stored fit's settings, fitted up to an origin and tested after it."""

from mixwell.planning.comparisons import refit_on
from mixwell.schemas.comparisons import FoldRequest, FoldSummary
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.jobs.families import fit_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: FoldRequest, inputs: Inputs, workspace: Workspace) -> Result:
    fit = inputs.fit(request.fit_id)
    refit = refit_on(fit.request, fit.panel, request.test)
    model = fit_model(refit.training, refit.request, workspace.part(0, 0.95))
    seed = refit.request.seed
    rows = FittedRows.of(model, fit.panel, refit.tested, request.interval, seed, workspace.cores)
    summary = FoldSummary(request=request, metrics=rows.errors())
    return Result(summary, tables={"predictions": rows.fitted_table()})
