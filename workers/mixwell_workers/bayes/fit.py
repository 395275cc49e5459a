"""A Bayesian fit, from panel to results."""

from dataclasses import dataclass
from functools import partial
from time import perf_counter

import numpy as np

from mixwell.data.panel import Panel
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import coverage_check
from mixwell_workers.analysis.family import FamilyFit
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import final_periods, without_targets
from mixwell_workers.bayes import outputs
from mixwell_workers.bayes.checks import delay_check, learning_check, sampler_checks
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.model import BayesFitted, Draws
from mixwell_workers.bayes.posterior import Values, posterior_draws, quantities
from mixwell_workers.bayes.priors import Priors
from mixwell_workers.bayes.residuals import residual_checks
from mixwell_workers.bayes.rough import RoughFit
from mixwell_workers.bayes.sampling import Sampled, Sampler
from mixwell_workers.bayes.stan_data import stan_data
from mixwell_workers.bayes.structure import Structure
from mixwell_workers.work import WorkError, Workspace

# Predictions use this many draws: the most for small panels, and the fewest for large ones.
MOST_DRAWS, FEWEST_DRAWS, PREDICTED_CELLS = 2000, 400, 8_000_000

PRIOR_ONLY = Check(
    name="prior_only",
    verdict="fail",
    message="This run ignored the target. It shows what the priors imply, and is no basis for a "
    "decision.",
)


@dataclass(frozen=True)
class Posterior:
    rough: RoughFit
    sampled: Sampled
    draws: Draws
    timings: dict[str, float]

    def model(self) -> BayesFitted:
        design = self.rough.design
        count = np.clip(PREDICTED_CELLS // len(design.panel), FEWEST_DRAWS, MOST_DRAWS)
        return BayesFitted(
            design.structure,
            design.panel.group_names,
            self.rough.relative_noise,
            self.draws.thinned(int(count)),
        )


def rough_fit(
    panel: Panel, request: FitRequest, settings: BayesModel, random: np.random.Generator
) -> RoughFit:
    if not settings.is_count and not panel.target_varies:
        # The whole target has passed this check, so the periods that vary were hidden.
        raise WorkError(
            "The target never changes before the periods that are held out, which leaves nothing "
            "to learn from. Hold out fewer periods."
        )
    channels = request.columns.all_channels
    structure = Structure.of(panel, settings, channels)
    design = Design.of(panel, structure, settings)
    return RoughFit(design, Priors.of(design, settings, channels), settings, random)


def sample_posterior(
    panel: Panel, request: FitRequest, settings: BayesModel, workspace: Workspace
) -> Posterior:
    started = perf_counter()
    random = np.random.default_rng(request.seed)
    rough = rough_fit(panel, request, settings, random)
    data = stan_data(rough)
    prepared = perf_counter()

    def judge(values: Values) -> Convergence:
        found = quantities(rough, posterior_draws(rough, values, request.seed))
        return Convergence.of(np.stack([q.draws.reshape(values["lp__"].shape) for q in found]))

    sampled = Sampler(rough, data, judge, random, workspace).sample()
    timings = {"rough_fit": prepared - started, "sampling": perf_counter() - prepared}
    return Posterior(rough, sampled, posterior_draws(rough, sampled.values, request.seed), timings)


def fit_bayes(
    panel: Panel, request: FitRequest, settings: BayesModel, workspace: Workspace
) -> FamilyFit:
    halfway = 0.5 if settings.holdout else 0.0
    posterior = sample_posterior(panel, request, settings, workspace.part(0, 1 - halfway))
    rough, sampled, draws = posterior.rough, posterior.sampled, posterior.draws
    found, interval, model = quantities(rough, draws), request.interval, posterior.model()
    learned = not settings.prior_only
    checks = sampler_checks(sampled, found)
    if not learned:
        checks.append(PRIOR_ONLY)
    elif panel.channels:
        checks += [learning_check(rough, draws), delay_check(rough, draws)]
    metrics: dict[str, float | None] = {}
    tables, timings = {}, posterior.timings
    if request.columns.group:
        tables["group_effects"] = outputs.group_effects(rough, model.posterior, interval)
    if settings.holdout:
        hidden = final_periods(panel, settings.holdout)
        blind = sample_posterior(
            without_targets(panel, hidden), request, settings, workspace.part(halfway, 1)
        )
        held = FittedRows.of(blind.model(), panel, hidden, interval, request.seed, workspace.cores)
        metrics = {f"holdout_{name}": value for name, value in held.errors().items()}
        tables["holdout"] = held.fitted_table()
        checks.append(coverage_check("holdout", held, interval))
        timings = {name: seconds + blind.timings[name] for name, seconds in timings.items()}
    metrics |= {
        "draws": sampled.values["lp__"].size,
        "leapfrog_steps": sampled.values["n_leapfrog__"].mean(),
        "sampling_attempts": sampled.attempts,
    }
    return FamilyFit(
        model=model,
        parameters=outputs.parameters(found, sampled.convergence, interval),
        carryover=outputs.carryover_curves(rough, draws, interval),
        checks=checks,
        residual_checks=partial(residual_checks, rough) if learned else lambda fitted: [],
        learned=learned,
        metrics=metrics,
        tables=tables,
        files={"draws.nc": outputs.netcdf(rough, draws, found, sampled.values, workspace.folder)},
        timings=timings,
    )
