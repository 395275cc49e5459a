"""Carryover kernels: how a period's exposure is spread over the lags that follow it.

Each has a retention, from 0 to 1, for how slowly it fades. One that can peak late has a delay too.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import sqrt

import numpy as np

from mixwell.ingest.periods import Frequency
from mixwell.panel.panel import Floats
from mixwell.schemas.priors import Belief

BETA_4_2 = Belief(mean=2 / 3, sd=sqrt(2 / 63))


@dataclass(frozen=True)
class Kernel:
    code: int
    """Its number in `carryover.stan`."""
    delay: Belief | None
    """The default prior of its peak, as a part of the last lag. None if it peaks at once."""
    formula: Callable[[Floats, Floats, Floats], Floats]
    """Of the retention [draw], the delay [draw] and the lags [lag, 1]. It is 1 at the peak."""
    retention_at: Callable[[Floats], Floats]
    """The retention at which the weight halves in so many periods after the peak."""
    prior: Callable[[Frequency], Belief]
    """The Bayesian family's default for the retention."""
    searched: Callable[[Frequency], tuple[float, float]]
    """The forest's."""

    @property
    def peaks_late(self) -> bool:
        return self.delay is not None

    def weights(self, retention: Floats, delay: Floats, max_lag: int) -> Floats:
        """[lag, draw] Not normalised."""
        return self.formula(retention, delay, np.arange(max_lag, dtype=float)[:, None])

    def normalised(self, retention: Floats, delay: Floats, max_lag: int) -> Floats:
        """[lag, draw] They add up to 1, so steady exposure has the same stock at any retention."""
        weights = self.weights(retention, delay, max_lag)
        return weights / weights.sum(axis=0)


def _geometric_prior(frequency: Frequency) -> Belief:
    by_period = {"day": (0.55, 0.24), "week": (0.3, 0.2), "period": (0.3, 0.2)}
    mean, sd = by_period.get(frequency, (0.2, 0.16))
    return Belief(mean=mean, sd=sd)


def _geometric_range(frequency: Frequency) -> tuple[float, float]:
    return 0.0, {"day": 0.9, "week": 0.8, "period": 0.8}.get(frequency, 0.6)


def _weibull(retention: Floats, delay: Floats, lags: Floats) -> Floats:
    """What a Weibull distribution puts in each period. Its mode lies about midway through the
    period of the delay. With no delay, it is the geometric kernel."""
    mode = np.sqrt(delay * (delay + 1) + 1e-10)
    shape = _weibull_shape(mode, np.log(0.5) / np.log(np.clip(retention, 1e-9, 1 - 1e-9)))

    def beyond(time: Floats) -> Floats:
        power = np.exp(np.minimum(shape * np.log((time + 1e-30) / mode), 50))
        return np.exp((1 / shape - 1) * power)  # type: ignore[no-any-return]

    return (beyond(lags) - beyond(lags + 1)) / (beyond(delay) - beyond(delay + 1))


def _weibull_shape(mode: Floats, half_life: Floats) -> Floats:
    """That of the density which halves so long after its mode, by Newton's steps."""
    span = np.log1p(half_life / mode)
    extra = np.exp(-span)
    for _ in range(3):
        whole = span + extra
        curved = np.expm1(whole) - whole
        missed = np.log(extra * curved / whole / np.log(2))
        extra = extra * np.exp(-missed / (1 + extra * (np.expm1(whole) / curved - 1 / whole)))
    return 1 + extra / span


KERNELS = {
    "geometric": Kernel(
        code=1,
        delay=None,
        formula=lambda retention, delay, lags: retention**lags,
        retention_at=lambda half_life: 0.5 ** (1 / half_life),
        prior=_geometric_prior,
        searched=_geometric_range,
    ),
    "delayed": Kernel(
        code=2,
        delay=Belief(mean=1 / 3, sd=sqrt(1 / 18)),
        # The floor keeps a peak between two lags from having no weight at all.
        formula=lambda retention, delay, lags: np.maximum(retention, 1e-9) ** (lags - delay) ** 2,
        retention_at=lambda half_life: 0.5 ** (1 / half_life**2),
        prior=lambda frequency: BETA_4_2,
        searched=lambda frequency: (0.05, 0.95),
    ),
    "weibull": Kernel(
        code=3,
        delay=Belief(mean=0.11, sd=0.15),
        formula=_weibull,
        retention_at=lambda half_life: 0.5 ** (1 / half_life),
        prior=lambda frequency: Belief(
            mean=0.16 + 0.8 * _geometric_prior(frequency).moments[0], sd=0.2
        ),
        searched=lambda frequency: (0.05, _geometric_range(frequency)[1]),
    ),
}
