"""The posterior for counts, all of which CmdStan draws."""

from functools import partial
from time import perf_counter

import numpy as np
from scipy.special import logit
from scipy.stats import truncnorm

from mixwell.panel.panel import Floats
from mixwell.schemas.fits import FitRequest
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.counts.priors import Priors
from mixwell_workers.bayes.counts.rough import RoughFit
from mixwell_workers.bayes.counts.shapes import PARAMETERS
from mixwell_workers.bayes.counts.stan_data import stan_data
from mixwell_workers.bayes.counts.starts import Starts
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Posterior, convergence_of, merged, quantities
from mixwell_workers.bayes.residuals import count_checks
from mixwell_workers.bayes.sampling import Program, Sampler
from mixwell_workers.work import Workspace


def rough_fit(design: Design, request: FitRequest, random: np.random.Generator) -> RoughFit:
    return RoughFit(design, Priors.of(design, request.columns.all_channels), random)


def counts_program(rough: RoughFit, random: np.random.Generator) -> Program:
    data = stan_data(rough)
    starts = Starts(rough, data)
    points = [starts.point(random) for _ in range(rough.model.chains)]
    return Program("counts", data, points, *starts.metric())


def sample_counts(design: Design, request: FitRequest, workspace: Workspace) -> Posterior:
    started, random = perf_counter(), np.random.default_rng(request.seed)
    rough = rough_fit(design, request, random)
    program = counts_program(rough, random)
    prepared = perf_counter()

    def judge(values: Values) -> Convergence:
        found = quantities(design, posterior_draws(rough, values, request.seed))
        return convergence_of(found, values)

    sampled = Sampler(program, design.model, judge, random, workspace).sample()
    draws = posterior_draws(rough, sampled.values, request.seed)
    return Posterior(
        design,
        rough.priors.channels,
        sampled,
        draws,
        relative_noise=np.ones(len(design.first_row)),
        movements=[],
        evidence=_evidence(rough, draws.thinned(100)),
        lift_surprises=None,
        checks=[],
        residual_checks=partial(count_checks, design),
        timings={"rough_fit": prepared - started, "sampling": perf_counter() - prepared},
    )


def posterior_draws(rough: RoughFit, values: Values, seed: int) -> Draws:
    design, count = rough.design, values["lp__"].size
    channels, own_columns = len(rough.spaces), design.columns.shape[1] - design.group_means
    slopes = merged(values, "slopes", 0)[np.argsort(design.column_order)]
    # Mean exposures describe a group, and do not move when a plan changes.
    means, mean_slopes = design.columns[design.first_row, own_columns:], slopes[own_columns:]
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

    shape = np.ones((4, channels, count))
    for index, name in enumerate(PARAMETERS):
        shape[index, [space.free[index] for space in rough.spaces]] = merged(values, name, 0)
    shape[1] *= design.structure.max_lag - 1

    names = [term.name for term in design.structure.calendar.terms]
    bend_sd = 0.0
    if "trend_bend" in names:
        first_bend = len(design.panel.control_terms) + names.index("trend_bend")
        bend_sd = 1 / rough.slope_root[first_bend, first_bend]
    return Draws(
        slopes=slopes[:own_columns],
        intercepts=intercepts,
        new_intercept=new_intercept,
        coefficient=merged(values, "coefficient", 0),
        coefficient_sd=merged(values, "coefficient_sd", channels),
        group_coefficient=merged(values, "group_coefficient", channels, 0),
        shape=shape,
        noise=np.vstack([np.zeros((3, count)), merged(values, "dispersion", 1)]),
        future_bend=np.random.default_rng(seed).normal(0, bend_sd, count),
    )


def _evidence(rough: RoughFit, draws: Draws) -> Floats:
    """[channel] The part of its size prior's variance that the posterior has lost."""
    last_lag, ratios = max(rough.design.structure.max_lag - 1, 1), []
    for space in rough.spaces:
        retention, delay, half, slope = draws.shape[:, space.channel]
        shapes = np.vstack([logit([retention, delay / last_lag]), np.log([half, slope])])
        size = draws.coefficient[space.channel] * space.terms(shapes)[1]
        mean, sd = space.prior.size[0], rough.size_sd[space.channel]
        prior_sd = sd * (truncnorm.std(-mean / sd, np.inf) if space.prior.positive else 1)
        ratios.append(size.std() / prior_sd)
    return np.clip(1 - np.square(ratios), 0, 1)  # type: ignore[no-any-return]
