"""How large the noise and each part of the baseline are, learned from the evidence for them.

These are MacKay's fixed-point updates. A Student-t is a normal whose variance is learned for each
value, so the same update finds spikes, and lasting shifts of the level.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.stats import t as student_t

from mixwell.panel.panel import Floats
from mixwell_workers.regression.baseline import Baseline, Terms, usual_change, within_sd
from mixwell_workers.regression.mixed import Autoregressive, Coefficients, MixedModel

# A first guess at a size counts as this many coefficients.
GUESS_WEIGHT = 0.5
TERM_DEGREES = 2.0
DEGREES = np.geomspace(2.5, 100, 16)
# A group's noise is pulled towards the common one as if by this many rows.
NOISE_PRIOR_ROWS = 10
MOST_AUTOCORRELATION = 0.9
PROBES = 32


@dataclass(frozen=True)
class Noise:
    """What the errors may do."""

    autocorrelated: bool
    heavy_tails: bool
    by_group: bool
    """Whether some groups may be noisier than others."""


@dataclass(frozen=True)
class Sizes:
    """Factors on the variances of terms. Each is [column]."""

    common: Floats
    alone: Floats
    """On top of the factor that its kind has in common."""

    @classmethod
    def guessed(cls, terms: Terms) -> Self:
        return cls(np.ones(len(terms.sd)), np.ones(len(terms.sd)))

    def sd(self, terms: Terms) -> Floats:
        return terms.sd * np.sqrt(self.common * self.alone)

    def updated(self, terms: Terms, squares: Floats, determined: Floats) -> Self:
        """`squares` of the coefficients in their guessed sds. Both are sums over groups."""
        kind = np.unique(terms.kind, return_inverse=True)[1]
        common = (np.bincount(kind, squares / self.alone) + GUESS_WEIGHT) / (
            np.bincount(kind, determined) + GUESS_WEIGHT
        )
        common = np.where(terms.learned, common[kind], 1)
        alone = (TERM_DEGREES + squares / common) / (TERM_DEGREES + determined)
        return type(self)(common, np.where(terms.heavy_tails, alone, 1))


@dataclass(frozen=True)
class Variances:
    shared: Sizes
    own: Sizes
    noise: float
    """The scale of what is new in each period's error."""
    autocorrelation: float
    relative_noise: Floats
    """[group] Its own movement is in proportion."""
    outlying: Floats
    """[row] The factor on its variance."""
    degrees: Floats
    """The probability of each of `DEGREES`."""

    @classmethod
    def guessed(cls, baseline: Baseline) -> Self:
        seen = baseline.seen
        change = usual_change(seen, baseline.target * np.sqrt(baseline.precision))
        return cls(
            Sizes.guessed(baseline.shared),
            Sizes.guessed(baseline.own),
            noise=1.0 if baseline.errors else change / 2,
            autocorrelation=0.0,
            relative_noise=np.ones(len(seen.group_names)),
            outlying=np.ones(len(seen)),
            degrees=np.full(len(DEGREES), 1 / len(DEGREES)),
        )

    def own_sd(self, baseline: Baseline) -> Floats:
        """[group, column]"""
        return self.own.sd(baseline.own) * self._own_factor(baseline)

    def errors(self, baseline: Baseline) -> Autoregressive:
        scale = self.noise * self.relative_noise[baseline.seen.group]
        sd = scale * np.sqrt(self.outlying / baseline.precision)
        return Autoregressive(sd, baseline.follows, self.autocorrelation)

    def model(self, baseline: Baseline, further: Floats | None = None) -> MixedModel:
        """`further` [row, column] are shared columns with standard normal priors."""
        columns, sd = baseline.shared.columns, self.shared.sd(baseline.shared)
        if further is not None:
            columns, sd = np.hstack([columns, further]), np.r_[sd, np.ones(further.shape[1])]
        own = baseline.own.columns, self.own_sd(baseline)
        errors = baseline.errors or self.errors(baseline)
        return MixedModel(baseline.batches, errors, columns, sd, *own)

    def updated(
        self, baseline: Baseline, noise: Noise, model: MixedModel, fit: Coefficients, left: Floats
    ) -> Self:
        """One step, from a fit and its residuals [row]."""
        group, count = baseline.seen.group, len(baseline.shared.sd)
        shared_part, own_part = model.determined
        shared_squares = (fit.shared[:count, 0] / baseline.shared.sd) ** 2
        own_squares = (fit.own[..., 0] / baseline.own.sd / self._own_factor(baseline)) ** 2
        shared = self.shared.updated(baseline.shared, shared_squares, shared_part[:count])
        own = self.own.updated(baseline.own, own_squares.sum(axis=0), own_part.sum(axis=0))
        if baseline.errors:
            return replace(self, shared=shared, own=own)

        # How far each row's fitted value is uncertain, from a few draws that never change.
        doubt = model.fitted(model.deviations(np.random.default_rng(0), PROBES))
        errors = self.errors(baseline)
        white = errors.whitened(np.c_[left, doubt])
        leverage = np.mean(white[:, 1:] ** 2, axis=1)
        leverage *= (shared_part.sum() + own_part.sum()) / leverage.sum()
        free, squares = np.clip(1 - leverage, 0.02, 1), white[:, 0] ** 2
        factor = (squares.sum() + 1) / (free.sum() + 1)
        least = 1e-4 * within_sd(baseline.seen, baseline.target)

        relative, outlying, degrees = self.relative_noise, self.outlying, self.degrees
        if noise.by_group:
            sums = np.bincount(group, squares / factor) * relative**2 + NOISE_PRIOR_ROWS
            relative = np.sqrt(sums / (np.bincount(group, free) + NOISE_PRIOR_ROWS))
            relative /= np.exp(np.log(relative).mean())
        if noise.heavy_tails:
            plain = squares * outlying / factor * (self.relative_noise / relative)[group] ** 2
            degrees = _degrees(np.sqrt(plain / free))
            usual = np.exp(degrees @ np.log(DEGREES))
            outlying = (usual + plain) / (usual + free)
        return type(self)(
            shared,
            own,
            max(self.noise * np.sqrt(factor), least),
            _autocorrelation(errors, left, doubt, factor) if noise.autocorrelated else 0.0,
            relative,
            outlying,
            degrees,
        )

    def _own_factor(self, baseline: Baseline) -> Floats:
        moves = ~np.isin(baseline.own.kind, ["intercept"]) & ~np.char.startswith(
            baseline.own.kind, "effect"
        )
        return self.relative_noise[:, None] ** moves


def _degrees(residuals: Floats) -> Floats:
    """The posterior over `DEGREES` of these sizes [row], each at the scale that suits it."""
    residuals = residuals[:: 1 + len(residuals) // 2000]
    degrees, scale = DEGREES[:, None], np.full((len(DEGREES), 1), 1.0)
    for _ in range(6):
        weights = (degrees + 1) / (degrees + (residuals / scale) ** 2)
        scale = np.sqrt(np.average(residuals**2 + 0 * scale, 1, weights, keepdims=True) + 1e-12)
    log = (student_t.logpdf(residuals / scale, degrees) - np.log(scale)).sum(axis=1)
    odds = np.exp(log - log.max())
    return odds / odds.sum()  # type: ignore[no-any-return]


def _autocorrelation(errors: Autoregressive, left: Floats, doubt: Floats, factor: float) -> float:
    """A step of expectation-maximisation, lengthened because most of a step is undone."""
    paths = np.c_[left / np.sqrt(factor), doubt / np.sqrt(doubt.shape[1])]
    later = np.flatnonzero(errors.follows)
    now, before = (paths[rows] / errors.sd[later, None] for rows in (later, later - 1))
    # The prior, a Beta(2, 2) on -1 to 1, is worth two periods of no correlation.
    step = (now * before).sum() / ((before**2).sum() + 2) - errors.autocorrelation
    return float(np.clip(errors.autocorrelation + 1.5 * step, -0.5, MOST_AUTOCORRELATION))
