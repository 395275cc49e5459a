"""Health checks on what a fit of counts leaves unexplained, in either family."""

import numpy as np

from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import about, judged, z_limit
from mixwell_workers.analysis.fitted import FittedRows

TOLERABLE_DISPERSION = 1.2
# Exposure is compared with the results of so many periods before it.
LOOKED_BACK = (1, 4)
# Stretches of this many periods are taken to be independent.
STRETCH = 13


def pearson_residuals(fitted: FittedRows) -> Floats:
    """[row] Zero where the target is missing."""
    return np.nan_to_num(fitted.panel.target - fitted.mean) / np.sqrt(fitted.mean + 1e-3)


def dispersion_check(fitted: FittedRows, is_poisson: bool) -> Check:
    panel, seen = fitted.panel, fitted.panel.observed
    free = max(int(seen.sum()) - len(panel.group_names) - len(panel.control_terms), 1)
    ratio = float((pearson_residuals(fitted) ** 2).sum() / free)
    fact = f"Counts vary {ratio:.2f} times as much as Poisson counts would."
    if not is_poisson:
        return judged("dispersion", ratio, f"{fact} The negative binomial allows for it.", [])
    is_clear = ratio - 1 > z_limit(1) * np.sqrt((2 + 1 / fitted.mean[seen]).sum()) / free
    if not is_clear or ratio < TOLERABLE_DISPERSION:
        return judged("dispersion", ratio, fact, [])
    advice = f"{fact} The intervals are too narrow. Use the `negative_binomial` likelihood."
    return Check(
        name="dispersion", verdict="review" if ratio < 4 else "fail", message=advice, value=ratio
    )


def feedback_check(fitted: FittedRows, is_allowed_for: bool) -> Check:
    """Whether exposure follows results, which a model with fixed levels reads as an effect."""
    if is_allowed_for:
        allowed = "Exposure may follow earlier results, as each group's level allows for those."
        return judged("future_exposure", None, allowed, [])
    panel, residuals = fitted.panel, _tamed_residuals(fitted)
    by_span = [_with_recent(panel, residuals, panel.exposure, periods) for periods in LOOKED_BACK]
    scores = np.abs(by_span).max(axis=0)
    limit = z_limit(len(LOOKED_BACK) * len(scores))
    names = [name for name, z in zip(panel.channels, scores, strict=True) if z > limit]
    concerns = about(
        names,
        "The exposure of {} follows earlier results, and this model cannot tell that from an "
        "effect. Do not rely on its ROI. To allow for it, fit again with a time column (1, 2, 3 "
        "will do), the `bayes` family and its default `autocorrelation`.",
    )
    fine = "Exposure does not follow earlier results."
    return judged("future_exposure", scores.max(), fine, concerns, names)


def drift_check(fitted: FittedRows) -> Check:
    """For a model in which each group keeps one level."""
    residuals = _tamed_residuals(fitted)
    [z] = _with_recent(fitted.panel, residuals, residuals[:, None], LOOKED_BACK[-1])
    concern = (
        "Groups' rates drift, and this family keeps each at one level. It cannot tell how a group "
        "stands now, so its forecasts and intervals are too sure. The `bayes` family follows them."
    )
    return judged("drift", z, "Groups' rates are steady.", [concern] if z > z_limit(1) else [])


def _tamed_residuals(fitted: FittedRows) -> Floats:
    """[row] One wild count must not decide."""
    return np.tanh(pearson_residuals(fitted) / 3)


def _with_recent(panel: Panel, residuals: Floats, columns: Floats, periods: int) -> Floats:
    """[column] The z of its covariance, within groups, with the residuals of the periods before."""
    group, rows = panel.group, np.arange(len(columns))
    first, means = panel.first_row, panel.group_means(columns)
    running = np.r_[0, np.cumsum(residuals - panel.group_means(residuals)[group])]
    recent = running[rows] - running[np.maximum(rows - periods, first[group])]
    stretches = np.flatnonzero((rows - first[group]) % STRETCH == 0)
    sums = np.add.reduceat((columns - means[group]) * recent[:, None], stretches)
    return sums.sum(axis=0) / (np.linalg.norm(sums, axis=0) + 1e-300)  # type: ignore[no-any-return]
