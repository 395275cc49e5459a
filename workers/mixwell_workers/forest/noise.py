"""How far a target strays from the default method's mean, learned from its residuals."""

import numpy as np
from scipy.special import ndtri

from mixwell.data.panel import Floats
from mixwell_workers.forest.model import DRAWS, Noise
from mixwell_workers.forest.smooth import SmoothStage

# A group's own noise counts for as much as all the others' once it has this many rows.
POOLING_ROWS = 10
QUANTILES = 400


def learned_noise(stage: SmoothStage, residuals: Floats, seed: int) -> Noise:
    """The residuals [row] are those of trees that did not see the row."""
    regression, group, rows = stage.regression, stage.seen.group, len(residuals)
    scale = stage.frame.scale(stage.seen)
    mean = np.maximum(scale * (stage.target - residuals), 0)
    residuals = residuals * np.sqrt(rows / (rows - regression.freedom))
    squares = np.bincount(group, residuals**2) + POOLING_ROWS * np.mean(residuals**2)
    sd = np.sqrt(squares / (np.bincount(group) + POOLING_ROWS)) + 1e-100
    levels = (np.arange(min(rows, QUANTILES)) + 0.5) / min(rows, QUANTILES)
    quantiles = np.quantile(residuals / sd[group], levels, method="hazen")
    bends = [term.name == "trend_bend" for term in stage.frame.calendar.terms]
    bend_sd = regression.prior_sd[: len(bends)][bends].max(initial=0)
    # Each drift has its opposite, so that they widen forecasts without moving them.
    drift = np.random.default_rng([seed, 4]).normal(0, bend_sd, DRAWS // 2)
    return Noise(
        sd=sd,
        shape=np.array([ndtri(levels), quantiles]),
        autocorrelation=np.array(regression.errors.autocorrelation),
        dispersion=np.array(max(np.sum((scale * residuals) ** 2 - mean) / (mean @ mean or 1), 0)),
        drift=np.append(drift, -drift),
    )
