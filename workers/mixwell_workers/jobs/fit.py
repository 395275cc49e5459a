"""A fit: the family's own work, then the analysis that both families share."""

from dataclasses import replace
from time import perf_counter

import polars as pl

from mixwell.models.preparation import prepare
from mixwell.panel.storage import PANEL_FILE, FittedData
from mixwell.planning.parts import Part
from mixwell.schemas.base import settled
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import Curves, FitSummary, Health, Provenance
from mixwell.schemas.truth import Truth
from mixwell_workers.analysis.attribution import Attribution
from mixwell_workers.analysis.checks import baseline_check, separation_check
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.frequency import FrequencySearch
from mixwell_workers.analysis.lift import lift_table
from mixwell_workers.analysis.trust import evidence_check, precision_check, values_check
from mixwell_workers.analysis.truth import beside_truth
from mixwell_workers.jobs.families import fit_family
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.jobs.refresh import with_refresh
from mixwell_workers.work import Result, Workspace

PRELOAD = (
    "mixwell_workers.bayes.fit",
    "netCDF4",
    "mixwell_workers.forest.fit",
    "lightgbm",
)


def run(request: FitRequest, inputs: Inputs, workspace: Workspace) -> Result:
    """The request is the resolved one that its owner was shown."""
    dataset = inputs.dataset(request.dataset_id)
    part, truth = Part.of(dataset.table, request), None if request.where else dataset.truth
    earlier = inputs.predecessor(request.refresh_of) if request.refresh_of else None
    result = run_fit(part.table, request, truth, workspace)
    if request.where and isinstance(summary := result.summary, FitSummary):
        warnings = part.renumbered(summary.warnings)
        result = replace(result, summary=summary.model_copy(update={"warnings": warnings}))
    if earlier:
        result = with_refresh(result, request, part.table, earlier, workspace)
    return result


def run_fit(
    table: pl.DataFrame, request: FitRequest, truth: Truth | None, workspace: Workspace
) -> Result:
    started = perf_counter()
    workspace.progress("preparing", 0.0)
    prepared = prepare(table, request)
    panel, request = prepared.panel, prepared.request
    fit = fit_family(panel, request, workspace.part(0.0, 0.9))

    workspace.progress("analysing", 0.9)
    analysis_started = perf_counter()
    cores, interval = workspace.cores, request.interval
    window, tests = panel.rows_in(request.window), request.model.lift_tests
    categories = request.columns.categories
    attribution = Attribution.of(fit.model, panel, window, interval, cores, categories)
    fitted = FittedRows.of(fit.model, panel, panel.rows_in(None), interval, request.seed, cores)
    checks = fit.checks + fit.residual_checks(fitted)
    if panel.channels and fit.learned:
        checks += [baseline_check(fitted), separation_check(attribution)]
        tested = {name for test in tests for name in test.channels}
        stated = {own.name for own in request.columns.all_channels if own.priors and own.priors.roi}
        if fit.evidence is not None:
            checks.append(evidence_check(attribution, fit.evidence, tested | stated))
        checks.append(precision_check(attribution, tested))
    checks.append(values_check(prepared.warnings))
    tables = {"fitted": fitted.fitted_table(), "contributions": fitted.decomposition_table()}
    if request.columns.group and panel.channels:
        tables["group_contributions"] = attribution.group_table()
    if tests:
        tables["lift_tests"] = lift_table(fit.model, panel, tests, interval)
    search = FrequencySearch(fit.model, attribution, settled(request.model.max_lag), cores)
    channels, by_frequency = search.added_to(attribution.channels(fit.evidence))
    curves = Curves(
        carryover=fit.carryover,
        response=attribution.response_curves(),
        frequency=by_frequency,
        shap_dependence=fit.shap_dependence,
    )
    timings = {"analysis": perf_counter() - analysis_started, "total": perf_counter() - started}
    summary = FitSummary(
        request=request,
        warnings=prepared.warnings,
        health=Health.of(checks),
        metrics=fit.metrics | {k: v for k, v in fitted.errors().items() if k not in fit.metrics},
        parameters=fit.parameters,
        channels=channels,
        **attribution.whole,
        provenance=Provenance(seed=request.seed, timings=fit.timings | timings),
    )
    if truth:
        summary, curves = beside_truth(summary, curves, truth)
    return Result(
        summary,
        documents={"shares": attribution.shares(fit.shap_shares), "curves": curves},
        tables=tables | fit.tables,
        files={
            "model.npz": fit.model.to_bytes(),
            PANEL_FILE: FittedData.of(panel, table).to_bytes(),
            **fit.files,
        },
    )
