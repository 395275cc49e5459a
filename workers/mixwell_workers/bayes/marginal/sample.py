"""CmdStan draws the channels. Given each of those draws, the baseline has
a normal posterior that is drawn directly."""

from dataclasses import replace
from functools import partial
from time import perf_counter

import numpy as np

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.analysis.checks import units_check
from mixwell_workers.analysis.peaks import late_peak_checks
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.marginal.checks import residual_checks
from mixwell_workers.bayes.marginal.departures import TestedDepartures
from mixwell_workers.bayes.marginal.levels import GroupLevels
from mixwell_workers.bayes.marginal.pointwise import LeftOut
from mixwell_workers.bayes.marginal.program import marginal_program
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Posterior, merged, predicting_draws
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.bayes.sampling import Sampler
from mixwell_workers.bayes.shapes import sampled_shapes
from mixwell_workers.regression.counts import CountBaseline
from mixwell_workers.regression.evidence import evidence
from mixwell_workers.regression.jumps import Jumps
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.mixed import Coefficients
from mixwell_workers.regression.peaks import late_peak_scores
from mixwell_workers.regression.variances import DEGREES
from mixwell_workers.work import Workspace


def sample_marginal(design: Design, seed: int, workspace: Workspace) -> Posterior:
    started, random = perf_counter(), np.random.default_rng(seed)
    problem = Problem.of(design)
    landmarks = problem.landmarks(workspace.cores)
    departs = bool(design.lifts.tests and (design.model.random_slopes or problem.drifts))
    departures = TestedDepartures(problem, landmarks)
    common_effects = departures.integrated_out() if departs else landmarks
    program = marginal_program(problem, common_effects, random)
    program = replace(program, refined=partial(_jumped, design, common_effects, random))
    prepared = perf_counter()

    def judge(values: Values) -> Convergence:
        sizes, shapes = merged(values, "channel_size", 0), sampled_shapes(design, values)
        has = np.array([form.parameters for form in design.structure.channels], bool).reshape(-1, 6)
        judged = np.vstack([sizes, shapes[has.T], merged(values, "log_noise")])
        return Convergence.of(judged.reshape(-1, *values["lp__"].shape))

    sampled = Sampler(program, design.model, judge, random, workspace).sample()
    values, count = sampled.values, sampled.values["lp__"].size
    sizes, shapes = merged(values, "channel_size", 0), sampled_shapes(design, values)
    effects, per_size = landmarks.media.at(sizes, shapes)
    drawn = landmarks.baseline(effects, random, problem.own_effects)
    if departs:
        drawn = departures.held_to(effects, drawn, random)
    draws = _draws(problem, drawn, sizes, shapes, per_size, merged(values, "log_noise"), random)
    kept = predicting_draws(design, count)
    total = np.exp(merged(values, "log_total"))
    baseline, levels, silences = problem.pilot.baseline, None, None
    movements = landmarks.movements(effects[:, kept], drawn.shared[:, kept], random)
    log_density = LeftOut(landmarks, effects, merged(values, "log_noise")).log_density
    if isinstance(baseline, CountBaseline):
        added = partial(_added, landmarks, effects, drawn)
        groups = GroupLevels(baseline, drawn.shared, added, workspace.cores)
        common = drawn.shared[-1] + problem.prior_means[-1] - problem.centres @ draws.slopes
        draws = groups.completed(draws, common, design.model.likelihood != "poisson", random)
        levels = groups.levels((draws.intercepts - common)[:, kept], kept, random)
        sd = problem.pilot.variances.shared.sd(baseline.shared)
        movements += baseline.regional_movement(drawn.shared[:, kept], sd)
        silences, log_density = groups.silences(), groups.log_density
    late = late_peak_scores(problem.pilot) * (not design.model.prior_only)
    return Posterior(
        design,
        problem.priors,
        sampled,
        draws,
        relative_noise=problem.pilot.variances.relative_noise,
        movements=movements,
        drifts=[
            drift.movement(problem.pilot, drawn.shared[:, kept], per_size[drift.channel, kept])
            for drift in problem.drifts
        ],
        levels=levels,
        silences=silences,
        log_density=log_density if design.model.log_likelihood else None,
        evidence=evidence(landmarks.media, sizes, total),
        lift_surprises=common_effects.surprises(),
        checks=units_check(problem.apart) + late_peak_checks(design.panel.channels, late),
        residual_checks=partial(residual_checks, problem, landmarks, effects.mean(axis=1)),
        timings={"rough_fit": prepared - started, "sampling": perf_counter() - prepared},
    )


def _jumped(
    design: Design, landmarks: Landmarks, random: np.random.Generator, values: Values
) -> Values:
    if "unbounded_delay" not in values:
        return values
    sizes, shapes = merged(values, "channel_size").copy(), sampled_shapes(design, values)
    total, log_noise = np.exp(merged(values, "log_total")), merged(values, "log_noise")
    Jumps(landmarks, total, log_noise).move(sizes, shapes, random)
    moved = {"channel_size": sizes, "retention": shapes[0], "relative_delay": shapes[1]}
    return values | {name: draws.T.reshape(values[name].shape) for name, draws in moved.items()}


def _added(landmarks: Landmarks, effects: Floats, drawn: Coefficients, draws: Ints) -> Floats:
    """[row, draw] By the channels, with the groups' own departures."""
    added, own = landmarks.curves @ effects[:, draws], landmarks.pilot.baseline.own.columns
    for index in range(own.shape[1] - 1):
        added += own[:, [index]] * drawn.own[:, index, draws][landmarks.pilot.baseline.seen.group]
    return added  # type: ignore[no-any-return]


def _draws(
    problem: Problem,
    drawn: Coefficients,
    sizes: Floats,
    shapes: Floats,
    per_size: Floats,
    log_noise: Floats,
    random: np.random.Generator,
) -> Draws:
    design, pilot, count = problem.design, problem.pilot, len(log_noise)
    baseline, variances, columns = pilot.baseline, pilot.variances, len(problem.centres)
    kept, groups = columns - design.group_means, len(drawn.own)
    slopes = drawn.shared[:columns] + problem.prior_means[:-1, None]
    common = drawn.shared[-1] + problem.prior_means[-1] - problem.centres @ slopes
    # Mean exposures describe a group, and do not move when a plan changes.
    explained = design.columns[design.panel.first_row, kept:] @ slopes[kept:]
    intercepts = common + explained + drawn.own[:, -1] * (groups > 1)

    # The pilot fixed the variances. These are what each draw would make of them.
    own_sd = variances.own_sd(baseline)[0, problem.own_effects, None]
    between = np.sqrt(((drawn.own**2).sum(0) + own_sd**2) / random.chisquare(groups + 2, count))
    new_intercept = np.stack([intercepts.mean(axis=0), intercepts.std(axis=0)])
    if design.pools_groups:
        spread = np.hypot(between[-1], explained.std(axis=0))
        new_intercept = np.stack([common + explained.mean(axis=0), spread])
    kept_error, noise = variances.autocorrelation, np.zeros((4, count))
    noise[0] = variances.noise * np.exp(log_noise)
    if pilot.noise.autocorrelated:
        luck = random.standard_normal(count) / np.sqrt(baseline.follows.sum() + 4)
        noise[1] = np.tanh(np.arctanh(kept_error) + luck / np.sqrt(1 - kept_error**2))
    if pilot.noise.heavy_tails:
        steps = np.log(DEGREES[1] / DEGREES[0]) * (random.random(count) - 0.5)
        noise[2] = random.choice(DEGREES, count, p=variances.degrees) * np.exp(steps)

    has_own = design.model.random_slopes
    own_sizes = sizes[:, None] + (drawn.own[:, :-1].swapaxes(0, 1) if has_own else np.empty((0, 1)))
    return Draws(
        slopes=slopes[:kept],
        intercepts=intercepts,
        new_intercept=new_intercept,
        coefficient=sizes / per_size,
        coefficient_sd=between[:-1] / per_size if has_own else 0 * sizes,
        group_coefficient=own_sizes / per_size[:, None],
        shape=shapes * np.array([1, design.structure.max_lag - 1, 1, 1, 1, 1])[:, None, None],
        noise=noise,
        future_bend=random.normal(0, pilot.bend_sd, count),
    )
