"""Metropolis steps between the modes of a delay, which gradients cannot cross.

An early gain and a late loss may explain the data about equally well. Each draw is offered other
shapes from all over the prior, so the modes get their right weights wherever the chains were.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from mixwell.panel.panel import Floats
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.media import Medium
from mixwell_workers.regression.priors import SCORES

# Shapes are proposed from a grid over the prior's quantiles of retention and delay.
GRID = np.array([[12], [64]])
SWEEPS = 4
EVENLY_SPREAD = 0.1


@dataclass(frozen=True)
class Jumps:
    landmarks: Landmarks
    total: Floats
    """[draw]"""
    log_noise: Floats

    def move(self, sizes: Floats, shapes: Floats, random: np.random.Generator) -> None:
        """Changes [channel, draw] and [parameter, channel, draw] in place."""
        landmarks, channels = self.landmarks, self.landmarks.media.channels
        effects = landmarks.media.at(sizes, shapes)[0]
        for index in [at for at, medium in enumerate(channels) if medium.shape.delay]:
            span = slice(*landmarks.ends[index : index + 2])
            effects[span] = 0
            root, tested = landmarks.root[:, span], landmarks.measured[:, span]
            weight = np.exp(-2 * self.log_noise)
            pull = root.T @ (landmarks.response[:, None] - landmarks.root @ effects) * weight
            pull += tested.T @ (landmarks.measurements[:, None] - landmarks.measured @ effects)
            channel = _Channel(
                channels[index], self.total, np.linalg.qr(root).R, tested, weight, pull
            )
            channel.move(sizes[index], shapes[:, index], random)
            term, per_size = channels[index].term(shapes[:, index])
            effects[span] = term * sizes[index] / per_size


@dataclass(frozen=True)
class _Channel:
    """One channel's posterior, given the others."""

    medium: Medium
    total: Floats
    root: Floats
    tested: Floats
    weight: Floats
    pull: Floats
    """[landmark, draw] The slope of the log likelihood where the channel has no effect."""

    def move(self, size: Floats, shape: Floats, random: np.random.Generator) -> None:
        prior, count = self.medium.shape, len(size)
        centres = (np.indices(GRID[:, 0].tolist()).reshape(2, -1) + 0.5) / GRID
        typical = np.median(shape, axis=1, keepdims=True)
        evidence = self._conditional(self._placed(typical, centres), pooled=True)[2]
        chance = (1 - EVENLY_SPREAD) * softmax(evidence) + EVENLY_SPREAD / len(evidence)
        places = ndtr(prior.timing_scores(shape))
        cell = np.ravel_multi_index(
            tuple((places * GRID).astype(int)), tuple(GRID[:, 0]), mode="clip"
        )
        standing = self._weight(size, self._conditional(shape)[2]) - np.log(chance[cell])
        for _ in range(SWEEPS):
            cell = random.choice(len(chance), count, p=chance)
            tried = self._placed(shape, centres[:, cell] + (random.random((2, count)) - 0.5) / GRID)
            mean, sd, evidence = self._conditional(tried)
            tried_size = random.normal(mean, sd)
            rival = self._weight(tried_size, evidence) - np.log(chance[cell])
            moves = rival + random.standard_exponential(count) > standing
            size[moves], shape[:, moves] = tried_size[moves], tried[:, moves]
            standing[moves] = rival[moves]

    def _placed(self, shape: Floats, places: Floats) -> Floats:
        """With retentions and delays at these quantiles of their priors."""
        prior = self.medium.shape
        placed = prior.at(np.vstack([ndtri(places), 0 * places, 0 * places]))
        placed[2:] = shape[2:]
        return placed

    def _normal_prior(self) -> tuple[Floats, Floats]:
        """[draw] The mean and sd of a normal that is roughly the size's prior."""
        medium, total = self.medium, self.total
        low, high = (medium.sized(np.full((1, len(total)), score), total) for score in (-1, 1))
        return (low + high) / 2, (high - low) / 2

    def _conditional(self, shape: Floats, pooled: bool = False) -> tuple[Floats, Floats, Floats]:
        """The size's mean and sd under that normal, and the log evidence for the shape. With
        `pooled`, the shapes are not the draws', and are judged at the draws' mean."""
        given = (self.pull, self.weight, *self._normal_prior())
        pull, weight, mean, sd = (
            values.mean(-1, keepdims=True) if pooled else values for values in given
        )
        term, per_size = self.medium.term(shape)
        term /= per_size
        precision = weight * ((self.root @ term) ** 2).sum(0) + ((self.tested @ term) ** 2).sum(0)
        precision += sd**-2
        best = ((term * pull).sum(axis=0) + mean / sd**2) / precision
        return best, precision**-0.5, (best**2 * precision - np.log(precision)) / 2

    def _weight(self, size: Floats, evidence: Floats) -> Floats:
        """The log of the posterior over the proposal. Beyond the prior's table it is NaN, so that
        nothing moves from or to there."""
        medium, (mean, sd) = self.medium, self._normal_prior()
        values = medium.size.quantiles
        density = -(SCORES**2) / 2 - np.log(np.gradient(values) + 1e-300)
        prior = np.interp(medium.relative(size, self.total), values, density, np.nan, np.nan)
        return evidence + prior + ((size - mean) / sd) ** 2 / 2
