"""Health checks on what a fit of counts leaves unexplained."""

import numpy as np

from mixwell.panel.panel import Floats
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import judged, z_limit
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.bayes.counts.rough import RoughFit
from mixwell_workers.bayes.residuals import LEADS, autocorrelation_check, future_exposure_check

TOLERABLE_DISPERSION = 1.2


def residual_checks(rough: RoughFit, fitted: FittedRows) -> list[Check]:
    design = rough.design
    mean = fitted.mean[fitted.panel.observed]
    on_link = (design.panel.target - mean) / mean
    residual = rough.working.split(on_link[:, None])[0]
    checks = [autocorrelation_check(design, residual, rough.tempering), _dispersion(rough, mean)]
    if rough.spaces:
        checks.append(_future_exposure(rough, residual[:, 0]))
    return checks


def _dispersion(rough: RoughFit, mean: Floats) -> Check:
    design = rough.design
    free = max(len(mean) - len(rough.estimate) - rough.working.reliability.sum(), 1)
    squares = (design.panel.target - mean) ** 2 / mean
    ratio = float(squares.sum() / free)
    fact = f"Counts vary {ratio:.2f} times as much as Poisson counts would."
    if design.structure.likelihood != "poisson":
        return judged("dispersion", ratio, f"{fact} The negative binomial allows for it.", [])
    is_clear = ratio - 1 > z_limit(1) * np.sqrt((2 + 1 / mean).sum()) / free
    if not is_clear or ratio < TOLERABLE_DISPERSION:
        return judged("dispersion", ratio, fact, [])
    advice = f"{fact} The intervals are too narrow. Use the `negative_binomial` likelihood."
    return Check(
        name="dispersion", verdict="review" if ratio < 4 else "fail", message=advice, value=ratio
    )


def _future_exposure(rough: RoughFit, residual: Floats) -> Check:
    """A score test."""
    known = rough.working.split(rough.columns[:, 1:] - rough.centres[1:])[0]
    known /= np.linalg.norm(known, axis=0) + 1e-6
    scores = []
    for channel in range(len(rough.spaces)):
        own = rough.working.split(rough.design.around_now(channel, LEADS))[0]
        present, future = np.c_[known, own[:, : -len(LEADS)]], own[:, -len(LEADS) :]
        surprise = future - present @ np.linalg.lstsq(present.T @ present, present.T @ future)[0]
        products = surprise * residual[:, None]
        z = products.sum(axis=0) / (np.linalg.norm(products, axis=0) + 1e-6)
        scores.append(float(np.abs(z).max() * np.sqrt(rough.tempering)))
    return future_exposure_check(rough.design, scores)
