"""The default method: a smooth stage, then trees on what it leaves, averaged over finalists."""

from dataclasses import replace

import numpy as np

from mixwell.models.resolved import ResolvedForest
from mixwell.panel.panel import Panel
from mixwell_workers.analysis.fitted import rmse
from mixwell_workers.analysis.holdout import without_targets
from mixwell_workers.forest.adstock import Adstock
from mixwell_workers.forest.candidates import Candidate, Space
from mixwell_workers.forest.ensemble import FORESTS, ensemble, tree_context
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.method import Built, Score, Split, rssd, splits
from mixwell_workers.forest.parallel import each
from mixwell_workers.forest.screening import grow_on_residuals
from mixwell_workers.forest.smooth import SmoothStage

SHORTLIST = 12
# Folds only rank trials, so their variances need not have settled.
FOLD_EFFORT = 0.35
TREES_IN_SEARCH, ROWS_IN_SEARCH = 8, 2_000


class Staged:
    def __init__(self, panel: Panel, settings: ResolvedForest, space: Space, seed: int) -> None:
        self._settings, self._space, self._seed = settings, space, seed
        self._folds = [_Fold(panel, split, settings, space) for split in splits(panel, settings)]

    @property
    def folds(self) -> int:
        return len(self._folds)

    def score(self, candidate: Candidate, fold: int) -> Score:
        return self._score(candidate, fold, min(candidate.trees.n_estimators, TREES_IN_SEARCH), 0)

    def finalists(self, ranked: list[Candidate], cores: int) -> list[int]:
        """The best are scored again with many new trees, so that a lucky few do not decide."""

        def rescore(candidate: Candidate) -> float:
            trees = 2 * candidate.trees.n_estimators
            return sum(self._score(candidate, fold, trees, 1).rmse for fold in range(self.folds))

        if len(ranked) == 1:
            return [0]
        order = np.argsort(each(rescore, ranked[:SHORTLIST], cores), kind="stable")
        return order[:FORESTS].tolist()

    def build(self, panel: Panel, finalists: list[Candidate], cores: int) -> Built:
        ranges = self._space.shapes
        if "rssd" in self._settings.objectives:
            # Refining the rates for error alone would undo the trade-off that was chosen.
            ranges = replace(ranges, lowest=finalists[0].retention, highest=finalists[0].retention)
        frame = Frame.of(panel, self._settings)
        stage = SmoothStage.of(panel, frame, ranges, tests=self._settings.lift_tests)
        return ensemble(stage, finalists, self._settings, self._seed, cores)

    def _score(self, candidate: Candidate, index: int, trees: int, rung: int) -> Score:
        fold, settings = self._folds[index], self._settings
        stage, sample = fold.stage, fold.sample
        shapes = stage.shapes(candidate.retention)
        stock, test_stock = (adstock.at(shapes) for adstock in (stage.adstock, fold.adstock))
        fit = stage.fit(shapes, stock)
        features = np.hstack([fold.context, stock[sample]])
        # Boosting with fewer trees is another model, not a noisier copy of the same one.
        if settings.estimator == "lightgbm":
            trees = candidate.trees.n_estimators
        forest = grow_on_residuals(
            settings.estimator,
            replace(candidate.trees, n_estimators=trees),
            features,
            fit.residuals[sample],
            self._seed + rung,
            stage.visibility,
        ).times(1 if settings.tree_weight is None else settings.tree_weight)
        predicted = stage.forecast(fit, fold.test, fold.columns, test_stock)
        predicted += forest.predict(np.hstack([fold.test_context, test_stock]))[0]
        error = rmse(fold.actual, fold.scale * predicted)
        if "rssd" not in settings.objectives:
            return Score(error)
        lost = stage.terms(shapes, stock[sample]) * fit.effect + forest.predict(features).T
        for channel in range(stock.shape[1]):
            without = np.arange(features.shape[1]) != fold.context.shape[1] + channel
            lost[:, channel] -= forest.predict(features * without)[0]
        return Score(error, rssd(fold.worth @ lost, stage.seen.spend[sample].sum(axis=0)))


class _Fold:
    """All that does not change between trials. Only `actual` knows the test rows' targets."""

    def __init__(self, panel: Panel, split: Split, settings: ResolvedForest, space: Space) -> None:
        training, test = without_targets(panel, ~split.training), panel.take(split.test)
        frame = Frame.of(training, settings)
        self.stage = stage = SmoothStage.of(training, frame, space.shapes, FOLD_EFFORT)
        context = tree_context(stage, stage.fit(stage.shapes(), stage.adstock.at(stage.shapes())))
        self.sample = np.random.default_rng(0).permutation(len(stage.seen))[:ROWS_IN_SEARCH]
        self.context = context.features(stage.columns, stage.seen.period)[self.sample]
        self.worth = (frame.scale(stage.seen) * stage.seen.value)[self.sample]
        self.adstock = Adstock.of(panel, frame, split.test)
        self.test, self.scale = test, frame.scale(test)
        self.columns = frame.columns(test)
        self.test_context = context.features(self.columns, test.period)
        self.actual = test.target
