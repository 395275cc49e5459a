"""A Bayesian fit, from panel to results."""

from mixwell.models.resolved import ResolvedBayes
from mixwell.panel.panel import Panel
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import Check
from mixwell_workers.analysis.family import FamilyFit
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import Holdout, final_periods, without_targets
from mixwell_workers.analysis.lift import lift_checks
from mixwell_workers.bayes import outputs
from mixwell_workers.bayes.checks import delay_check, group_check, holdout_check, sampler_checks
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.joint.sample import sample_joint
from mixwell_workers.bayes.marginal.sample import sample_marginal
from mixwell_workers.bayes.posterior import Posterior, convergence_of, quantities
from mixwell_workers.bayes.status import group_status, status_check
from mixwell_workers.work import WorkError, Workspace

PRIOR_ONLY = Check(
    name="prior_only",
    verdict="fail",
    message="This run ignored the target. It shows what the priors imply, and is no basis for a "
    "decision.",
)


def sample_posterior(
    panel: Panel, settings: ResolvedBayes, seed: int, workspace: Workspace
) -> Posterior:
    if not settings.is_count and not panel.target_varies:
        # The whole target has passed this check, so the periods that vary were hidden.
        raise WorkError(
            "The target never changes before the periods that are held out, which leaves nothing "
            "to learn from. Hold out fewer periods."
        )
    design = Design.of(panel, settings)
    return (sample_joint if settings.has_fixed_levels else sample_marginal)(design, seed, workspace)


def fit_bayes(panel: Panel, request: FitRequest, workspace: Workspace) -> FamilyFit:
    settings = ResolvedBayes.of(request)
    halfway = 0.5 if settings.holdout else 0.0
    posterior = sample_posterior(panel, settings, request.seed, workspace.part(0, 1 - halfway))
    design, sampled, draws = posterior.design, posterior.sampled, posterior.draws
    reported, interval, model = quantities(design, draws), request.interval, posterior.model()
    convergence, learned = convergence_of(reported, sampled.values), not settings.prior_only
    checks = sampler_checks(convergence, sampled.values, reported) + posterior.checks
    if len(design.panel.group_names) > 1:
        checks.append(group_check(posterior))
    if not learned:
        checks.append(PRIOR_ONLY)
    elif panel.channels:
        checks.append(delay_check(posterior))
        checks += lift_checks(design.lifts.tests, posterior.lift_surprises)
    metrics: dict[str, float | None] = {}
    tables, timings = {}, posterior.timings
    if request.columns.group:
        tables["group_effects"] = outputs.group_effects(design, model.posterior, interval)
    if request.columns.group and model.levels and posterior.silences is not None:
        status = group_status(model, model.levels, design.panel, posterior.silences, interval)
        tables["group_status"] = status
        checks.append(status_check(status))
    if settings.holdout:
        hidden = final_periods(panel, settings.holdout) & panel.observed
        training = without_targets(panel, hidden)
        blind = sample_posterior(training, settings, request.seed, workspace.part(halfway, 1))
        held = FittedRows.of(blind.model(), panel, hidden, interval, request.seed, workspace.cores)
        holdout = Holdout.of(held, training, hidden)
        metrics, tables["holdout"] = holdout.metrics(), holdout.table()
        checks.append(holdout_check(holdout, interval))
        timings = {name: seconds + blind.timings[name] for name, seconds in timings.items()}
    metrics |= {
        "draws": sampled.values["lp__"].size,
        "leapfrog_steps": sampled.values["n_leapfrog__"].mean(),
        "sampling_attempts": sampled.attempts,
    }
    return FamilyFit(
        model=model,
        parameters=outputs.parameters(reported, convergence, interval),
        carryover=outputs.carryover_curves(design, draws, interval),
        checks=checks,
        evidence=posterior.evidence * learned,
        residual_checks=posterior.residual_checks if learned else lambda fitted: [],
        learned=learned,
        metrics=metrics,
        tables=tables,
        files={"draws.nc": outputs.netcdf(posterior, reported, workspace.folder)},
        timings=timings,
    )
