"""The default method: a smooth stage, then trees on what it leaves, averaged over finalists."""

from dataclasses import dataclass, fields, replace

import numpy as np

from mixwell.data.panel import Floats, Panel
from mixwell.schemas.base import settled
from mixwell.schemas.forest import ForestModel
from mixwell_workers.analysis.holdout import without_targets
from mixwell_workers.forest.adstock import Adstock, saturated
from mixwell_workers.forest.blocks import random_blocks
from mixwell_workers.forest.candidates import Candidate, Space, TreeSettings
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.method import Built, Score, Split, rmse, rssd, splits
from mixwell_workers.forest.model import DRAWS, MEMBERS, Context, ForestFitted
from mixwell_workers.forest.noise import learned_noise
from mixwell_workers.forest.parallel import each
from mixwell_workers.forest.screening import grow_on_residuals
from mixwell_workers.forest.smooth import Smooth, SmoothStage
from mixwell_workers.forest.trees import Trees

SHORTLIST, FINALISTS = 12, 5
CROSS_FITS = 4
TREES_IN_SEARCH = 8
ROWS_IN_SEARCH, ROWS_PER_MEMBER = 2_000, 20_000
TREE_WEIGHTS = (0.05, 1.5)


class Staged:
    def __init__(self, panel: Panel, settings: ForestModel, space: Space, seed: int) -> None:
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
        return order[: FINALISTS if len(order) >= FINALISTS else 1].tolist()  # type: ignore[no-any-return]

    def build(self, panel: Panel, finalists: list[Candidate], cores: int) -> Built:
        ranges = self._space.retention
        if "rssd" in self._settings.objectives:
            # Refining the rates for error alone would undo the trade-off that was chosen.
            ranges = np.array([finalists[0].retention] * 2)
        stage = SmoothStage.of(panel, Frame.of(panel, self._settings), ranges)
        pilot = stage.refined(finalists[0].retention)
        stage = stage.tuned(pilot.retention, pilot.bend)
        context = _context(stage, pilot)
        fits = [stage.refined(finalist.retention) for finalist in finalists]
        rounds = MEMBERS // CROSS_FITS
        owners = np.arange(rounds) * len(finalists) // rounds

        def cross_fit(index: int) -> _CrossFit:
            random = np.random.default_rng([self._seed, 2, index])
            trees = finalists[owners[index]].trees
            return self._cross_fit(stage, context, fits[owners[index]], trees, random)

        def replicate(draw: int) -> Smooth:
            fit = fits[owners[draw % MEMBERS // CROSS_FITS]]
            return stage.replicate(fit, np.random.default_rng([self._seed, 3, draw]))

        crossed = each(cross_fit, range(rounds), cores)
        batches = np.split(np.arange(DRAWS), MEMBERS)
        replicates = each(lambda draws: [replicate(draw) for draw in draws], batches, cores)
        residuals = np.mean([own.residuals for own in crossed], axis=0)
        unseen = np.mean([own.unseen for own in crossed], axis=0)
        weight = self._settings.tree_weight
        if weight is None:
            weight = _tree_weight(stage, residuals, unseen)
        forests = [
            Trees.joined([crossed[index].trees for index in np.flatnonzero(owners == owner)])
            for owner in range(len(finalists))
        ]
        model = ForestFitted(
            frame=stage.frame,
            smooth=_stacked([fit for batch in replicates for fit in batch]),
            context=context,
            forests=[forest.times(weight) for forest in forests],
            forest_retention=np.column_stack([fit.retention for fit in fits]),
            mix=np.tile(np.eye(MEMBERS), DRAWS // MEMBERS),
            noise=learned_noise(stage, residuals - weight * unseen, self._seed),
        )
        return Built(model, weight)

    def _score(self, candidate: Candidate, index: int, trees: int, rung: int) -> Score:
        fold, settings = self._folds[index], self._settings
        stage, sample = fold.stage, fold.sample
        stock, test_stock = (own.at(candidate.retention) for own in (stage.adstock, fold.adstock))
        fit = stage.fit(candidate.retention, stock)
        features = np.hstack([fold.context, stock[sample]])
        # Boosting with fewer trees is another model, not a noisier copy of the same one.
        if settings.estimator == "lightgbm":
            trees = candidate.trees.n_estimators
        forest = grow_on_residuals(
            settled(settings.estimator),
            replace(candidate.trees, n_estimators=trees),
            features,
            stage.residuals(fit, stock)[sample],
            self._seed + rung,
        ).times(1 if settings.tree_weight is None else settings.tree_weight)
        predicted = fit.predict(fold.group, fold.columns, test_stock)
        predicted += forest.predict(np.hstack([fold.test_context, test_stock]))[0]
        error = rmse(fold.actual, fold.scale * predicted)
        if "rssd" not in settings.objectives:
            return Score(error)
        lost = saturated(stock[sample], fit.bend) * fit.effect + forest.predict(features).T
        for channel in range(stock.shape[1]):
            without = np.arange(features.shape[1]) != fold.context.shape[1] + channel
            lost[:, channel] -= forest.predict(features * without)[0]
        return Score(error, rssd(fold.worth @ lost, stage.seen.spend[sample].sum(axis=0)))

    def _cross_fit(
        self,
        stage: SmoothStage,
        context: Context,
        fit: Smooth,
        settings: TreeSettings,
        random: np.random.Generator,
    ) -> "_CrossFit":
        """Members that each leave out a different part of the blocks."""
        stock = stage.adstock.at(fit.retention)
        features = np.hstack(
            [context.features(stage.regression.baseline, stage.seen.period), stock]
        )
        residuals = stage.residuals(fit, stock)
        block = random_blocks(stage.seen, random)
        part = random.permutation(block.max() + 1)[block] % CROSS_FITS
        members, unseen = [], np.zeros_like(residuals)
        for left_out in part == np.arange(CROSS_FITS)[:, None]:
            rows = random.permutation(np.flatnonzero(~left_out))[:ROWS_PER_MEMBER]
            seed = int(random.integers(2**31))
            trees = grow_on_residuals(
                settled(self._settings.estimator), settings, features[rows], residuals[rows], seed
            )
            unseen[left_out] = trees.predict(features[left_out])[0]
            members.append(trees)
        return _CrossFit(Trees.joined(members), residuals, unseen)


@dataclass(frozen=True)
class _CrossFit:
    trees: Trees
    residuals: Floats
    """[row] Of the smooth stage."""
    unseen: Floats
    """[row] The correction by the member that did not see the row."""


class _Fold:
    """All that does not change between trials. Only `actual` knows the test rows' targets."""

    def __init__(self, panel: Panel, split: Split, settings: ForestModel, space: Space) -> None:
        training, test = without_targets(panel, ~split.training), panel.take(split.test)
        frame = Frame.of(training, settings)
        self.stage = stage = SmoothStage.of(training, frame, space.retention)
        middle = space.retention.mean(axis=0)
        context = _context(stage, stage.fit(middle, stage.adstock.at(middle)))
        self.sample = np.random.default_rng(0).permutation(len(stage.seen))[:ROWS_IN_SEARCH]
        self.context = context.features(stage.regression.baseline, stage.seen.period)[self.sample]
        self.worth = (frame.scale(stage.seen) * stage.seen.value)[self.sample]
        self.adstock = Adstock.of(panel, frame, split.test)
        self.group, self.scale = frame.known_group(test), frame.scale(test)
        self.columns = frame.columns(test)
        self.test_context = context.features(self.columns, test.period)
        self.actual = test.target


def _context(stage: SmoothStage, fit: Smooth) -> Context:
    """The season, holidays and controls. Trees cannot extend a trend, so they do not get it."""
    terms, controls = stage.frame.calendar.terms, stage.seen.control_terms
    loadings = np.zeros((len(fit.slopes), 2 + len(controls)))
    for index, term in enumerate(terms):
        if not term.name.startswith("trend"):
            loadings[index, int(term.name == "holiday")] = fit.slopes[index]
    loadings[:, :2] /= np.maximum(np.abs(loadings[:, :2]).max(axis=0, initial=0), 1e-100)
    loadings[len(terms) :, 2:] = np.eye(len(controls))
    names = np.array(["season", "holiday", *(control.column for control in controls)])
    return Context(names, np.arange(len(names)) >= 2, loadings, np.zeros((2, 1)))


def _tree_weight(stage: SmoothStage, residuals: Floats, unseen: Floats) -> float:
    """The slope of the residuals on their unseen corrections, shrunk where it may be chance."""
    wanted, offered = stage.regression.errors.whitened(np.column_stack([residuals, unseen])).T
    size = offered @ offered or 1
    slope = offered @ wanted / size
    block = random_blocks(stage.seen, np.random.default_rng(0))
    variance = np.sum(np.bincount(block, offered * (wanted - slope * offered)) ** 2) / size**2
    shrunk = slope - 2 * variance / slope if slope > 0 else 0
    return float(np.clip(shrunk, *TREE_WEIGHTS))


def _stacked(fits: list[Smooth]) -> Smooth:
    return Smooth(
        *(np.stack([getattr(fit, own.name) for fit in fits], -1) for own in fields(Smooth))
    )
