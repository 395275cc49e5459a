"""The posterior of counts with fixed levels."""

from functools import partial
from time import perf_counter
from typing import cast

import numpy as np

from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.joint.priors import Priors
from mixwell_workers.bayes.joint.stan_data import stan_data
from mixwell_workers.bayes.joint.steering import Steering
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Posterior, convergence_of, merged, quantities
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.bayes.residuals import count_checks
from mixwell_workers.bayes.sampling import Program, Sampler
from mixwell_workers.bayes.shapes import sampled_shapes
from mixwell_workers.regression.counts import CountBaseline
from mixwell_workers.regression.evidence import evidence
from mixwell_workers.work import Workspace


def steering_of(design: Design, cores: int = 1) -> Steering:
    problem = Problem.of(design)
    landmarks = problem.landmarks(cores)
    baseline = cast(CountBaseline, problem.pilot.baseline)
    return Steering(problem, baseline, landmarks, Priors.of(problem))


def joint_program(steering: Steering, random: np.random.Generator) -> Program:
    data = stan_data(steering)
    points = [steering.start(data, random) for _ in range(steering.problem.design.model.chains)]
    return Program("joint", data, points, *steering.metric(data), has_surrogate=data["merged"] > 0)


def sample_joint(design: Design, seed: int, workspace: Workspace) -> Posterior:
    started, random = perf_counter(), np.random.default_rng(seed)
    steering = steering_of(design, workspace.cores)
    problem, media = steering.problem, steering.landmarks.media
    program = joint_program(steering, random)
    prepared = perf_counter()

    def judge(values: Values) -> Convergence:
        reported = quantities(design, posterior_draws(problem, values, seed))
        return convergence_of(reported, values)

    sampled = Sampler(program, design.model, judge, random, workspace).sample()
    draws = posterior_draws(problem, sampled.values, seed)
    sizes = (
        draws.coefficient * media.at(draws.coefficient, sampled_shapes(design, sampled.values))[1]
    )
    return Posterior(
        design,
        problem.priors,
        sampled,
        draws,
        relative_noise=np.ones(len(design.panel.first_row)),
        movements=[],
        evidence=evidence(media, sizes, np.ones(1)),
        lift_surprises=steering.landmarks.surprises(),
        checks=[],
        residual_checks=partial(count_checks, design),
        timings={"rough_fit": prepared - started, "sampling": perf_counter() - prepared},
    )


def posterior_draws(problem: Problem, values: Values, seed: int) -> Draws:
    design, count = problem.design, values["lp__"].size
    channels, own_columns = len(problem.priors), design.columns.shape[1] - design.group_means
    slopes = merged(values, "slopes", 0)[np.argsort(design.column_order)]
    # Mean exposures describe a group, and do not move when a plan changes.
    means, mean_slopes = design.columns[design.panel.first_row, own_columns:], slopes[own_columns:]
    intercept = merged(values, "intercept")
    intercepts = means @ mean_slopes
    intercepts += merged(values, "group_intercept")
    if design.pools_groups:
        centre = means.mean(axis=0)
        covariance = (means - centre).T @ (means - centre) / len(means)
        explained = (mean_slopes * (covariance @ mean_slopes)).sum(axis=0)
        variance = merged(values, "group_sd")[0] ** 2 + explained
        new_intercept = np.stack([intercept + centre @ mean_slopes, np.sqrt(variance)])
    else:
        new_intercept = np.stack([intercepts.mean(axis=0), intercepts.std(axis=0)])

    shape = sampled_shapes(design, values)
    shape[1] *= design.structure.max_lag - 1
    return Draws(
        slopes=slopes[:own_columns],
        intercepts=intercepts,
        new_intercept=new_intercept,
        coefficient=merged(values, "coefficient", 0),
        coefficient_sd=merged(values, "coefficient_sd", channels),
        group_coefficient=merged(values, "group_coefficient", channels, 0),
        shape=shape,
        noise=np.vstack([np.zeros((3, count)), merged(values, "dispersion", 1)]),
        future_bend=np.random.default_rng(seed).normal(0, problem.pilot.bend_sd, count),
    )
