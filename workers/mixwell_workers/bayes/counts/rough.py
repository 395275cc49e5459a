"""A quick approximate fit, which tells the sampler where to start and how things are scaled.

It also settles two things that the Stan program takes as given: how far the flexible baseline
terms may go, and how much autocorrelated counts are discounted.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.counts.priors import Priors
from mixwell_workers.bayes.counts.shapes import ShapeSpace
from mixwell_workers.bayes.counts.working import Working
from mixwell_workers.bayes.design import Design

ROUNDS = 10
# In these rounds each channel tries shapes: so many from its prior, and so many near the best.
SEARCHES = {1: (32, 0), 3: (12, 12), 5: (4, 16), 7: (0, 16)}
# A loss of log likelihood.
IMPLAUSIBLE = 4


@dataclass
class Candidates:
    shapes: Floats
    """[parameter, candidate]"""
    score: Floats
    """[candidate] Log posterior, with the linear coefficients integrated out."""

    @property
    def best(self) -> Floats:
        """[parameter, 1]"""
        return self.shapes[:, [int(self.score.argmax())]]


class RoughFit:
    """Penalised least squares on [mean level, baseline columns, channel terms], in turn with
    updates of the variances and searches over the channels' shapes."""

    def __init__(self, design: Design, priors: Priors, random: np.random.Generator) -> None:
        model = design.model
        self.design, self.priors, self.model = design, priors, model
        self.spaces = [
            ShapeSpace(design, index, prior, priors.share_weight)
            for index, prior in enumerate(priors.channels)
        ]
        rows, self.first_channel = len(design.panel), 1 + design.columns.shape[1]
        self.columns = np.hstack(
            [np.ones((rows, 1)), design.columns, np.empty((rows, len(self.spaces)))]
        )
        self.leverage = np.ones(len(self.spaces))
        self.size_sd = np.array([prior.size[1] for prior in priors.channels])
        self.candidates: dict[int, Candidates] = {}
        for space in self.spaces:
            shapes = space.from_prior(random, 64)
            self._adopt(space, Candidates(shapes, space.log_prior(shapes)))
        self.slope_root = priors.slope_root.copy()
        self.link = design.group_level
        self.group_sd = priors.group_sd[2] / 2 if design.pools_groups else priors.intercept[1]
        self.dispersion = 10.0
        self.tempering = 0.0 if model.prior_only else 1.0

        if not model.prior_only:
            for indices in priors.flexible:
                self.slope_root[indices, indices] /= 10
            for round_ in range(ROUNDS):
                self._solve()
                if round_ in SEARCHES:
                    for space in self.spaces:
                        self._search(space, random, *SEARCHES[round_])
                    self._solve()
                self._update()
        self._solve()
        scales = [self._fraction_scales(space, random) for space in self.spaces]
        self.fraction_scales = np.reshape(scales, (-1, 2))
        """[channel, retention or delay] See `fractions.stan`."""

    def _solve(self) -> None:
        design, priors = self.design, self.priors
        mean = design.multiplier * np.exp(self.link)
        response = self.link + (design.observed - mean) / mean
        is_poisson = design.structure.likelihood == "poisson"
        precision = mean if is_poisson else mean / (1 + mean / self.dispersion)
        precision = precision * max(self.tempering, 1e-12)
        working = Working(design, response, precision, self.group_sd)
        centres = working.centres(self.columns)
        centres[0] = 0

        root = np.zeros((len(centres), len(centres)))
        root[0] = 0 if priors.on_mean_level else -centres / priors.intercept[1]
        root[0, 0] = 1 / priors.intercept[1]
        first = self.first_channel
        root[1:first, 1:first] = self.slope_root
        root[first:, first:] = np.diag(self.leverage / self.size_sd)
        size_side = [prior.size[0] for prior in priors.channels] / self.size_sd
        level_mean = priors.intercept[0] / priors.intercept[1]
        prior_side = np.r_[level_mean, self.slope_root @ priors.slope_mean, size_side]

        self.working, self.centres = working, centres
        self._stacked = working.stack(self.columns - centres)
        self._response = working.stack(response[:, None])[:, 0]
        self._prior_precision, self._prior_pull = root.T @ root, root.T @ prior_side
        precision = self._stacked.T @ self._stacked + self._prior_precision
        self.covariance = _inverse(precision)
        self.estimate = self.covariance @ (self._stacked.T @ self._response + self._prior_pull)

    def scores(self, space: ShapeSpace, shapes: Floats) -> Floats:
        """[candidate] How well each shape does when every linear coefficient may adjust to it."""
        others = np.arange(len(self.estimate)) != self.first_channel + space.channel
        rest = self._stacked[:, others]
        covariance = _inverse(rest.T @ rest + self._prior_precision[np.ix_(others, others)])
        terms, leverage = space.terms(shapes)
        terms = self.working.stack(terms - self.working.centres(terms))
        overlap = rest.T @ terms
        explained = covariance @ overlap
        mean, sd = space.prior.size[0] / leverage, self.size_sd[space.channel] / leverage
        precision = np.einsum("rk,rk->k", terms, terms) - (overlap * explained).sum(axis=0)
        precision = np.maximum(precision, 0) + sd**-2
        rest_pull = rest.T @ self._response + self._prior_pull[others]
        z = (self._response @ terms - rest_pull @ explained + mean / sd**2) / np.sqrt(precision)
        evidence = (z**2 - np.log(precision * sd**2)) / 2 + space.prior.positive * log_ndtr(z)
        return evidence + space.log_prior(shapes)  # type: ignore[no-any-return]

    def _search(self, space: ShapeSpace, random: np.random.Generator, far: int, near: int) -> None:
        known = self.candidates[space.channel]
        steps = random.standard_normal((4, near)) * np.geomspace(0.05, 0.8, near)
        kept = known.shapes[:, np.argsort(-known.score)[:4]]
        shapes = np.hstack([kept, space.from_prior(random, far), known.best + steps])
        self._adopt(space, Candidates(shapes, self.scores(space, shapes)))
        column = self.first_channel + space.channel
        term = self.columns[:, [column]]
        self._stacked[:, [column]] = self.working.stack(term - self.working.centres(term))

    def _fraction_scales(self, space: ShapeSpace, random: np.random.Generator) -> Floats:
        """The best value, or half of the largest plausible one where the data say little."""
        best = self.candidates[space.channel].best
        shapes = np.hstack([best, space.from_prior(random, 40)])
        shapes[2:] = best[2:]
        evidence = self.scores(space, shapes) - space.log_prior(shapes)
        sizes = np.logaddexp(0, shapes[:2, evidence >= evidence[0] - IMPLAUSIBLE])
        return np.clip(np.maximum(sizes[:, 0], sizes.max(axis=1) / 2), 1e-4, 1)  # type: ignore[no-any-return]

    def _adopt(self, space: ShapeSpace, candidates: Candidates) -> None:
        self.candidates[space.channel] = candidates
        term, leverage = space.terms(candidates.best)
        self.columns[:, self.first_channel + space.channel] = term[:, 0]
        self.leverage[space.channel] = leverage[0]

    def _update(self) -> None:
        """One step for the link, and one of MacKay's fixed-point steps for each variance."""
        design, working, priors = self.design, self.working, self.priors
        fitted = (self.columns - self.centres) @ self.estimate
        departures = working.split((working.response - fitted)[:, None])[1][:, 0]
        departures *= working.reliability
        link = fitted + departures[design.panel.group]
        learned = 1 - np.diag(self.covariance) * np.diag(self._prior_precision)
        if design.pools_groups:
            _, location, scale = priors.group_sd
            squares = departures @ departures + (location or scale / 4) ** 2
            self.group_sd = float(np.sqrt(squares / (working.reliability.sum() + 1)))
        for index, prior in enumerate(priors.channels):
            if prior.heavy_tails:
                # A Student-t is a normal whose sd grows with the distance from its centre.
                size = self.estimate[self.first_channel + index] * self.leverage[index]
                self.size_sd[index] = np.hypot(prior.size[1], (size - prior.size[0]) / 2)
        for indices in priors.flexible:
            slopes, least = self.estimate[1 + indices], 1 / priors.slope_root[indices, indices][0]
            variance = (slopes @ slopes + least**2) / (learned[1 + indices].sum() + 1)
            self.slope_root[indices, indices] = variance**-0.5

        self.link = self.link + np.clip(link - self.link, -2, 2)
        mean = design.multiplier * np.exp(self.link)
        weight = (1 + mean / self.dispersion) ** -2
        excess = weight @ ((design.observed - mean) ** 2 - mean) / (weight @ mean**2)
        self.dispersion = 1 / max(excess, 0.01 / max(mean.mean(), 1))


def _inverse(precision: Floats) -> Floats:
    """Columns are in the user's units, so they are put on one scale first."""
    scale = np.outer(*[np.diag(precision) ** -0.5] * 2)
    return np.linalg.inv(precision * scale) * scale
