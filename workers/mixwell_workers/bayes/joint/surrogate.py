"""A surrogate for the likelihood of counts, whose cost does not grow with the rows.

With straight channels, a log mean is its group's level plus a linear term that averages zero in the
group. A level is judged on its group's rows merged into one, and the slopes on the quadratic that
the likelihood is near the pilot fit. Importance weights then make the draws exact.
"""

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.joint.steering import Steering
from mixwell_workers.bayes.shapes import StanData

GRID = 128
NONE: StanData = {
    **dict.fromkeys(["merged", "within", "within_constant"], 0),
    **{name: [] for name in ("merged_counts", "merged_rows", "merged_offset")},
    **{name: [] for name in ("within_score", "within_columns")},
}


def surrogate(steering: Steering) -> StanData:
    design = steering.problem.design
    is_curved = design.model.random_slopes or any(f.curve.bends for f in design.structure.channels)
    if is_curved or design.lifts.tests or design.model.prior_only:
        return NONE
    return _merged(steering) | _within(steering)


def _merged(steering: Steering) -> StanData:
    """Each group as like rows with the same slope and curvature in its level. What that leaves out
    bears on the dispersion alone, and is merged by the rows' means."""
    panel, means = steering.problem.design.panel, steering.baseline.means
    dispersion = steering.baseline.process.fitted.dispersion
    mean = panel.group_sums(steering.row_weight * means)
    rows = steering.level_precision * (1 + dispersion * mean) / mean
    excess = panel.group_sums(steering.row_weight * steering.residual)
    counts = rows * mean * (1 + excess)
    level = steering.data["level_estimate"] - excess

    log_means = np.log(np.r_[means, mean])
    grid = np.linspace(log_means.min(), log_means.max() + 1e-6, GRID)
    below, beyond = np.divmod((log_means - grid[0]) / (grid[1] - grid[0]), 1)

    def on_grid(values: Floats) -> Floats:
        places = np.minimum(np.r_[below, below + 1].astype(int), GRID - 1)
        return np.bincount(places, np.r_[values * (1 - beyond), values * beyond], GRID)

    return {
        "merged": len(mean) + GRID,
        "merged_counts": np.r_[counts, on_grid(np.r_[panel.target, -counts])],
        "merged_rows": np.r_[rows, on_grid(np.r_[np.ones(len(means)), -rows])],
        "merged_offset": np.r_[np.log(mean) - level, grid],
    }


def _within(steering: Steering) -> StanData:
    design, precision = steering.problem.design, steering.precision
    varying, dated, _ = design.column_kinds
    lags = map(design.timeline.lagged, range(len(design.panel.channels)))
    columns = steering.centred(
        np.hstack([design.columns[:, varying], *lags, design.columns[:, dated]])
    )
    response, residual = steering.centred(np.c_[steering.response, steering.residual]).T
    return {
        "within": columns.shape[1],
        "within_constant": precision @ (residual**2 - response**2) / 2,
        "within_score": (precision * response) @ columns,
        "within_columns": (columns.T * precision) @ columns,
    }
