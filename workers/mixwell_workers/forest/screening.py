"""Which features the trees get, when they are grown on the smooth stage's residuals.

Those residuals have no slope in any one feature. A tree splits on one feature at a time, so
among many it rarely finds the two that act together. Among a promising few, it does.
"""

from dataclasses import replace

import numpy as np

from mixwell.panel.panel import Floats, Ints
from mixwell.schemas.forest import Estimator
from mixwell_workers.forest.candidates import TreeSettings
from mixwell_workers.forest.growing import grow
from mixwell_workers.forest.trees import Trees

BINS = 8
# A feature is kept with this part of the best one's score, or with a score that is beyond doubt.
PART_OF_BEST, BEYOND_DOUBT = 0.75, 6.0
FEWEST = 2


def grow_on_residuals(
    estimator: Estimator,
    settings: TreeSettings,
    features: Floats,
    residuals: Floats,
    seed: int,
    visibility: Floats,
) -> Trees:
    """Trees that take all the features [row, feature], and use only the promising ones.

    The last features are channels. One that is too small to show, by its `visibility` [channel],
    could only fit noise, and that would swamp its ROI.
    """
    credence = np.r_[np.ones(features.shape[1] - len(visibility)), visibility]
    kept = promising(features, residuals, credence)
    trees = grow(estimator, settings, features[:, kept], residuals, seed)
    return replace(trees, feature=kept[trees.feature])


def promising(features: Floats, residuals: Floats, credence: Floats | float = 1.0) -> Ints:
    """The columns of [row, feature] with the most sign of a bend or an interaction."""
    spread = features.std(axis=0)
    z = (features - features.mean(axis=0)) / np.where(spread > 0, spread, np.inf)
    left = (residuals - residuals.mean()) / (residuals.std() or 1)
    scores = credence * np.maximum(_bend_scores(z, left), _interaction_scores(z, left))
    bar = min(PART_OF_BEST * scores.max(), BEYOND_DOUBT, np.sort(scores)[-FEWEST])
    return np.flatnonzero(scores >= bar)


def _bend_scores(z: Floats, left: Floats) -> Floats:
    """[feature] How far the mean residuals of its bins differ beyond chance, as a z score."""
    width = z.shape[1]
    edges = np.sort(z, axis=0)[np.arange(1, BINS) * len(z) // BINS]
    cell = ((z[:, None] > edges).sum(axis=1) + BINS * np.arange(width)).ravel()
    rows = np.bincount(cell, minlength=BINS * width).reshape(width, BINS)
    sums = np.bincount(cell, np.repeat(left, width), BINS * width).reshape(width, BINS)
    excess = (sums**2 / np.maximum(rows, 1)).sum(axis=1) - (np.count_nonzero(rows, axis=1) - 1)
    return np.sqrt(np.maximum(excess, 0))


def _interaction_scores(z: Floats, left: Floats) -> Floats:
    """[feature] The largest z score of its product with any feature."""
    squares = (z**2).T @ z**2 - (z.T @ z) ** 2 / len(z)
    scores = np.abs((z.T * left) @ z) / np.sqrt(np.maximum(squares, 1e-9))
    return scores.max(axis=1)  # type: ignore[no-any-return]
