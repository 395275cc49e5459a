"""A forest fit from start to end: search, judge on the holdout, refit on all rows, explain."""

from time import perf_counter

from threadpoolctl import threadpool_limits

from mixwell.models.resolved import ResolvedForest
from mixwell.panel.panel import Panel
from mixwell.schemas.fits import FitRequest
from mixwell_workers.analysis.family import FamilyFit
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import final_periods, without_targets
from mixwell_workers.forest import checks
from mixwell_workers.forest.candidates import Space
from mixwell_workers.forest.explanation import Explanation
from mixwell_workers.forest.method import Method, rssd
from mixwell_workers.forest.parameters import carryover, parameters
from mixwell_workers.forest.published import Published
from mixwell_workers.forest.search import search
from mixwell_workers.forest.staged import Staged
from mixwell_workers.forest.trials import ranking, trial_table
from mixwell_workers.forest.validation import judge_holdout
from mixwell_workers.work import Workspace


def fit_forest(panel: Panel, request: FitRequest, workspace: Workspace) -> FamilyFit:
    """The request is resolved. Rows whose target is missing are not learned from."""
    # The matrices are small, and every core has a process of its own.
    with threadpool_limits(1):
        return _fit(panel, request, ResolvedForest.of(request), workspace)


def _fit(
    panel: Panel, request: FitRequest, settings: ResolvedForest, workspace: Workspace
) -> FamilyFit:
    started, cores, interval = perf_counter(), workspace.cores, request.interval
    space = Space.of(settings.channels, settings)
    held = final_periods(panel, settings.holdout) & panel.observed if settings.holdout else None
    training = panel if held is None else without_targets(panel, held)
    method: Method = (
        Published(training, settings, request.window)
        if settings.preset
        else Staged(training, settings, space, request.seed)
    )
    trials = search(method, space, settings, request.seed, workspace.part(0.0, 0.7))
    ranked = ranking(trials)
    candidates = [space.candidate(trials[number].chosen) for number in ranked]
    places = method.finalists(candidates, cores)
    finalists, numbers = [candidates[at] for at in places], [ranked[at] for at in places]
    searched = perf_counter()

    workspace.progress("refitting", 0.7)
    holdout = None
    if held is not None:
        blind = method.build(training, finalists, cores).model
        holdout = judge_holdout(blind, panel, held, request, settings)
    built = method.build(panel, finalists, cores)
    refitted = perf_counter()

    workspace.progress("explaining", 0.85)
    model, window, winner = built.model, panel.rows_in(request.window), trials[numbers[0]]
    explanation = Explanation.of(model, panel, window, cores)
    shares = explanation.shares()
    metrics = holdout.metrics() if holdout else {}
    if settings.preset:
        metrics |= FittedRows.of(model, panel, window, interval, request.seed, cores).errors()
    metrics |= {
        "cv_rmse": winner.rmse,
        "shap_rssd": rssd(explanation.importance(), panel.spend[window].sum(0)) if shares else None,
        "tree_weight": built.tree_weight,
        "trials": len(trials),
        "recommended_trial": numbers[0],
    }
    health = checks.published_checks() if settings.preset else []
    health += checks.holdout_checks(holdout, interval) if holdout or not settings.preset else []
    health.append(checks.search_check(len(trials), settings.trials))
    health += [checks.support_check(panel)] if panel.channels else []
    tables = {
        "trials": trial_table(trials, numbers, method.folds),
        "shap_values": explanation.value_table(),
        "interactions": explanation.interaction_table(),
    }
    return FamilyFit(
        model=model,
        parameters=parameters(model, panel, interval),
        carryover=carryover(model, panel, interval, cores),
        checks=health + built.checks,
        evidence=built.evidence,
        residual_checks=checks.count_checks if settings.counts else lambda fitted: [],
        metrics=metrics,
        tables=tables | ({"holdout": holdout.table()} if holdout else {}),
        shap_shares=shares,
        shap_dependence=explanation.dependence(),
        timings={
            "search": searched - started,
            "refit": refitted - searched,
            "explanation": perf_counter() - refitted,
        },
    )
