"""A normal approximation of the posterior, which tells the sampler where to start and how things
are scaled. It leaves the posterior as it is."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.chains import Point
from mixwell_workers.bayes.joint.priors import Priors
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.bayes.shapes import StanData, shape_parameters
from mixwell_workers.features.levels import log_gamma_moments
from mixwell_workers.regression.counts import CountBaseline
from mixwell_workers.regression.jumps import Jumps
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.mixed import Autoregressive, MixedModel

GUESSES = 100


@dataclass(frozen=True)
class Steering:
    problem: Problem
    baseline: CountBaseline
    landmarks: Landmarks
    priors: Priors

    @cached_property
    def plausible(self) -> Floats:
        """Shapes [parameter, channel, draw] from every mode, so that R-hat can see several."""
        landmarks, random = self.landmarks, np.random.default_rng(0)
        normals = landmarks.mode + landmarks.spread @ random.normal(
            size=(len(landmarks.mode), GUESSES)
        )
        sizes, shapes = landmarks.media.sizes(normals), landmarks.media.shapes(normals)
        Jumps(landmarks, np.ones(GUESSES), np.zeros(GUESSES)).move(sizes, shapes, random)
        return shapes

    @cached_property
    def row_weight(self) -> Floats:
        """[row] Adds up to 1 in each group."""
        return self.precision / self.level_precision[self.problem.design.panel.group]

    def centred(self, columns: Floats) -> Floats:
        """[row, column] Less its weighted mean in each group."""
        panel = self.problem.design.panel
        return columns - panel.group_sums(self.row_weight[:, None] * columns)[panel.group]

    @cached_property
    def data(self) -> StanData:
        design, (terms, to_size) = self.problem.design, self._terms
        first, (estimate, covariance) = 1 + design.columns.shape[1], self._linear
        prior_sd = np.array([prior.size[1] for prior in self.problem.priors]) / to_size
        informed = np.clip(1 - np.diag(covariance)[first:] / prior_sd**2, 0, 1)
        to_strength = (terms.var(axis=0) + 1e-8) ** (informed / 2) * to_size ** (1 - informed)

        # Each group's own estimate of each coefficient.
        within = self.centred(terms)
        precision = design.panel.group_sums(self.precision[:, None] * within**2)
        pull = design.panel.group_sums((self.precision * self.residual)[:, None] * within)
        by_group = estimate[first:] + pull / (precision + 1e-9)

        factor = np.r_[np.ones(first), to_strength]
        estimate, covariance = estimate * factor, covariance * np.outer(factor, factor)
        positive = np.r_[np.zeros(first), [prior.positive for prior in self.problem.priors]] > 0
        estimate[positive] = np.maximum(estimate, -np.sqrt(np.diag(covariance)))[positive]
        order = np.r_[0, 1 + design.column_order, first + np.arange(len(to_strength))]
        random_slopes = design.model.random_slopes
        return {
            "row_weight": self.row_weight,
            "level_estimate": design.panel.group_sums(self.row_weight * self.response),
            "level_precision": self.level_precision,
            "level_variance": 1 / self.level_precision.mean(),
            "group_sd_estimate": self._group_sd,
            "linear_estimate": estimate[order],
            "linear_root": np.linalg.cholesky(covariance[np.ix_(order, order)]),
            "informed": informed,
            "strength_estimate": (by_group * to_strength).T if random_slopes else [],
            "strength_precision": (precision / to_strength**2).T if random_slopes else [],
        }

    def start(self, data: StanData, random: np.random.Generator) -> Point:
        shapes = shape_parameters(data, self.plausible[..., [random.integers(GUESSES)]])
        point: Point = {"whitened": random.standard_normal(len(data["linear_estimate"]))}
        point |= {name: values[:, 0] for name, values in shapes.items()}
        for name, (guesses, variance) in self._scales.items():
            point[name] = guesses * np.exp(random.normal(0, np.sqrt(variance) / 2, len(guesses)))
        point["level_deviate"] = random.standard_normal(data["G"])
        point["strength_deviate"] = random.standard_normal(np.shape(data["strength_estimate"]))
        return {name: value for name, value in point.items() if np.size(value)}

    def metric(self, data: StanData) -> tuple[Floats, int]:
        """The unconstrained parameters' variances, and how many of them all groups share.

        The groups' own come last in the program. Each is close to a standard normal.
        """
        shapes = np.vstack(list(shape_parameters(data, self.plausible).values()))
        spread = np.ptp(np.quantile(shapes, [0.16, 0.84], axis=1), axis=0) / 2
        scales = (np.full(len(guesses), variance) for guesses, variance in self._scales.values())
        shared = np.concatenate([np.ones(len(data["linear_estimate"])), spread**2 + 1e-12, *scales])
        return np.r_[shared, np.ones((1 + len(data["strength_estimate"])) * data["G"])], len(shared)

    @cached_property
    def _linear(self) -> tuple[Floats, Floats]:
        """The mean and covariance of [mean level, slope or coefficient], at the best shapes."""
        design, priors, (terms, to_size) = self.problem.design, self.priors, self._terms
        columns, groups = np.hstack([design.columns, terms]), len(design.panel.first_row)
        centres = self.row_weight @ columns / groups
        sizes = np.reshape([prior.size for prior in self.problem.priors], (-1, 2)).T / to_size
        mean = np.r_[priors.intercept[0], priors.slope_mean, sizes[0]]
        mean[0] += 0 if priors.on_mean_level else centres @ mean[1:]
        sd = np.r_[priors.intercept[1], 1 / np.abs(np.diag(priors.slope_root)), sizes[1]]
        ones = np.ones((len(columns), 1))
        columns = np.hstack([ones, columns - centres])
        errors = Autoregressive(self.precision**-0.5, self.baseline.follows, 0)
        own_sd = np.full((groups, 1), self._group_sd)
        model = MixedModel(self.baseline.batches, errors, columns, sd, ones, own_sd)
        change = model.solve((self.response - columns @ mean)[:, None]).shared[:, 0]
        return mean + change, model.covariance

    @cached_property
    def _terms(self) -> tuple[Floats, Floats]:
        """[row, channel] For a coefficient of 1, and the factors from that to the sizes."""
        shapes = self.landmarks.media.shapes(self.landmarks.mode)
        to_size = self.landmarks.media.at(np.ones(shapes.shape[1:]), shapes)[1][:, 0]
        return self.problem.pilot.terms(self.landmarks.mode) * to_size, to_size

    @cached_property
    def residual(self) -> Floats:
        return self.problem.design.observed / self.baseline.means - 1

    @cached_property
    def response(self) -> Floats:
        """[row] The counts, linearised on the link scale."""
        return np.log(self.baseline.means / self.problem.design.multiplier) + self.residual

    @cached_property
    def precision(self) -> Floats:
        """[row] Of that response."""
        means, dispersion = self.baseline.means, self.baseline.process.fitted.dispersion
        return (
            means
            / (1 + dispersion * means)
            * (1e-12 if self.problem.design.model.prior_only else 1)
        )

    @cached_property
    def level_precision(self) -> Floats:
        return self.problem.design.panel.group_sums(self.precision)

    @cached_property
    def _group_sd(self) -> float:
        if not self.problem.design.pools_groups:
            return self.priors.intercept[1]
        return min(float(log_gamma_moments(self.baseline.process.fitted.lasting)[1, 0]), 3.0)

    @cached_property
    def _scales(self) -> dict[str, tuple[Floats, float]]:
        """The scale parameters that this model has: guesses, and the variance of their logs."""
        design, data, strength_sd = self.problem.design, self.data, []
        for estimate, precision in zip(
            data["strength_estimate"], data["strength_precision"], strict=True
        ):
            weight = precision + 1e-9
            excess = np.cov(estimate, aweights=weight, ddof=0) - 1 / weight.mean()
            strength_sd.append(min(np.sqrt(max(excess, 0.1 / weight.mean())), 0.1))
        reliability = self.level_precision / (self.level_precision + self._group_sd**-2)
        dispersion = self.baseline.process.fitted.dispersion
        overdispersed = np.sum((self.precision * dispersion) ** 2)
        is_poisson = design.model.likelihood == "poisson"
        return {
            "group_sd": (
                np.full(int(design.pools_groups), self._group_sd),
                1 / (2 * np.sum(reliability**2) + 1),
            ),
            "strength_sd": (np.array(strength_sd), 4 / (len(reliability) + 4)),
            "dispersion": (1 / dispersion[: 1 - is_poisson], 1 / (overdispersed / 2 + 1)),
        }
