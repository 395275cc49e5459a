"""Health checks on what a Bayesian fit leaves unexplained."""

import numpy as np

from mixwell.data.panel import Floats
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import about, judged, z_limit
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.bayes.rough import RoughFit
from mixwell_workers.bayes.working import lag_correlations

LEADS = (1, 2)
TOLERABLE_DISPERSION = 1.2
TOLERABLE_AUTOCORRELATION = 0.2


def residual_checks(rough: RoughFit, fitted: FittedRows) -> list[Check]:
    design = rough.design
    mean = fitted.mean[fitted.panel.observed]
    on_link = (design.panel.target - mean) / (mean if rough.model.is_count else design.multiplier)
    residual = rough.working.split(on_link[:, None])[0]
    checks = [_autocorrelation(rough, residual)]
    if rough.model.is_count:
        checks.append(_dispersion(rough, mean))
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


def _autocorrelation(rough: RoughFit, residual: Floats) -> Check:
    """For a continuous target, the residuals here are what its AR(1) term leaves."""
    found = float(lag_correlations(rough.design, residual, 1)[0, 0])
    fact = f"Unexplained residuals have a correlation of {found:z.2f} with the period before."
    if rough.tempering < 1:
        widened = f"{fact} Intervals are {rough.tempering**-0.5:.2f} times wider for it."
        return judged("autocorrelation", found, widened, [])
    limit = max(TOLERABLE_AUTOCORRELATION, z_limit(1) / np.sqrt(len(residual)))
    advice = (
        f"{fact} The intervals may be too narrow. Add the missing control, `trend` or `seasons`, "
        "and leave `autocorrelation` on."
    )
    return judged("autocorrelation", found, fact, [advice] if found > limit else [])


def _future_exposure(rough: RoughFit, residual: Floats) -> Check:
    """A score test: exposure that is yet to come cannot have caused anything."""
    design, timeline, names = rough.design, rough.design.timeline, rough.design.panel.channels
    last_slot = timeline.slot[np.r_[design.first_row[1:], len(residual)] - 1][design.panel.group]
    known = rough.working.split(rough.columns[:, 1:] - rough.centres[1:])[0]
    known /= np.linalg.norm(known, axis=0) + 1e-6
    scores = {}
    for channel, name in enumerate(names):
        ahead = np.minimum(timeline.slot[:, None] + LEADS, last_slot[:, None])
        own = np.c_[timeline.lagged(channel)[:, :3], timeline.values[ahead, channel]]
        own = rough.working.split(own)[0]
        present, future = np.c_[known, own[:, : -len(LEADS)]], own[:, -len(LEADS) :]
        surprise = future - present @ np.linalg.lstsq(present.T @ present, present.T @ future)[0]
        products = surprise * residual[:, None]
        z = products.sum(axis=0) / (np.linalg.norm(products, axis=0) + 1e-6)
        scores[name] = float(np.abs(z).max() * np.sqrt(rough.tempering))
    leading = [name for name, z in scores.items() if z > z_limit(len(LEADS) * len(names))]
    concerns = about(
        leading,
        "The future exposure of {} seems to explain the target. It probably follows results or "
        "shares a cause with them, so its effect may be misjudged. Add that cause as a control.",
    )
    fine = "Future exposure does not explain the target."
    return judged("future_exposure", max(scores.values()), fine, concerns, leading)
