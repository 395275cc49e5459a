"""Health checks on what a Bayesian fit leaves unexplained."""

import numpy as np

from mixwell.panel.panel import Floats
from mixwell.schemas.results import Check
from mixwell_workers.analysis.checks import about, judged, z_limit
from mixwell_workers.bayes.design import Design

LEADS = (1, 2)
TOLERABLE_AUTOCORRELATION = 0.2


def lag_correlations(design: Design, values: Floats, lags: int) -> Floats:
    """[lag, column] The autocorrelation within groups of centred [row, column], from lag 1."""
    group, period = design.panel.group, design.panel.period
    found = np.zeros((lags, values.shape[1]))
    for lag in range(1, min(lags + 1, len(values))):
        paired = (group[lag:] == group[:-lag]) & (period[lag:] - period[:-lag] == lag)
        found[lag - 1] = paired @ (values[lag:] * values[:-lag])
    return found / np.maximum((values**2).sum(axis=0), 1e-300)  # type: ignore[no-any-return]


def autocorrelation_check(design: Design, residual: Floats, tempering: float = 1) -> Check:
    """For amounts, the residuals [row, 1] are what the autocorrelated errors leave."""
    found = float(lag_correlations(design, residual, 1)[0, 0])
    fact = f"Unexplained residuals have a correlation of {found:z.2f} with the period before."
    if tempering < 1:
        widened = f"{fact} Intervals are {tempering**-0.5:.2f} times wider for it."
        return judged("autocorrelation", found, widened, [])
    limit = max(TOLERABLE_AUTOCORRELATION, z_limit(1) / np.sqrt(len(residual)))
    advice = (
        f"{fact} The intervals may be too narrow. Add the missing control, `trend` or `seasons`, "
        "and leave `autocorrelation` on."
    )
    return judged("autocorrelation", found, fact, [advice] if found > limit else [])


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
