"""The Optuna search: on every core, pruned fold by fold, and the same for the same seed."""

from collections import deque
from collections.abc import Callable
from time import perf_counter

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from mixwell.models.resolved import ResolvedForest
from mixwell.schemas.base import settled
from mixwell_workers.forest.candidates import Candidate, Setting, Space
from mixwell_workers.forest.method import Method, Score
from mixwell_workers.forest.parallel import starter
from mixwell_workers.forest.trials import Trial, pareto_front
from mixwell_workers.work import Workspace

# Trial n is chosen from the results up to trial n - 16, however many cores there are.
IN_FLIGHT = 16
# A trial stops when its error so far is above the median of this many recent ones.
RIVALS, FEWEST_RIVALS = 50, 16
# TPE reads every trial of its study to choose the next, which soon costs more than the trees.
# So a study is replaced after this many, by one that remembers the best and the latest.
STINT, REMEMBERED_BEST, REMEMBERED_LATEST = 250, 25, 225


def search(
    method: Method, space: Space, settings: ResolvedForest, seed: int, workspace: Workspace
) -> list[Trial]:
    wanted, budget = settings.trials, settings.time_budget or np.inf
    chooser = _Chooser(space, len(settings.objectives), method.folds, seed)

    def run(task: tuple[Candidate, list[float]]) -> list[Score]:
        candidate, bars = task
        scores: list[Score] = []
        for fold, bar in enumerate(bars):
            scores.append(method.score(candidate, fold))
            if np.mean([score.rmse for score in scores]) > bar:
                break
        return scores

    trials: list[Trial] = []
    running: deque[Callable[[], list[Score]]] = deque()
    started, best = perf_counter(), np.inf
    with starter(run, min(workspace.cores, wanted, IN_FLIGHT)) as start:
        while len(trials) < wanted and (not trials or perf_counter() - started < budget):
            left = min(wanted - len(trials), STINT - len(trials) % STINT)
            while len(running) < min(IN_FLIGHT, left):
                running.append(start((chooser.ask(), chooser.bars())))
            trial = chooser.tell(running.popleft()())
            trials.append(trial)
            if len(trials) % STINT == 0:
                # TPE settles on one region early, so half of a long search goes on fresh starts.
                chooser.renew(afresh=len(trials) < wanted / 2)
            best = best if trial.pruned else min(best, trial.rmse)
            shown = np.format_float_positional(best, 4, fractional=False, trim="-")
            done = min(max(len(trials) / wanted, (perf_counter() - started) / budget), 1)
            workspace.progress(
                f"searching: trial {len(trials)} of {wanted}, best RMSE {shown}", done
            )
    return trials


class _Chooser:
    """Is told the scores of the candidates in the order in which it was asked for them."""

    def __init__(self, space: Space, objectives: int, folds: int, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        self._space, self._has_front = space, objectives > 1
        self._random = np.random.default_rng(seed)
        self._study = self._new_study()
        self._history: list[FrozenTrial] = []
        self._asked: deque[optuna.Trial] = deque()
        self._rivals: list[deque[float]] = [deque(maxlen=RIVALS) for _ in range(folds)]
        self._lowest = {name: lowest for name, (lowest, _) in space.ranges.items()}
        self._searched = {
            name: _distribution(*ends) for name, ends in space.ranges.items() if ends[0] != ends[1]
        }

    def ask(self) -> Candidate:
        self._asked.append(self._study.ask(self._searched))
        return self._space.candidate(self._lowest | self._asked[-1].params)

    def bars(self) -> list[float]:
        """[fold] The mean error so far that ends a trial. A front needs trials of every error."""
        return [
            np.inf if self._has_front or len(errors) < FEWEST_RIVALS else float(np.median(errors))
            for errors in self._rivals
        ]

    def tell(self, scores: list[Score]) -> Trial:
        asked = self._asked.popleft()
        trial = Trial(self._lowest | asked.params, scores, len(scores) < len(self._rivals))
        for fold in range(len(scores)):
            self._rivals[fold].append(float(np.mean([score.rmse for score in scores[: fold + 1]])))
        if trial.pruned:
            asked.report(trial.rmse, len(scores))
            self._study.tell(asked, state=TrialState.PRUNED)
        else:
            values = [trial.rmse, settled(trial.rssd)] if self._has_front else [trial.rmse]
            self._study.tell(asked, values)
        return trial

    def renew(self, afresh: bool) -> None:
        """No trial is running."""
        history = self._history
        history += self._study.get_trials(deepcopy=False)[-STINT:]
        self._study = self._new_study()
        if afresh and not self._has_front:
            self._rivals = [deque(maxlen=RIVALS) for _ in self._rivals]
            return
        complete = np.flatnonzero([trial.state == TrialState.COMPLETE for trial in history])
        values = np.array([history[number].values for number in complete])
        best = [
            *complete[values[:, 0].argsort()[:REMEMBERED_BEST]],
            *complete[pareto_front(values)],
        ]
        kept = {*best, *range(len(history))[-REMEMBERED_LATEST:]}
        self._study.add_trials(history[number] for number in sorted(kept))

    def _new_study(self) -> optuna.Study:
        sampler = optuna.samplers.TPESampler(
            seed=self._random.integers(2**31).item(), multivariate=True
        )
        return optuna.create_study(directions=["minimize"] * (1 + self._has_front), sampler=sampler)


def _distribution(lowest: Setting, highest: Setting) -> BaseDistribution:
    if isinstance(lowest, bool):
        return CategoricalDistribution([False, True])
    if isinstance(lowest, int):
        return IntDistribution(lowest, int(highest))
    return FloatDistribution(lowest, highest)
