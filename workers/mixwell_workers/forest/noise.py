"""How far a target strays from the default method's mean, learned from its residuals."""

import numpy as np
from scipy.special import ndtri

from mixwell.panel.panel import Floats
from mixwell_workers.forest.model import DRAWS, Noise
from mixwell_workers.forest.smooth import SmoothStage

# A group's own noise counts for as much as all the others' once it has this many rows.
POOLING_ROWS = 10
QUANTILES = 400


def learned_noise(stage: SmoothStage, residuals: Floats, seed: int) -> Noise:
    """The residuals [row] are those of trees that did not see the row."""
    pilot, group, rows = stage.pilot, stage.seen.group, len(residuals)
    scale = stage.frame.scale(stage.seen)
    mean = np.maximum(scale * (stage.level + pilot.baseline.target - residuals), 0)
    freedom = sum(part.sum() for part in pilot.model.determined) + len(pilot.media.channels)
    residuals = residuals * np.sqrt(rows / max(rows - freedom, 1))
    squares = np.bincount(group, residuals**2) + POOLING_ROWS * np.mean(residuals**2)
    sd = np.sqrt(squares / (np.bincount(group) + POOLING_ROWS)) + 1e-100
    levels = (np.arange(min(rows, QUANTILES)) + 0.5) / min(rows, QUANTILES)
    quantiles = np.quantile(residuals / sd[group], levels, method="hazen")
    # Each drift has its opposite, so that they widen forecasts without moving them.
    drift = np.random.default_rng([seed, 4]).normal(0, pilot.bend_sd, DRAWS // 2)
    return Noise(
        sd=sd,
        shape=np.array([ndtri(levels), quantiles]),
        autocorrelation=np.array(pilot.variances.autocorrelation),
        dispersion=np.array(max(np.sum((scale * residuals) ** 2 - mean) / (mean @ mean or 1), 0)),
        drift=np.append(drift, -drift),
    )
