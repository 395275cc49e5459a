"""Sampling: chains run on until they suffice, and start again with smaller steps if they fail."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from cmdstanpy import CmdStanModel
from scipy.special import softmax

from mixwell.models.resolved import ResolvedBayes
from mixwell.panel.panel import Floats
from mixwell_stan.programs import executable
from mixwell_workers.bayes.chains import Chains, Point, Run, Values, run_chains
from mixwell_workers.bayes.convergence import GOOD_ESS, GOOD_R_HAT, USABLE_R_HAT, Convergence
from mixwell_workers.bayes.metric import fitted_metric
from mixwell_workers.work import Workspace

# Chains of fewer draws than this run on until they are worth as many.
AMPLE_ESS = 1000
# The acceptance rate that each attempt aims at. Higher means smaller steps.
ACCEPTANCE = (0.7, 0.92, 0.99)
# A surrogate is given up if its log weights vary more than this, which wastes a tenth of the draws.
UNEVEN_WEIGHTS = 0.1


@dataclass(frozen=True)
class Program:
    name: str
    data: dict[str, Any]
    starts: list[Point]
    """One for each chain."""
    metric: Floats
    """A first guess at the unconstrained parameters' variances, or at their covariance."""
    shared: int
    """So many of the first parameters may be correlated."""
    refined: Callable[[Values], Values] = dict
    """Further steps from each draw, which must leave the posterior as it is."""
    has_surrogate: bool = False
    """Whether `uses_surrogate` makes it quicker, and gives each draw a `log_weight`."""


@dataclass(frozen=True)
class Sampled:
    values: Values
    """[chain, draw, ...]"""
    convergence: Convergence
    attempts: int

    @property
    def draws(self) -> int:
        """In each chain."""
        return int(self.values["lp__"].shape[1])

    @property
    def has_failed(self) -> bool:
        """In a way that more draws would not mend."""
        by_chance = 1 + 20 / self.draws
        disagree = self.convergence.worst_r_hat > max(USABLE_R_HAT, by_chance)
        return disagree or bool(self.values["divergent__"].any())


class Sampler:
    """Each run begins where the one before it ended."""

    def __init__(
        self,
        program: Program,
        settings: ResolvedBayes,
        judge: Callable[[Values], Convergence],
        random: np.random.Generator,
        workspace: Workspace,
    ) -> None:
        self._settings, self._judge = settings, judge
        self._random, self._workspace = random, workspace
        compiled = executable(program.name, on_wait=lambda: workspace.progress("compiling", 0.0))
        self._program = CmdStanModel(exe_file=compiled)
        self._given, self._data = program.data, workspace.folder / "data.json"
        self._write_data(program.has_surrogate)
        self._points, self._metric, self._shared = program.starts, program.metric, program.shared
        self._refined, self._done = program.refined, 0.0

    def sample(self) -> Sampled:
        for attempt in range(1, len(ACCEPTANCE) + 1):
            sampled = self._attempt(attempt)
            if not sampled.has_failed:
                break
            self._leave_surrogate()
        return sampled

    def _write_data(self, uses_surrogate: bool) -> None:
        self._uses_surrogate = uses_surrogate
        data = self._given | {"uses_surrogate": int(uses_surrogate)}
        self._data.write_text(json.dumps(data, default=lambda array: array.tolist()))

    def _leave_surrogate(self) -> None:
        if self._uses_surrogate:
            self._write_data(uses_surrogate=False)

    def _attempt(self, attempt: int) -> Sampled:
        plan, is_last = self._tuned(attempt), attempt == len(ACCEPTANCE)
        values = self._draws(plan, 0.9)
        while True:
            sampled = Sampled(values, self._judge(values), attempt)
            draws = _further_draws(sampled, self._settings.max_draws)
            if not draws or (sampled.has_failed and not is_last):
                return sampled
            if sampled.convergence.ess_bulk.min() < values["lp__"].size / 4:
                plan = replace(plan, max_depth=Run.max_depth)
            steps = values["stepsize__"][:, -1].tolist()
            more = self._draws(replace(plan, warmup=0, draws=draws, step_size=steps), 0.5)
            values = {name: np.hstack([values[name], more.pop(name)]) for name in values}

    def _tuned(self, attempt: int) -> Run:
        """Runs a pilot, which finds the metric, and plans the run that follows."""
        settings, acceptance = self._settings, ACCEPTANCE[attempt - 1]
        warmup = settings.warmup * attempt
        draws = max(warmup * 2 // settings.chains, warmup // 2)
        plan = Run("warming up", self._metric, warmup // 6, draws, acceptance)
        pilot = self._run(replace(plan, with_gradients=True, max_depth=5 + attempt), 0.1)
        self._metric = fitted_metric(pilot, self._shared)
        if not np.var(pilot.values.get("log_weight", 0)) < UNEVEN_WEIGHTS:
            self._leave_surrogate()
        plan = Run("sampling", self._metric, warmup // 3, settings.draws, acceptance)
        is_short = plan.draws < min(AMPLE_ESS, settings.max_draws)
        return _frugal(plan, pilot) if attempt == 1 and is_short else plan

    def _draws(self, plan: Run, part: float) -> Values:
        values = self._run(plan, part).values
        return self._refined(resampled(values, self._random) if self._uses_surrogate else values)

    def _run(self, plan: Run, part: float) -> Chains:
        """Progress moves by this part of what is left, as a further run may always follow."""
        start, self._done = self._done, self._done + part * (1 - self._done)
        seed, workspace = int(self._random.integers(2**31)), self._workspace.part(start, self._done)
        chains = run_chains(self._program, self._data, plan, self._points, seed, workspace)
        self._points = chains.last_points
        return chains


def resampled(values: Values, random: np.random.Generator) -> Values:
    """Each chain in order, with every draw as often as its weight says. Divergences stay."""
    reached = np.cumsum(softmax(values["log_weight"], axis=1), axis=1)
    chains, draws = reached.shape
    wanted = (np.arange(draws) + random.random((chains, 1))) / draws * reached[:, -1:]
    kept = np.arange(chains)[:, None], list(map(np.searchsorted, reached, wanted, strict=True))
    return {name: own if name == "divergent__" else own[kept] for name, own in values.items()}


def _further_draws(sampled: Sampled, most: int) -> int:
    """For each chain."""
    convergence, so_far = sampled.convergence, sampled.draws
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
