"""Penalised least squares with an intercept per group and autocorrelated errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mixwell.data.panel import Floats, Ints, Mask

MOST_AUTOCORRELATION = 0.9
TUNING_ROUNDS = 8
OUTLIER_SDS = 2.0


@dataclass(frozen=True)
class Errors:
    """How the errors of rows relate. Rows are sorted by group and period."""

    group: Ints
    """[row] Every group has a row."""
    precision: Floats
    """[row] Relative."""
    follows: Mask
    """[row] Whether the row before it is the same group's previous period."""
    autocorrelation: float = 0.0

    def whitened(self, columns: Floats) -> Floats:
        """[row, column] Transformed so that the errors are independent and equally large."""
        own, previous = self._filter
        white = own * columns
        white[1:] -= previous[1:] * columns[:-1]
        return white

    def intercepts(self, white: Floats) -> Floats:
        """[group, column]"""
        starts, ones, squares = self._intercept
        return np.add.reduceat(ones * white, starts) / squares

    def centred(self, white: Floats) -> Floats:
        """[row, column] What the groups' intercepts leave."""
        return white - self._intercept[1] * self.intercepts(white).T.take(self.group, axis=1).T

    @cached_property
    def _filter(self) -> tuple[Floats, Floats]:
        root, kept = np.sqrt(self.precision), self.autocorrelation
        own = root * np.where(self.follows, 1, np.sqrt(1 - kept**2))
        return own[:, None], (kept * self.follows * np.roll(root, 1))[:, None]

    @cached_property
    def _intercept(self) -> tuple[Ints, Floats, Floats]:
        starts = np.flatnonzero(np.diff(self.group, prepend=-1))
        ones = self.whitened(np.ones((len(self.group), 1)))
        return starts, ones, np.add.reduceat(ones**2, starts)


@dataclass(frozen=True)
class Equations:
    """The normal equations of whitened, centred columns, for any target."""

    fixed: Floats
    moving: Floats
    gram: Floats
    noise_variance: float

    def solve(self, white: Floats, centre: Floats, sd: Floats) -> Floats:
        """`white` [row] is the whitened target. `centre` and `sd` give each coefficient's prior."""
        return self._solved(self._pull(white) + self.noise_variance * centre / sd**2, sd)

    def explained(self, white: Floats, sd: Floats) -> float:
        """The product of a whitened pattern [row] with its own fitted values."""
        pull = self._pull(white)
        return float(pull @ self._solved(pull, sd))

    def _solved(self, pull: Floats, sd: Floats) -> Floats:
        return np.linalg.solve(self.gram + np.diag(self.noise_variance / sd**2), pull).astype(float)

    def _pull(self, white: Floats) -> Floats:
        return np.concatenate([white @ self.fixed, white @ self.moving])


@dataclass(frozen=True)
class Regression:
    """Of a target on fixed baseline columns, and on further columns that change between calls."""

    errors: Errors
    baseline: Floats
    """[row, term]"""
    prior_sd: Floats
    """[term, then channel] Of a normal prior around zero, which acts as a ridge penalty."""
    noise_variance: float
    """Of the whitened errors."""
    freedom: float = 0.0
    """The effective number of coefficients, intercepts included."""

    @classmethod
    def tuned(
        cls,
        errors: Errors,
        baseline: Floats,
        channels: Floats,
        target: Floats,
        pools: Ints,
        guess: Floats,
        robust: bool,
    ) -> "Regression":
        """Learns the noise, its autocorrelation and the penalties, by MacKay's evidence updates.

        The coefficients of one pool share a factor on their `guess` at the prior sd. The guess
        counts as one coefficient more, so that a small pool stays near it. A `robust` fit
        gives outliers less weight.
        """
        columns = np.asfortranarray(np.hstack([baseline, channels, target[:, None]]))
        rows, groups = len(target), errors.group[-1] + 1
        plain = errors.centred(errors.whitened(columns[:, -1:]))
        least = 1e-10 * float(np.mean(target**2)) + 1e-100
        prior_sd, variance = guess, max(float(np.mean(plain**2)) / 4, least)
        usual = errors.precision
        for _ in range(TUNING_ROUNDS):
            white = errors.centred(errors.whitened(columns))
            gram, penalty = white.T @ white, variance / prior_sd**2
            inverse = np.linalg.inv(gram[:-1, :-1] + np.diag(penalty))
            slopes = inverse @ gram[:-1, -1]
            determined = np.clip(1 - penalty * np.diag(inverse), 0, 1)
            freedom = min(float(determined.sum() + groups), rows - 1)
            squares = np.bincount(pools, (slopes / guess) ** 2)
            prior_sd = guess * np.sqrt((squares + 1) / (np.bincount(pools, determined) + 1))[pools]
            to_residuals = np.append(-slopes, 1)
            variance = max(float(np.sum((white @ to_residuals) ** 2) / (rows - freedom)), least)
            residuals = columns @ to_residuals
            residuals -= errors.intercepts(errors.whitened(residuals[:, None]))[errors.group, 0]
            precision = usual * _huber_weights(residuals) if robust else usual
            kept = _autocorrelation(residuals * np.sqrt(precision), errors.follows)
            errors = replace(errors, precision=precision, autocorrelation=kept)
        return cls(errors, baseline, prior_sd, variance, freedom)

    def with_columns(self, columns: Floats) -> "Equations":
        """For the coefficients of the baseline, then of `columns` [row, column]."""
        fixed, fixed_gram = self._fixed
        moving = self.errors.centred(self.errors.whitened(columns))
        terms = fixed.shape[1]
        gram = np.empty((terms + moving.shape[1],) * 2)
        gram[:terms, :terms] = fixed_gram
        gram[:terms, terms:] = fixed.T @ moving
        gram[terms:, :terms] = gram[:terms, terms:].T
        gram[terms:, terms:] = moving.T @ moving
        return Equations(fixed, moving, gram, self.noise_variance)

    @cached_property
    def _fixed(self) -> tuple[Floats, Floats]:
        white = self.errors.centred(self.errors.whitened(self.baseline))
        return white, white.T @ white


def _huber_weights(residuals: Floats) -> Floats:
    """[row] Beyond the limit, a residual pulls no harder than one at it."""
    size = np.abs(residuals)
    # The median alone would call half of the rows outliers where the target is often zero.
    sd = max(1.4826 * np.median(size), 0.3 * np.sqrt(np.mean(size**2)), 1e-100)
    return 1 / np.maximum(size / (OUTLIER_SDS * sd), 1)


def _autocorrelation(residuals: Floats, follows: Mask) -> float:
    later, earlier = residuals[follows], np.roll(residuals, 1)[follows]
    size = float(np.sqrt((later @ later) * (earlier @ earlier)))
    return float(np.clip(later @ earlier / size, 0, MOST_AUTOCORRELATION)) if size else 0.0
