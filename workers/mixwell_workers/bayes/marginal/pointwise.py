"""The density of each amount given all the others, with the baseline integrated out.

For a normal with precision Q and residuals r, row i misses what the rest predict by
(Q r)[i] / Q[i, i], with a variance of 1 / Q[i, i].
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtr
from scipy.stats import chi2

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.mixed import Autoregressive
from mixwell_workers.regression.variances import DEGREES

# A Student-t is a mix of normals, whose variances are taken at these normal scores.
SCORES = np.linspace(-3.5, 8, 28)


@dataclass(frozen=True)
class LeftOut:
    landmarks: Landmarks
    effects: Floats
    """[landmark, draw]"""
    log_noise: Floats
    """[draw]"""

    def log_density(self, draws: Ints) -> Floats:
        """[row, draw] Of the target on the regression's scale."""
        pilot, (weights, variances) = self.landmarks.pilot, self._mixture
        residuals = pilot.baseline.target[:, None] - self.landmarks.curves @ self.effects[:, draws]
        left = pilot.model.unexplained(residuals)[: pilot.rows]
        missed = _transposed(self._errors, left) / self._precision[:, None]
        squares, widest = (missed / np.exp(self.log_noise[draws])) ** 2 / 2, variances[-1]
        density = sum(
            weight / np.sqrt(2 * np.pi * variance) * np.exp(squares * (1 / widest - 1 / variance))
            for weight, variance in zip(weights, variances, strict=True)
        )
        return np.log(density) - squares / widest - self.log_noise[draws]  # type: ignore[no-any-return]

    @cached_property
    def _errors(self) -> Autoregressive:
        return self.landmarks.pilot.variances.errors(self.landmarks.pilot.baseline)

    @cached_property
    def _precision(self) -> Floats:
        """[row] The diagonal of Q."""
        taken = _transposed(self._errors, self.landmarks.pilot.model.absorbing())
        return _diagonal(self._errors) - (taken**2).sum(axis=1)

    @cached_property
    def _mixture(self) -> tuple[Floats, Floats]:
        """Weights [part] and variances [part, row, 1]. Under Student-t noise a row's weight was
        learned from its own target, which would flatter it, so that is integrated out again."""
        pilot = self.landmarks.pilot
        if not pilot.noise.heavy_tails:
            return np.ones(1), 1 / self._precision[None, :, None]
        of_baseline = 1 / self._precision - 1 / _diagonal(self._errors)
        unweighted = replace(pilot.variances, outlying=np.ones(pilot.rows)).errors(pilot.baseline)
        degrees = np.exp(pilot.variances.degrees @ np.log(DEGREES))
        factors, weights = degrees / chi2.ppf(ndtr(-SCORES), degrees), np.exp(-(SCORES**2) / 2)
        variances = of_baseline + factors[:, None] / _diagonal(unweighted)
        return weights / weights.sum(), variances[..., None]


def _bands(errors: Autoregressive) -> tuple[Floats, Floats]:
    """[row] The weights of each row in its own whitened error, and in the next row's."""
    kept = errors.autocorrelation
    own = np.where(errors.follows, 1, np.sqrt(1 - kept**2)) / errors.sd
    return own, np.roll(-kept * errors.follows / errors.sd, -1)


def _transposed(errors: Autoregressive, white: Floats) -> Floats:
    """[row, column] The transpose of `errors.whitened`, applied to these columns."""
    own, following = _bands(errors)
    return own[:, None] * white + following[:, None] * np.roll(white, -1, axis=0)  # type: ignore[no-any-return]


def _diagonal(errors: Autoregressive) -> Floats:
    """[row] Of the errors' precision."""
    return np.square(_bands(errors)).sum(axis=0)  # type: ignore[no-any-return]
