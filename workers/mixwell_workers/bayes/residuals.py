"""Health checks on what a Bayesian fit leaves unexplained."""

import numpy as np

from mixwell.panel.panel import Floats
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import about, judged, z_limit
from mixwell_workers.analysis.counts import dispersion_check, feedback_check, pearson_residuals
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.bayes.design import Design
from mixwell_workers.features.lags import follows_previous

LEADS = (1, 2)
TOLERABLE_AUTOCORRELATION = 0.2


def count_checks(design: Design, fitted: FittedRows) -> list[Check]:
    model, residuals = design.model, pearson_residuals(fitted)[fitted.panel.observed]
    return [
        autocorrelation_check(design, residuals),
        dispersion_check(fitted, model.likelihood == "poisson"),
        *([feedback_check(fitted, model.follows_levels)] if design.panel.channels else []),
    ]


def autocorrelation_check(design: Design, residual: Floats) -> Check:
    """The residuals [row] are what the moving levels, or autocorrelated errors, leave."""
    pairs = follows_previous(design.panel)[1:] @ (residual[1:] * residual[:-1])
    correlation = float(pairs / (residual @ residual + 1e-300))
    fact = f"Unexplained residuals have a correlation of {correlation:z.2f} with the period before."
    limit = max(TOLERABLE_AUTOCORRELATION, z_limit(1) / np.sqrt(len(residual)))
    advice = (
        f"{fact} The intervals may be too narrow. Add the missing control, `trend` or `seasons`, "
        "and turn `autocorrelation` on."
    )
    return judged("autocorrelation", correlation, fact, [advice] if correlation > limit else [])


def future_exposure_check(design: Design, scores: list[float]) -> Check:
    """Exposure that is yet to come cannot have caused anything. `scores` are its largest z."""
    names = design.panel.channels
    limit = z_limit(len(LEADS) * len(names))
    leading = [name for name, z in zip(names, scores, strict=True) if z > limit]
    concerns = about(
        leading,
        "The future exposure of {} seems to explain the target. It probably follows results or "
        "shares a cause with them, so its effect may be misjudged. Add that cause as a control.",
    )
    fine = "Future exposure does not explain the target."
    return judged("future_exposure", max(scores), fine, concerns, leading)
