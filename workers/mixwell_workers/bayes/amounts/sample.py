"""The posterior for amounts. CmdStan draws the channels, and given each of those draws, the
baseline has a normal posterior that is drawn directly."""

from dataclasses import replace
from functools import partial
from time import perf_counter

import numpy as np

from mixwell.panel.panel import Floats, Ints
from mixwell.schemas.fits import FitRequest
from mixwell_workers.analysis.checks import units_check
from mixwell_workers.bayes.amounts.checks import lift_surprises, residual_checks
from mixwell_workers.bayes.amounts.jumps import Jumps
from mixwell_workers.bayes.amounts.levels import GroupLevels
from mixwell_workers.bayes.amounts.problem import Problem
from mixwell_workers.bayes.amounts.program import amounts_program
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Posterior, merged, predicting_draws
from mixwell_workers.bayes.sampling import Sampler
from mixwell_workers.regression.counts import CountBaseline
from mixwell_workers.regression.evidence import evidence
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.mixed import Coefficients
from mixwell_workers.regression.variances import DEGREES
from mixwell_workers.work import Workspace

JUDGED = ("channel_size", "retention", "relative_delay", "log_half", "log_slope", "log_noise")


def sample_amounts(design: Design, request: FitRequest, workspace: Workspace) -> Posterior:
    started, random = perf_counter(), np.random.default_rng(request.seed)
    problem = Problem.of(design, request.columns.all_channels)
    landmarks = Landmarks.of(problem.pilot, problem.measurements, not design.model.prior_only)
    by_group = _tests_by_group(problem, landmarks)
    common_effects = _without_own_effects(problem, landmarks, by_group)
    program = amounts_program(problem, common_effects, random)
    program = replace(program, refined=partial(_jumped, problem, common_effects, random))
    prepared = perf_counter()

    def judge(values: Values) -> Convergence:
        own = [values[name].reshape(*values["lp__"].shape, -1) for name in JUDGED if name in values]
        return Convergence.of(np.concatenate(own, axis=-1).transpose(2, 0, 1))

    sampled = Sampler(program, design.model, judge, random, workspace).sample()
    values, count = sampled.values, sampled.values["lp__"].size
    sizes, shapes = merged(values, "channel_size", 0), sampled_shapes(problem, values)
    effects, per_size = landmarks.media.at(sizes, shapes)
    drawn = landmarks.baseline(effects, random, problem.own_effects)
    if by_group.size:
        drawn = _held_to_tests(landmarks, by_group, effects, drawn, random)
    draws = _draws(problem, drawn, sizes, shapes, per_size, merged(values, "log_noise"), random)
    kept = predicting_draws(design, count)
    total = np.exp(merged(values, "log_total"))
    baseline, levels, silences = problem.pilot.baseline, None, None
    movements = landmarks.movements(effects[:, kept], drawn.shared[:, kept], random)
    if isinstance(baseline, CountBaseline):
        groups = GroupLevels(baseline, drawn.shared, partial(_added, landmarks, effects, drawn))
        common = drawn.shared[-1] + problem.prior_means[-1] - problem.centres @ draws.slopes
        draws = groups.completed(draws, common, design.model.likelihood != "poisson", random)
        levels = groups.levels((draws.intercepts - common)[:, kept], kept, random)
        sd = problem.pilot.variances.shared.sd(baseline.shared)
        movements += baseline.regional_movement(drawn.shared[:, kept], sd)
        silences = groups.silences()
    return Posterior(
        design,
        problem.priors,
        sampled,
        draws,
        relative_noise=problem.pilot.variances.relative_noise,
        movements=movements,
        levels=levels,
        silences=silences,
        evidence=evidence(landmarks.media, sizes, total),
        lift_surprises=lift_surprises(landmarks),
        checks=units_check(problem.apart),
        residual_checks=partial(residual_checks, problem, landmarks, effects.mean(axis=1)),
        timings={"rough_fit": prepared - started, "sampling": perf_counter() - prepared},
    )


def _jumped(
    problem: Problem, landmarks: Landmarks, random: np.random.Generator, values: Values
) -> Values:
    if "relative_delay" not in values:
        return values
    sizes, shapes = merged(values, "channel_size").copy(), sampled_shapes(problem, values)
    total, log_noise = np.exp(merged(values, "log_total")), merged(values, "log_noise")
    Jumps(landmarks, total, log_noise).move(sizes, shapes, random)
    delayed = [bool(medium.shape.delay) for medium in landmarks.media.channels]
    moved = {"channel_size": sizes, "retention": shapes[0], "relative_delay": shapes[1, delayed]}
    return values | {name: own.T.reshape(values[name].shape) for name, own in moved.items()}


def _added(landmarks: Landmarks, effects: Floats, drawn: Coefficients, draws: Ints) -> Floats:
    """[row, draw] By the channels, with the groups' own departures."""
    added, own = landmarks.curves @ effects[:, draws], landmarks.pilot.baseline.own.columns
    for index in range(own.shape[1] - 1):
        added += own[:, [index]] * drawn.own[:, index, draws][landmarks.pilot.baseline.seen.group]
    return added


def sampled_shapes(problem: Problem, values: Values) -> Floats:
    """[retention, relative delay, half or slope; channel; draw]"""
    channels = problem.pilot.media.channels
    shapes = np.ones((4, len(channels), values["lp__"].size))
    for index, name in enumerate(("retention", "relative_delay", "log_half", "log_slope")):
        own = merged(values, name, 0)
        has = [bool(medium.shape.laws[index]) for medium in channels]
        shapes[index, has] = np.exp(own) if name.startswith("log") else own
    return shapes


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
    explained = design.columns[design.first_row, kept:] @ slopes[kept:]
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
    own_sizes = (
        sizes[:, None] + drawn.own[:, :-1].swapaxes(0, 1) if has_own else sizes[:, None][:, :0]
    )
    return Draws(
        slopes=slopes[:kept],
        intercepts=intercepts,
        new_intercept=new_intercept,
        coefficient=sizes / per_size,
        coefficient_sd=between[:-1] / per_size if has_own else 0 * sizes,
        group_coefficient=own_sizes / per_size[:, None],
        shape=shapes * np.array([1, design.structure.max_lag - 1, 1, 1])[:, None, None],
        noise=noise,
        future_bend=random.normal(0, pilot.bend_sd, count),
    )


def _tests_by_group(problem: Problem, landmarks: Landmarks) -> Floats:
    """[test, group, channel] What a group's own departure from a size adds to each lift test."""
    design, media = problem.design, problem.pilot.media
    tests, groups = len(landmarks.measurements), design.panel.group_names
    found = np.zeros((tests * design.model.random_slopes, len(groups), len(media.channels)))
    for index, (medium, scores, _) in enumerate(media.each(problem.pilot.normals)):
        if found.size:
            term, per_size = medium.term(medium.shape.at(scores[1:]))
            own = (test for test in problem.tests if test.channel == design.panel.channels[index])
            group: Ints = np.concatenate(
                [
                    design.panel.group,
                    np.zeros(len(design.whole) - len(design.panel), dtype=np.int64),
                    *(design.panel.group[design.tested(test)] for test in own),
                ]
            )
            by_row = problem.measurements.weights[index].toarray() * (term[:, 0] / per_size)
            found[..., index] = [np.bincount(group, row, len(groups)) for row in by_row]
    return found


def _without_own_effects(problem: Problem, landmarks: Landmarks, by_group: Floats) -> Landmarks:
    """Lift tests see the groups' own effects too, which are integrated out of them."""
    if not by_group.size:
        return landmarks
    own = problem.own_effects
    solved = np.tensordot(by_group, landmarks.solved.own[:, own][:, :-1], 2)
    luck = problem.pilot.model.deviations(np.random.default_rng(0), 2000, own).own[:, :-1]
    covariance = np.eye(len(by_group)) + np.cov(np.tensordot(by_group, luck, 2))
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    measured, values = landmarks.measured - solved[:, :-1], landmarks.measurements - solved[:, -1]
    return replace(landmarks, measured=whiten @ measured, measurements=whiten @ values)


def _held_to_tests(
    landmarks: Landmarks,
    by_group: Floats,
    effects: Floats,
    drawn: Coefficients,
    random: np.random.Generator,
) -> Coefficients:
    """Draws given the target become draws given the lift tests too, by Matheron's rule."""
    own = slice(-drawn.own.shape[1], None)
    luck = landmarks.pilot.model.deviations(np.random.default_rng(0), 2000, own)
    seen = np.tensordot(by_group, luck.own[:, :-1], 2)
    missed = landmarks.measurements[:, None] - landmarks.measured @ effects
    missed += random.standard_normal(missed.shape) - np.tensordot(by_group, drawn.own[:, :-1], 2)
    step = np.linalg.solve(np.eye(len(seen)) + np.cov(seen), missed) / seen.shape[1]
    return Coefficients(
        drawn.shared + luck.shared @ seen.T @ step, drawn.own + luck.own @ seen.T @ step
    )
