"""What the trials of a search say: their ranking, their Pareto front, and their table."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Mask
from mixwell.schemas.base import settled
from mixwell_workers.forest.candidates import Setting
from mixwell_workers.forest.method import Score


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
    on_front = np.zeros(len(objectives), dtype=bool)
    # In this order, whatever beats a trial comes before it.
    for number in np.lexsort(objectives.T):
        front, point = objectives[on_front], objectives[number]
        on_front[number] = not ((front <= point).all(axis=1) & (front < point).any(axis=1)).any()
    return on_front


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
