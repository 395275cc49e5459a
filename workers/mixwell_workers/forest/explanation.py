"""SHAP values of the mean prediction: the smooth stage's centred terms plus TreeSHAP."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import polars as pl
from statsmodels.nonparametric.smoothers_lowess import lowess

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.results import ShapDependence
from mixwell_workers.analysis.decisions.forecast import row_means
from mixwell_workers.analysis.model import evenly, in_blocks
from mixwell_workers.forest.model import ForestFitted, ForestPredictor
from mixwell_workers.forest.parallel import each
from mixwell_workers.forest.tree_shap import tree_interactions, tree_shap

BLOCK_ROWS = 2_048
INTERACTION_ROWS, INTERACTIONS = 64, 20
DEPENDENCE_POINTS, LOWESS_POINTS = 1_000, 50
CALENDAR_FEATURE = {
    "trend_bend": "trend",
    "weekday": "season",
    "length": "season",
    "start_up": "trend",
    "region": "trend",
}

Feature = tuple[str, str]
"""Its kind (`calendar`, `control` or `channel`) and its name."""


@dataclass(frozen=True)
class Explanation:
    panel: Panel
    """Only the rows that are explained."""
    features: list[Feature]
    values: Floats
    """[row, feature] In units of the target."""
    base: Floats
    """[row] The prediction before any feature is known. It differs between groups."""
    floor: Floats | None
    """[row] For counts: what is added by keeping every draw at zero or above."""
    interactions: Floats
    """[feature, feature] The mean absolute interaction."""

    @classmethod
    def of(cls, model: ForestFitted, panel: Panel, window: Mask, cores: int) -> Self:
        """For the window's rows in the groups that the model has learned from."""
        known = model.frame.known_group(panel)
        window = window & (known >= 0)
        rows, predictor = np.flatnonzero(window), model.on(panel)
        features, of_smooth, of_trees = _features(model, panel)
        scale = model.frame.scale(panel)

        def tree_inputs(block: Ints, forest: int) -> Floats:
            return np.hstack(
                [predictor.context[block], predictor.forest_stocks(block, forests=[forest])[0]]
            )

        def explain(task: tuple[Ints, int]) -> Floats:
            values, base = tree_shap(model.forests[task[1]], tree_inputs(*task))
            return np.column_stack([values @ of_trees, np.full(len(values), base)])

        def interact(task: tuple[Ints, int]) -> Floats:
            pairs = tree_interactions(model.forests[task[1]], tree_inputs(*task))
            return of_trees.T @ pairs @ of_trees  # type: ignore[no-any-return]

        def over_forests(work: Callable[[tuple[Ints, int]], Floats], chosen: Ints) -> Floats:
            used = np.flatnonzero(model.forest_weights).tolist()
            blocks = _blocks(chosen, -(-cores // len(used)))
            parts = each(work, [(block, index) for index in used for block in blocks], cores)
            by_forest = np.array(np.split(np.concatenate(parts), len(used)))
            return np.tensordot(model.forest_weights[used], by_forest, 1)

        trees = over_forests(explain, rows)
        sample = rows[evenly(len(rows), INTERACTION_ROWS)]
        pairs = over_forests(interact, sample) * scale[sample, None, None]
        every, work = panel.rows_in(None), partial(_smooth_terms, predictor)
        terms = np.concatenate(list(in_blocks(predictor.block_rows, every, cores, work)))
        centre = terms[panel.observed].mean(axis=0)
        values = scale[rows, None] * ((terms[rows] - centre) @ of_smooth + trees[:, :-1])
        intercept = model.smooth.intercept.mean(axis=1)[known[rows]]
        base = scale[rows] * (intercept + centre.sum() + trees[:, -1])
        floor = None
        if model.frame.counts:
            [means] = row_means(model, panel, window, cores=cores)
            floor = means - base - values.sum(axis=1)
        return cls(panel.take(window), features, values, base, floor, 2 * np.abs(pairs).mean(0))

    def importance(self) -> Floats:
        """[paid channel] The sum of its absolute values."""
        return np.array([np.abs(self._of_channel(name)).sum() for name in self.panel.paid])

    def shares(self) -> dict[str, float]:
        importance = self.importance()
        if not importance.any():
            return {}
        return dict(zip(self.panel.paid, (importance / importance.sum()).tolist(), strict=True))

    def dependence(self) -> list[ShapDependence]:
        panel, shown = self.panel, evenly(len(self.panel), DEPENDENCE_POINTS)
        amounts = np.hstack([panel.spend, panel.exposure[:, len(panel.paid) :]])
        curves = []
        for name, spend in zip(panel.channels, amounts.T, strict=True):
            values = self._of_channel(name)[shown]
            line = _lowess(spend[shown], values)
            curves.append(
                ShapDependence(
                    channel=name,
                    spend=spend[shown],
                    shap=values,
                    lowess_spend=line[0],
                    lowess=line[1],
                    mean_spend=spend.mean(),
                )
            )
        return curves

    def value_table(self) -> pl.DataFrame:
        """One line per row and feature. A row's lines add up to its fitted value."""
        parts = [(("base", "base"), self.base), *zip(self.features, self.values.T, strict=True)]
        parts += [] if self.floor is None else [(("floor", "floor"), self.floor)]
        keys = self.panel.keys()
        return pl.concat(
            keys.with_columns(feature=pl.lit(name), kind=pl.lit(kind), shap=values)
            for (kind, name), values in parts
        )

    def interaction_table(self) -> pl.DataFrame:
        first, second = np.triu_indices(len(self.features), 1)
        names = pl.Series([name for _, name in self.features], dtype=pl.String)
        pairs = {"feature": names.gather(first), "other": names.gather(second)}
        return (
            pl.DataFrame(pairs | {"strength": self.interactions[first, second]})
            .filter(pl.col("strength") > 0)
            .sort("strength", descending=True, maintain_order=True)
            .head(INTERACTIONS)
        )

    def _of_channel(self, name: str) -> Floats:
        return self.values[:, self.features.index(("channel", name))]


def _features(model: ForestFitted, panel: Panel) -> tuple[list[Feature], Floats, Floats]:
    """The features as a user knows them, and which of them each input belongs to.

    That is [smooth term, feature] and [tree input, feature].
    """
    channels = [("channel", name) for name in panel.channels]
    terms = model.frame.calendar.terms
    smooth = [("calendar", CALENDAR_FEATURE.get(term.name, term.name)) for term in terms]
    smooth += [("control", control.column) for control in panel.control_terms] + channels
    context, calendar = model.context, model.frame.calendar
    trees = [
        ("control" if is_control else "calendar", str(name))
        for name, is_control in zip(context.names, context.is_control, strict=True)
    ] + channels
    trend, season = ("calendar", "trend"), ("calendar", "season")
    listed = [trend] * bool(context.trend[1].any()) + smooth
    listed += [trend] * (calendar.trend and bool(model.movements))
    listed += [season] * any(movement.season.shape[1] > 1 for movement in model.movements)
    features = list(dict.fromkeys(listed))
    smooth += [trend, season] * len(model.movements)

    def belonging(inputs: list[Feature]) -> Floats:
        matches = [[given == feature for feature in features] for given in inputs]
        return np.array(matches, dtype=float).reshape(len(inputs), len(features))

    return features, belonging(smooth), belonging(trees)


def _smooth_terms(predictor: ForestPredictor, rows: Ints) -> Floats:
    """[row, term] Each term's mean over the draws."""
    smooth, curve = predictor.model.smooth, predictor.model.frame.curve
    curves = curve.relative(predictor.stocks(rows), smooth.bend[:, None], smooth.slope[:, None])
    curves *= smooth.effect[:, None]
    moved = [path(rows) for moving in predictor.movements for path in (moving.level, moving.season)]
    linear = predictor.columns[rows] * smooth.slopes.mean(axis=1)
    return np.column_stack([linear, curves.mean(axis=2).T, *(path.mean(axis=1) for path in moved)])


def _lowess(spend: Floats, values: Floats) -> Floats:
    """[spend or value, point]"""
    levels, level, rows = np.unique(spend, return_inverse=True, return_counts=True)
    if len(levels) < 8:
        return np.array([levels, np.bincount(level, values) / rows])
    # The usual two thirds of the rows, or more where that would all be one value, such as zero.
    tied = rows.max() / len(spend)
    span = max(2 / 3, tied + (1 - tied) / 2)
    line = lowess(values, spend, frac=span, it=0, delta=0.01 * np.ptp(spend))
    line = line[np.unique(line[:, 0], return_index=True)[1]]
    return line[evenly(len(line), LOWESS_POINTS)].T  # type: ignore[no-any-return]


def _blocks(rows: Ints, fewest: int) -> list[Ints]:
    return np.array_split(rows, min(max(-(-len(rows) // BLOCK_ROWS), fewest), len(rows)))
