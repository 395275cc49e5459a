"""The article's method: Prophet's components and adstocked channels, in a single forest."""

import logging
import os
from dataclasses import replace

import numpy as np
lazy import pandas as pd
lazy from prophet import Prophet

from mixwell.models.resolved import ResolvedForest
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.base import Window
from mixwell_workers.analysis.fitted import rmse
from mixwell_workers.forest.adstock import Adstock
from mixwell_workers.forest.blocks import random_blocks
from mixwell_workers.forest.candidates import Candidate
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.growing import grow
from mixwell_workers.forest.method import Built, Score, rssd, splits
from mixwell_workers.forest.model import DRAWS, MEMBERS, Context, ForestFitted, Noise
from mixwell_workers.forest.parallel import each
from mixwell_workers.forest.shapes import Shapes
from mixwell_workers.forest.smooth import Smooth
from mixwell_workers.forest.tree_shap import tree_shap
from mixwell_workers.forest.trees import Trees

# The article grows every forest from this seed. The request's seed steers the search.
FOREST_SEED = 0
TREES_IN_REPLICATE = 16
NORMAL = np.array([[-10.0, 10.0], [-10.0, 10.0]])
FAR = 1_000_000


class Published:
    def __init__(self, panel: Panel, settings: ResolvedForest, window: Window | None) -> None:
        self._settings, self._window = settings, window
        self._splits = splits(panel, settings)
        self._inputs = _Inputs(panel, settings)

    @property
    def folds(self) -> int:
        return len(self._splits)

    def score(self, candidate: Candidate, fold: int) -> Score:
        inputs, split = self._inputs, self._splits[fold]
        features = inputs.features(candidate)
        forest = self._grow(candidate, inputs, features, split.training)
        predicted = inputs.scale[split.test] * forest.predict(features[split.test])[0]
        error = rmse(inputs.panel.target[split.test], predicted)
        if "rssd" not in self._settings.objectives:
            return Score(error)
        values = tree_shap(forest, features[split.training])[0]
        importance = inputs.scale[split.training] @ np.abs(values[:, len(inputs.context.names) :])
        return Score(error, rssd(importance, inputs.panel.spend[split.training].sum(axis=0)))

    def finalists(self, ranked: list[Candidate], cores: int) -> list[int]:
        return [0]

    def build(self, panel: Panel, finalists: list[Candidate], cores: int) -> Built:
        """Prophet sees every row, and the forest those up to the end of the window."""
        (winner,) = finalists
        inputs = self._inputs if panel is self._inputs.panel else _Inputs(panel, self._settings)
        rows = panel.observed & panel.rows_in(Window(end=self._window and self._window.end))
        features = inputs.features(winner)
        forest = self._grow(winner, inputs, features, rows)
        replicates = self._replicates(winner, inputs, features, rows, cores)
        groups, zeros = len(inputs.frame.groups), np.zeros((len(panel.channels), DRAWS))
        # The draws spread as the replicates do, around the article's own forest.
        mix = np.vstack([np.ones(MEMBERS), np.eye(MEMBERS) - 1 / MEMBERS])
        error = np.mean([self.score(winner, fold).rmse for fold in range(self.folds)])
        sd = error / np.sqrt(np.mean(inputs.scale[panel.observed] ** 2))
        model = ForestFitted(
            frame=inputs.frame,
            smooth=Smooth(
                intercept=np.zeros((groups, DRAWS)),
                slopes=np.zeros((len(inputs.context.loadings), DRAWS)),
                effect=zeros,
                **vars(_geometric(zeros + winner.retention[:, None])),
            ),
            movements=[],
            context=inputs.context,
            forests=[forest, replicates],
            forest_shapes=_geometric(np.column_stack([winner.retention] * 2)),
            mix=np.tile(mix, DRAWS // MEMBERS),
            noise=Noise(np.full(groups, sd), NORMAL, np.array(0.0), np.array(0.0), np.zeros(DRAWS)),
        )
        return Built(model)

    def _replicates(
        self, winner: Candidate, inputs: _Inputs, features: Floats, rows: Mask, cores: int
    ) -> Trees:
        """Small forests on block-bootstrap resamples. The article has no intervals of its own."""
        seen, trees = inputs.panel.take(rows), winner.trees
        if self._settings.estimator != "lightgbm":
            trees = replace(trees, n_estimators=min(trees.n_estimators, TREES_IN_REPLICATE))

        def replicate(member: int) -> Trees:
            random = np.random.default_rng([FOREST_SEED, member])
            block = random_blocks(seen, random)
            count = block.max() + 1
            copies = np.bincount(random.integers(count, size=count), minlength=count)[block]
            resample = np.repeat(np.flatnonzero(rows), copies)
            return self._grow(replace(winner, trees=trees), inputs, features, resample, member + 1)

        return Trees.joined(each(replicate, range(MEMBERS), cores))

    def _grow(
        self,
        candidate: Candidate,
        inputs: _Inputs,
        features: Floats,
        rows: Mask | Ints,
        seed: int = FOREST_SEED,
    ) -> Trees:
        target = inputs.panel.target[rows] / inputs.scale[rows]
        return grow(self._settings.estimator, candidate.trees, features[rows], target, seed)


class _Inputs:
    def __init__(self, panel: Panel, settings: ResolvedForest) -> None:
        frame = Frame.of(panel, settings)
        self.frame = frame.model_copy(
            update={"calendar": frame.calendar.model_copy(update={"trend": False, "bends": 0})}
        )
        self.panel, self.scale = panel, self.frame.scale(panel)
        self.context = _prophet_context(panel.take(panel.observed), self.frame, settings.trend)
        self._context = self.context.features(self.frame.columns(panel), panel.period)
        self._adstock = Adstock.of(panel, self.frame, panel.rows_in(None))

    def features(self, candidate: Candidate) -> Floats:
        return np.hstack([self._context, self._adstock.at(_geometric(candidate.retention))])


def _geometric(retention: Floats) -> Shapes:
    return Shapes(
        retention, np.ones_like(retention), np.zeros_like(retention), np.ones_like(retention)
    )


def _prophet_context(seen: Panel, frame: Frame, trend: bool) -> Context:
    """Trend, season, holiday, then each control: a number as it is, a category as its effect."""
    terms, controls = frame.calendar.terms, seen.control_terms
    names = list(dict.fromkeys(control.column for control in controls))
    feature = [2 if term.name == "holiday" else 1 for term in terms]
    feature += [3 + names.index(control.column) for control in controls]
    decomposed = np.array([True] * len(terms) + [own.level is not None for own in controls], bool)
    slopes = np.ones(len(feature))
    slopes[decomposed], line = _prophet(seen, frame, frame.columns(seen)[:, decomposed], trend)
    loadings = np.zeros((len(feature), 3 + len(names)))
    loadings[np.arange(len(feature)), np.array(feature, dtype=int)] = slopes
    labels = np.array(["trend", "season", "holiday", *names])
    return Context(labels, np.arange(len(labels)) >= 3, loadings, line)


def _prophet(seen: Panel, frame: Frame, columns: Floats, trend: bool) -> tuple[Floats, Floats]:
    """The coefficients of the columns, and the trend as a broken line [period or value, point].

    Prophet's seasons and holidays are regressors with its default prior. Giving it the frame's
    own columns for them is the same model, and lets a stored fit predict without Prophet.
    """
    logging.getLogger("prophet.plot").disabled = True
    environment = os.environ.copy()
    prophet = Prophet(
        growth="linear" if trend else "flat",
        yearly_seasonality=False,
        weekly_seasonality=False,
        daily_seasonality=False,
        uncertainty_samples=0,
    )
    # It has pointed CMDSTAN at a stub of its own, which a later Bayesian fit would try to use.
    os.environ.pop("CMDSTAN", None)
    os.environ.update(environment)
    table = pd.DataFrame(columns).add_prefix("x")
    for name in table.columns:
        prophet.add_regressor(name, standardize=False)
    # Its trend needs only the spacing of the periods, which need not be dates.
    table["ds"], table["y"] = pd.to_datetime(seen.period, unit="h"), seen.target / frame.scale(seen)
    prophet.fit(table)
    periods = np.unique(seen.period)
    values = prophet.predict_trend(
        pd.DataFrame({"t": (periods - periods[0]) / np.ptp(periods), "floor": 0.0})
    )
    line = np.array([periods, values])
    far = line[:, -1] + FAR * (line[:, -1] - line[:, -2])
    slopes = prophet.params["beta"].ravel()[: columns.shape[1]] * prophet.y_scale
    return slopes, np.column_stack([line, far])
