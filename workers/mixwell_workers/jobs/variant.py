"""A variant of an audit: a stored fit, fitted again with one thing changed."""

import numpy as np

from mixwell.planning.sources import StoredFit
from mixwell.planning.variants import refit_of
from mixwell.schemas.audits import Refitted, VariantRequest, VariantSummary
from mixwell.schemas.base import settled
from mixwell_workers.analysis.audit.known import decoy_credit, planted, with_decoys
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.estimates import estimate
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import Holdout
from mixwell_workers.jobs.families import fit_model, load_model
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.work import Result, Workspace


def run(request: VariantRequest, inputs: Inputs, workspace: Workspace) -> Result:
    return run_variant(request, inputs.fit(request.fit_id), workspace)


def run_variant(request: VariantRequest, fit: StoredFit, workspace: Workspace) -> Result:
    refit, cores, interval = refit_of(request, fit), workspace.cores, fit.request.interval
    panel, window, count = (
        refit.training,
        fit.panel.rows_in(fit.request.window),
        len(fit.panel.channels),
    )
    is_count, added = fit.request.is_count, np.zeros(count)
    if request.probe == "decoy":
        panel = with_decoys(panel, settled(fit.request.model.max_lag), is_count)
    if request.probe == "planted":
        # As much as its interval is wide: plain to see in the refit, and yet a plausible effect.
        sizes = [
            (own.contribution.upper - own.contribution.lower) * (own.channel in request.columns)
            for own in fit.summary.channels
        ]
        stored = load_model(fit.request, fit.outputs.file("model.npz"))
        panel, added = planted(stored, panel, window, np.array(sizes), is_count, cores)

    model = fit_model(panel, refit.request, workspace.part(0, 0.95))
    scales = np.vstack([np.ones(count), one_at_a_time(count, [0.0])])
    sums = totals(model, panel, window, scales, cores=cores)[:, 0]
    # Trees that never use a channel leave only rounding error, which is no figure to quote.
    lost = np.where(np.isclose(sums[0], sums[1:], rtol=1e-12, atol=0), 0, sums[0] - sums[1:])
    decoys = decoy_credit(model, panel, window, cores) if request.probe == "decoy" else None
    channels = [
        Refitted(
            channel=name,
            contribution=estimate(lost[at], interval),
            planted=added[at],
            decoy=None if decoys is None else estimate(decoys[at], interval),
        )
        for at, name in enumerate(panel.channels)
    ]
    tables = {}
    if refit.tested.any():
        rows = FittedRows.of(model, fit.panel, refit.tested, interval, fit.request.seed, cores)
        tables["forecasts"] = Holdout.of(rows, panel, refit.tested).table()
    return Result(VariantSummary(request=request, channels=channels), tables=tables)
