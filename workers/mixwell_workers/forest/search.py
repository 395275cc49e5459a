"""The Optuna search, and what its trials say."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np
import optuna
import polars as pl
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from mixwell.data.panel import Floats, Mask
from mixwell.schemas.base import settled
from mixwell.schemas.forest import ForestModel
from mixwell_workers.forest.candidates import Candidate, Setting, Space
from mixwell_workers.forest.method import Method, Score
from mixwell_workers.forest.parallel import starter
from mixwell_workers.work import Workspace

# Trial n is chosen from the results up to trial n - 16, however many cores there are.
IN_FLIGHT = 16
# A trial stops when its error so far is above the median of this many recent ones.
RIVALS, FEWEST_RIVALS = 100, 16


@dataclass(frozen=True)
class Trial:
    chosen: dict[str, Setting]
    scores: list[Score]
    """[fold] Fewer than all where it was pruned."""
    pruned: bool

    @property
    def rmse(self) -> float:
        return float(np.mean([score.rmse for score in self.scores]))

    @property
    def rssd(self) -> float | None:
        distances = [score.rssd for score in self.scores if score.rssd is not None]
        return float(np.mean(distances)) if distances else None


def search(
    method: Method, space: Space, settings: ForestModel, seed: int, workspace: Workspace
) -> list[Trial]:
    wanted, budget = settled(settings.trials), settings.time_budget or np.inf
    has_front = len(settings.objectives) > 1
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(
        directions=["minimize"] * len(settings.objectives),
        sampler=optuna.samplers.TPESampler(seed=seed, multivariate=True),
    )
    searched = {
        name: _distribution(*ends) for name, ends in space.ranges.items() if ends[0] != ends[1]
    }
    lowest = {name: ends[0] for name, ends in space.ranges.items()}
    rivals: list[deque[float]] = [deque(maxlen=RIVALS) for _ in range(method.folds)]

    def run(task: tuple[Candidate, list[float]]) -> list[Score]:
        candidate, bars = task
        scores: list[Score] = []
        for fold, bar in enumerate(bars):
            scores.append(method.score(candidate, fold))
            if np.mean([score.rmse for score in scores]) > bar:
                break
        return scores

    trials: list[Trial] = []
    running: deque[tuple[optuna.Trial, Callable[[], list[Score]]]] = deque()
    started, best = perf_counter(), np.inf
    with starter(run, min(workspace.cores, wanted, IN_FLIGHT)) as start:
        while len(trials) < wanted and (not trials or perf_counter() - started < budget):
            while len(running) < min(IN_FLIGHT, wanted - len(trials)):
                asked = study.ask(searched)
                bars = [np.inf if has_front else _bar(errors) for errors in rivals]
                running.append((asked, start((space.candidate(lowest | asked.params), bars))))
            asked, outcome = running.popleft()
            scores = outcome()
            trial = Trial(lowest | asked.params, scores, len(scores) < method.folds)
            trials.append(trial)
            for fold in range(len(scores)):
                rivals[fold].append(float(np.mean([score.rmse for score in scores[: fold + 1]])))
            if trial.pruned:
                asked.report(trial.rmse, len(scores))
                study.tell(asked, state=optuna.trial.TrialState.PRUNED)
            else:
                study.tell(asked, [trial.rmse, settled(trial.rssd)] if has_front else trial.rmse)
                best = min(best, trial.rmse)
            done = min(max(len(trials) / wanted, (perf_counter() - started) / budget), 1)
            shown = np.format_float_positional(best, 4, fractional=False, trim="-")
            phase = f"searching: trial {len(trials)} of {wanted}, best RMSE {shown}"
            workspace.progress(phase, done)
    return trials


def ranking(trials: list[Trial]) -> list[int]:
    """The numbers of the trials worth fitting, the best first.

    With two objectives that is one: the trial of the front that is nearest to being best at
    both, once each is scaled to run from 0 to 1 along the front.
    """
    objectives = _objectives(trials)
    if objectives.shape[1] == 1:
        order = np.argsort(objectives[:, 0], kind="stable")
        return [int(number) for number in order if not trials[number].pruned]
    front = np.flatnonzero(pareto_front(objectives))
    front = front[np.argsort(objectives[front, 0], kind="stable")]
    above_best = objectives[front] - objectives[front].min(axis=0)
    scaled = above_best / np.maximum(above_best.max(axis=0), 1e-100)
    return [int(front[np.linalg.norm(scaled, axis=1).argmin()])]


def pareto_front(objectives: Floats) -> Mask:
    """[trial] Whether no other trial is as low on every objective, and lower on one."""
    return np.array(
        [
            not ((objectives <= own).all(axis=1) & (objectives < own).any(axis=1)).any()
            for own in objectives
        ]
    )


def trial_table(trials: list[Trial], finalists: list[int], folds: int) -> pl.DataFrame:
    numbers = np.arange(len(trials))
    errors = {
        "rmse": [None if trial.pruned else trial.rmse for trial in trials],
        "rssd": [trial.rssd for trial in trials],
    }
    by_fold = {
        f"rmse_fold_{fold + 1}": [
            trial.scores[fold].rmse if fold < len(trial.scores) else None for trial in trials
        ]
        for fold in range(folds)
    }
    return pl.DataFrame(
        {
            "trial": numbers,
            "state": ["pruned" if trial.pruned else "complete" for trial in trials],
            **errors,
            "pareto": pareto_front(_objectives(trials)),
            "finalist": np.isin(numbers, finalists),
            "recommended": numbers == finalists[0],
            **{name: [trial.chosen[name] for trial in trials] for name in trials[0].chosen},
            **by_fold,
        },
        schema_overrides=dict.fromkeys([*errors, *by_fold], pl.Float64),
    )


def _objectives(trials: list[Trial]) -> Floats:
    """[trial, objective] Infinite where it was pruned."""
    errors = [np.inf if trial.pruned else trial.rmse for trial in trials]
    if trials[0].rssd is None:
        return np.array(errors)[:, None]
    return np.column_stack([errors, [settled(trial.rssd) for trial in trials]])


def _bar(errors: deque[float]) -> float:
    return float(np.median(errors)) if len(errors) >= FEWEST_RIVALS else np.inf


def _distribution(lowest: Setting, highest: Setting) -> BaseDistribution:
    if isinstance(lowest, bool):
        return CategoricalDistribution([False, True])
    if isinstance(lowest, int):
        return IntDistribution(lowest, int(highest))
    return FloatDistribution(lowest, highest)
