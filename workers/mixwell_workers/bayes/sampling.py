"""Sampling: a short pilot finds the metric, and chains run again or run on if they need to."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from cmdstanpy import CmdStanModel
from scipy.linalg import block_diag

from mixwell.data.panel import Floats
from mixwell.schemas.base import settled
from mixwell_stan.programs import executable
from mixwell_workers.bayes.chains import Chains, Run, run_chains
from mixwell_workers.bayes.convergence import GOOD_ESS, GOOD_R_HAT, USABLE_R_HAT, Convergence
from mixwell_workers.bayes.posterior import Values
from mixwell_workers.bayes.rough import RoughFit
from mixwell_workers.bayes.stan_data import StanData
from mixwell_workers.bayes.starts import DEVIATES, guessed_variances, starting_point
from mixwell_workers.work import Workspace

# Stan factorises a dense metric at every draw, which costs more than it saves beyond this size.
LARGEST_DENSE_METRIC = 350
# Chains of fewer draws than this run on until they are worth as many.
AMPLE_ESS = 1000
# The acceptance rate that each attempt aims at. Higher means smaller steps.
ACCEPTANCE = (0.7, 0.92, 0.99)


@dataclass(frozen=True)
class Sampled:
    values: Values
    """[chain, draw, ...]"""
    convergence: Convergence
    attempts: int


def sample(
    rough: RoughFit,
    data: StanData,
    judge: Callable[[Values], Convergence],
    random: np.random.Generator,
    workspace: Workspace,
) -> Sampled:
    settings = rough.model
    compiled = executable(on_wait=lambda: workspace.progress("compiling", 0.0))
    program = CmdStanModel(exe_file=compiled)
    path = workspace.folder / "data.json"
    path.write_text(json.dumps(data, default=lambda array: array.tolist()))

    def run(plan: Run, start: float, end: float) -> Chains:
        seeded = replace(plan, seed=int(random.integers(2**31)))
        return run_chains(program, path, seeded, workspace.part(start, end))

    variances = guessed_variances(rough, data)
    starts = [starting_point(rough, data, random) for _ in range(settings.chains)]
    deviates = sum(np.size(starts[0].get(name, [])) for name in DEVIATES)
    metric = np.r_[variances, np.ones(deviates)]
    done = 0.0
    for attempt, acceptance in enumerate(ACCEPTANCE, 1):
        warmup = settings.warmup * attempt
        # Progress leaves room for a further attempt, which few fits need.
        tuned, sampled = done + 0.1 * (1 - done), done + 0.9 * (1 - done)
        pilot_draws = max(warmup * 2 // settings.chains, warmup // 2)
        plan = Run("warming up", starts, metric, warmup // 6, pilot_draws, acceptance, 0)
        pilot = run(replace(plan, with_gradients=True, max_depth=5 + attempt), done, tuned)
        metric = fitted_metric(pilot, len(variances))
        plan = replace(
            plan,
            phase="sampling",
            starts=pilot.last_points(starts[0]),
            metric=metric,
            warmup=warmup // 3,
            draws=settled(settings.draws),
        )
        if attempt == 1 and plan.draws < min(AMPLE_ESS, settled(settings.max_draws)):
            plan = _frugal(plan, pilot)
        chains = run(plan, tuned, sampled)
        values, convergence, done = chains.values, judge(chains.values), sampled
        starts = chains.last_points(starts[0])
        chance_r_hat = 1 + 20 / plan.draws
        if not values["divergent__"].any() and convergence.worst_r_hat <= max(
            USABLE_R_HAT, chance_r_hat
        ):
            break

    while draws := _further_draws(
        convergence, values["lp__"].shape[1], settled(settings.max_draws)
    ):
        if convergence.ess_bulk.min() < values["lp__"].size / 4:
            plan = replace(plan, max_depth=Run.max_depth)
        steps = values["stepsize__"][:, -1].tolist()
        end = (1 + done) / 2
        chains = run(
            replace(plan, starts=starts, warmup=0, draws=draws, step_size=steps), done, end
        )
        values = {name: np.hstack([values[name], chains.values[name]]) for name in values}
        starts, convergence, done = chains.last_points(starts[0]), judge(values), end
    return Sampled(values, convergence, attempt)


def _further_draws(convergence: Convergence, so_far: int, most: int) -> int:
    """For each chain."""
    wanted, bulk = so_far, convergence.ess_bulk.min()
    if convergence.least_ess < GOOD_ESS or convergence.worst_r_hat > GOOD_R_HAT:
        wanted = so_far * 3 // 2
    if bulk < AMPLE_ESS:
        wanted = max(wanted, min(int(1.15 * so_far * AMPLE_ESS / bulk), AMPLE_ESS))
    return min(wanted, most) - so_far


def _frugal(plan: Run, pilot: Chains) -> Run:
    """With many groups, NUTS just misses a U-turn after 7 steps and takes 15, which brings the
    chain nearly full circle. Seven longer ones give better tails at half the cost."""
    overshoots = np.median(pilot.values["treedepth__"]) == 4
    if overshoots and 7 * np.median(pilot.values["stepsize__"]) > 1.9:
        return replace(plan, max_depth=3, acceptance=0.58)
    return plan


def fitted_metric(pilot: Chains, shared: int) -> Floats:
    """The covariance that best reconciles the pilot's draws with its gradients.

    For a normal posterior, the geometric mean of the draws' covariance and the inverse of the
    gradients' is exact from very few draws. It is dense for the first `shared` parameters.
    """
    skipped = pilot.positions.shape[1] // 10
    positions, gradients = (
        values[:, skipped:].reshape(-1, values.shape[-1])
        for values in (pilot.positions, pilot.gradients)
    )
    scale = np.sqrt((positions.std(axis=0) + 1e-9) / (gradients.std(axis=0) + 1e-9))
    if len(scale) > LARGEST_DENSE_METRIC:
        return scale**2  # type: ignore[no-any-return]
    own = scale[:shared]
    spread, curvature = (
        np.atleast_2d(np.cov(values, rowvar=False)) + shared / len(positions) / 10 * np.eye(shared)
        for values in (positions[:, :shared] / own, gradients[:, :shared] * own)
    )
    outside, inside = _power(curvature, -0.5), _power(curvature, 0.5)
    dense = outside @ _power(inside @ spread @ inside, 0.5) @ outside * np.outer(own, own)
    return block_diag((dense + dense.T) / 2, np.diag(scale[shared:] ** 2))  # type: ignore[no-any-return]


def _power(symmetric: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return (vectors * values**exponent) @ vectors.T  # type: ignore[no-any-return]
