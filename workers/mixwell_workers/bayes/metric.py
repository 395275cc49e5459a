"""The sampler's metric, from a short pilot run."""

import numpy as np
from scipy.linalg import block_diag

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.chains import Chains

# Stan factorises a dense metric at every draw, which costs more than it saves beyond this size.
LARGEST_DENSE_METRIC = 350


def fitted_metric(pilot: Chains, shared: int) -> Floats:
    """The covariance that best reconciles the pilot's draws with its gradients.

    For a normal posterior, the geometric mean of the draws' covariance and the inverse of the
    gradients' is exact from very few draws. It is dense for the first `shared` parameters.
    """
    skipped = pilot.positions.shape[1] // 10
    positions, gradients = (
        values[:, skipped:].reshape(-1, values.shape[-1])
        for values in (pilot.positions, pilot.gradients)
    )
    scale = np.sqrt((positions.std(axis=0) + 1e-9) / (gradients.std(axis=0) + 1e-9))
    if len(scale) > LARGEST_DENSE_METRIC:
        return scale**2
    units = scale[:shared]
    spread, curvature = (
        np.atleast_2d(np.cov(values, rowvar=False)) + shared / len(positions) / 10 * np.eye(shared)
        for values in (positions[:, :shared] / units, gradients[:, :shared] * units)
    )
    outside, inside = _power(curvature, -0.5), _power(curvature, 0.5)
    dense = outside @ _power(inside @ spread @ inside, 0.5) @ outside * np.outer(units, units)
    return block_diag((dense + dense.T) / 2, np.diag(scale[shared:] ** 2))  # type: ignore[no-any-return]


def _power(symmetric: Floats, exponent: float) -> Floats:
    values, vectors = np.linalg.eigh(symmetric)
    return (vectors * values**exponent) @ vectors.T  # type: ignore[no-any-return]
