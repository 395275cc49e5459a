"""The channels of a fit, as functions of the scores of their parameters.

Scores are [parameter, draw]: the channels' total, then each channel's size and shape in turn. A
shape is the retention, the delay, the half point and slope of the stock, and those of frequency.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.models.kernels import Kernel
from mixwell.models.saturations import Saturation, effective_reach
from mixwell.panel.panel import Floats, Ints, Mask
from mixwell_workers.regression.priors import (
    HALF_CORRELATION,
    TOTAL_SHARE,
    TOTAL_SLACK,
    Law,
    PriorOn,
    ShapePrior,
)

PER_CHANNEL = 7
SIZE, RETENTION, DELAY, HALF = range(4)
NUDGE = 1e-5


@dataclass(frozen=True)
class Medium:
    """One channel. Its effect in a row is its coefficient times its term."""

    lagged: Floats
    """[row, lag] Exposure, in multiples of its typical level."""
    share_weight: Floats
    """[row] Its share of the target is its effect summed with these weights."""
    kernel: Kernel
    curve: Saturation
    shape: ShapePrior
    on: PriorOn
    size: Law
    pooled: bool
    """Whether its size is in multiples of its `part` of the channels' total."""
    part: float = 1.0
    frequency: Floats | None = None
    """[row, lag] In multiples of its typical level. Exposure is then reach."""

    def in_rows(self, rows: Ints, share_weight: Floats) -> Self:
        frequency = None if self.frequency is None else self.frequency[rows]
        return replace(
            self, lagged=self.lagged[rows], share_weight=share_weight, frequency=frequency
        )

    def term(self, shapes: Floats) -> tuple[Floats, Floats]:
        """[row, draw], and the factor [draw] from its coefficient to its size."""
        curve, lags = self.curve, self.lagged.shape[1]
        weights = self.kernel.weights(shapes[0], shapes[1] * (lags - 1), lags)
        total = weights.sum(axis=0)
        if self.frequency is None:
            stock = self.lagged @ (weights / total)
        else:
            stock = effective_reach(self.lagged, self.frequency, weights / total, shapes[4:])
        term = curve(stock, *shapes[2:4])
        if self.on == PriorOn.SHARE:
            share = self.share_weight @ term
            return term, np.where(share, share, 1e-100)
        if self.on == PriorOn.TYPICAL_LEVEL:
            return term, curve(np.ones_like(total), *shapes[2:4])
        return term, 1 / total if self.on == PriorOn.PEAK else np.ones_like(total)

    def sized(self, scores: Floats, total: Floats) -> Floats:
        """[draw] Its size, given its own scores [parameter, draw] and the channels' total."""
        size = self.size.at(scores[SIZE])
        return self.part * ((total + TOTAL_SLACK) * size - self.slack) if self.pooled else size

    def relative(self, size: Floats, total: Floats) -> Floats:
        """The value of its `size` law that gives this size."""
        return (size / self.part + self.slack) / (total + TOTAL_SLACK) if self.pooled else size

    @property
    def slack(self) -> float:
        return TOTAL_SLACK * bool(self.size.quantiles[0] < 0)

    def effect(self, scores: Floats, total: Floats) -> Floats:
        """[row, draw]"""
        term, per_size = self.term(self.shape.at(scores[1:]))
        term *= self.sized(scores, total) / per_size
        return term

    @cached_property
    def free(self) -> Mask:
        """[parameter]"""
        return np.array([True, *(law is not None for law in self.shape.laws)])

    def tangent(self, scores: Floats, total: Floats) -> tuple[Floats, Floats]:
        """Its effect [row, draw], and its slopes [row, score, draw] in the score of the total and
        in its own free ones."""
        moves = NUDGE * np.c_[np.zeros(PER_CHANNEL - 1), np.eye(PER_CHANNEL - 1)[:, self.free[1:]]]
        nudged = (scores[1:, None] + moves[..., None]).reshape(PER_CHANNEL - 1, -1)
        term, per_size = self.term(self.shape.at(nudged))
        terms = (term / per_size).reshape(len(term), moves.shape[1], -1)
        size = self.sized(scores, total)
        larger = self.sized(scores, total * np.exp(NUDGE * TOTAL_SHARE[1]))
        sizes = np.array([larger, self.sized(scores + NUDGE, total)]) - size
        slopes = np.hstack([terms[:, :1] * sizes, (terms[:, 1:] - terms[:, :1]) * size])
        return terms[:, 0] * size, slopes / NUDGE


@dataclass(frozen=True)
class Media:
    channels: list[Medium]

    @cached_property
    def free(self) -> Ints:
        """The scores that anything depends on."""
        masks = [medium.free for medium in self.channels]
        return np.flatnonzero(np.hstack([True, *masks]))

    @property
    def size(self) -> int:
        return 1 + PER_CHANNEL * len(self.channels)

    @cached_property
    def root(self) -> Floats:
        """[free score, free score] Times standard normals, it gives the scores' prior.

        Channels saturate alike, so those that pause tell about those that never do.
        """
        is_half = (self.free > 0) & ((self.free - 1) % PER_CHANNEL == HALF)
        covariance = HALF_CORRELATION * np.outer(is_half, is_half)
        np.fill_diagonal(covariance, 1)
        values, vectors = np.linalg.eigh(covariance)
        return (vectors * np.sqrt(values)) @ vectors.T  # type: ignore[no-any-return]

    def scores(self, normals: Floats) -> Floats:
        """[parameter, draw] of independent standard normals [free score, draw]."""
        scores = np.zeros((self.size, normals.shape[1]))
        scores[self.free] = self.root @ normals
        return scores

    def normals(self, scores: Floats) -> Floats:
        return np.linalg.solve(self.root, scores[self.free]).astype(float)

    def total(self, normals: Floats) -> Floats:
        """[draw] The share of the target that the channels are expected to bring."""
        return np.exp(TOTAL_SHARE[0] + TOTAL_SHARE[1] * np.clip(normals[0], -30, 30))  # type: ignore[no-any-return]

    def each(self, normals: Floats) -> list[tuple[Medium, Floats, Floats]]:
        """Each channel with its own scores and the channels' total."""
        scores, total = self.scores(normals), self.total(normals)
        by_channel = scores[1:].reshape(len(self.channels), PER_CHANNEL, normals.shape[1])
        return [(medium, its, total) for medium, its in zip(self.channels, by_channel, strict=True)]

    def effects(self, normals: Floats) -> list[Floats]:
        """For each channel, [row, draw]."""
        return [medium.effect(*given) for medium, *given in self.each(normals)]

    def shapes(self, normals: Floats) -> Floats:
        """[parameter, channel, draw]"""
        by_channel = [medium.shape.at(scores[1:]) for medium, scores, _ in self.each(normals)]
        return np.reshape(
            by_channel, (len(by_channel), PER_CHANNEL - 1, normals.shape[1])
        ).swapaxes(0, 1)

    def sizes(self, normals: Floats) -> Floats:
        """[channel, draw]"""
        by_channel = [medium.sized(*given) for medium, *given in self.each(normals)]
        return np.reshape(by_channel, (len(by_channel), normals.shape[1]))

    def spread(self, normals: Floats) -> Floats:
        """[channel] How much larger each size would be one prior sd further up."""
        higher = self.scores(normals)
        higher[1 + SIZE :: PER_CHANNEL] += 1
        return np.abs(self.sizes(self.normals(higher)) - self.sizes(normals))[:, 0]

    def tangent(
        self, normals: Floats, rows: int, read: Callable[[int, Floats], Floats]
    ) -> tuple[Floats, Floats]:
        """The sum of the effects [row, draw], and its slopes [draw, row, normal].

        `read` turns one channel's [its given row, anything] into [row, anything].
        """
        draws = normals.shape[1]
        whole, slopes, first = np.zeros((rows, draws)), np.zeros((draws, rows, len(normals))), 1
        for index, (medium, *given) in enumerate(self.each(normals)):
            effect, moved = medium.tangent(*given)
            effect, count = read(index, effect), moved.shape[1]
            moved = read(index, moved.reshape(len(moved), -1)).reshape(rows, count, draws)
            whole += effect
            slopes[..., 0] += moved[:, 0].T
            slopes[..., first : first + count - 1] = moved[:, 1:].transpose(2, 0, 1)
            first += count - 1
        return whole, slopes @ self.root

    def narrowing(self, normals: Floats, precision: Floats) -> Floats:
        """[free score, draw] The slope of the log of how narrow the posterior is, given its
        `precision` [draw, score, score].

        A large effect must be hit more exactly than a small one, so there is less of the posterior
        around it. A search for modes does not see that, and would favour large effects.
        """
        determined = 1 - np.diagonal(np.linalg.inv(precision), axis1=1, axis2=2).T
        places, slope = np.flatnonzero(self.free % PER_CHANNEL == 1), np.zeros_like(normals)
        for place, (medium, scores, _) in zip(places, self.each(normals), strict=True):
            low, middle, high = (medium.size.at(scores[SIZE] + step) for step in (-0.25, 0, 0.25))
            slope[place] = determined[place] * np.log((high - middle) / (middle - low)) / 0.25
            slope[0] += determined[place] * TOTAL_SHARE[1] * medium.pooled
        return slope

    def at(self, sizes: Floats, shapes: Floats) -> tuple[Floats, Floats]:
        """Every channel's effects, end to end [row, draw], and the factors [channel, draw] from
        their coefficients to their sizes."""
        effects, per_size = [np.empty((0, sizes.shape[1]))], np.empty_like(sizes)
        for index, medium in enumerate(self.channels):
            term, per_size[index] = medium.term(shapes[:, index])
            effects.append(term * (sizes[index] / per_size[index]))
        return np.vstack(effects), per_size
