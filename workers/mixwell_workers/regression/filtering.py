"""A filter that follows each group's level through its counts: a dynamic generalised linear model.

A level is a factor on the group's rate. It has a lasting part, with a gamma prior, and wanders
around that. Each count is negative binomial around what the group's *earlier* counts predict, so
visits that were chosen for those counts cannot be mistaken for their cause. With no wandering and
no dispersion, the filter is the exact Poisson-gamma update.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.special import betaln

from mixwell.panel.panel import Floats, Ints, Panel


class Dynamics(NamedTuple):
    """Each is [variant]. Variances are relative to the square of the mean."""

    lasting: Floats
    """The variance between groups."""
    moving: Floats
    """The variance of a group's level around its lasting part."""
    retention: Floats
    """The part of such a departure that is left a period later."""
    dispersion: Floats


@dataclass(frozen=True)
class Histories:
    """Every group's first row, then every second one, and so on, with the longest groups first.
    A step of the filter is then one slice, and its groups are the first so many."""

    order: Ints
    """[place] The row."""
    groups: Ints
    """Longest first."""
    steps: list[slice]
    counts: Floats
    """[place, 1]"""
    gaps: Floats
    """[place, 1] Periods since the group's previous row."""

    @classmethod
    def of(cls, seen: Panel, backwards: bool = False) -> Self:
        lengths, rows = np.bincount(seen.group), np.arange(len(seen))
        groups, ends = np.argsort(-lengths, kind="stable"), np.cumsum(lengths)[seen.group]
        step = ends - 1 - rows if backwards else rows - ends + lengths[seen.group]
        order = np.lexsort((np.argsort(groups)[seen.group], step))
        gaps = np.abs(seen.period - np.roll(seen.period, -1 if backwards else 1)) * (step > 0)
        edges = np.r_[0, np.cumsum(np.bincount(step))].tolist()
        steps = list(map(slice, edges[:-1], edges[1:], strict=True))
        return cls(order, groups, steps, seen.target[order, None], gaps[order, None])

    def by_row(self, values: Floats) -> Floats:
        return values[self._places]

    def by_group(self, values: Floats) -> Floats:
        """[..., group, variant] In the panel's order."""
        return values[..., np.argsort(self.groups), :]

    @cached_property
    def _places(self) -> Ints:
        return np.argsort(self.order)


@dataclass(frozen=True)
class Gains:
    """How much each count teaches, which its expected value does not change. [place, variant]"""

    histories: Histories
    fade: Floats
    """The part of a departure that is left since the previous row."""
    variance: Floats
    """Of the level, before the count is seen."""
    shape: Floats
    """Of the count's negative binomial distribution."""
    lasting: Floats
    """The part of a surprise that the lasting level takes."""
    last: Floats
    """[lasting variance, covariance or moving variance; group; variant] After the last count."""

    @classmethod
    def of(cls, histories: Histories, dynamics: Dynamics) -> Self:
        fade, noise = dynamics.retention**histories.gaps, dynamics.dispersion
        variance, shape, gain = np.empty((3, *fade.shape))
        state = np.zeros((3, len(histories.groups), fade.shape[1]))
        state[0], state[2] = dynamics.lasting, dynamics.moving
        for now in histories.steps:
            lasting, shared, moving = state[:, : now.stop - now.start]
            shared *= fade[now]
            moving[:] = dynamics.moving + fade[now] ** 2 * (moving - dynamics.moving)
            with_lasting, with_moving = lasting + shared, moving + shared
            variance[now] = total = with_lasting + with_moving
            shape[now] = size = 1 / (total + noise + total * noise + 1e-12)
            gain[now] = with_lasting * size
            learned = size * histories.counts[now] / (size + histories.counts[now])
            lasting -= learned * with_lasting**2
            shared -= learned * with_lasting * with_moving
            moving -= learned * with_moving**2
        return cls(histories, fade, variance, shape, gain, histories.by_group(state))

    def filtered(self, rates: Floats) -> Filtered:
        """`rates` [row, variant] are the expected counts at a level of 1."""
        histories, whole = self.histories, self.variance * self.shape
        rates = rates[histories.order]
        state = np.ones((2, len(histories.groups), rates.shape[1]))
        levels, lastings = np.empty((2, *rates.shape))
        for now in histories.steps:
            lasting, level = state[:, : now.stop - now.start]
            level[:] = lasting + self.fade[now] * (level - lasting)
            levels[now], lastings[now], mean = level, lasting, level * rates[now]
            surprise = (histories.counts[now] - mean) / (self.shape[now] + mean)
            lasting *= 1 + self.lasting[now] * surprise
            level *= 1 + whole[now] * surprise
        return Filtered(self, levels * rates, levels, lastings, histories.by_group(state))


@dataclass(frozen=True)
class Filtered:
    """[place, variant] Before each count is seen."""

    gains: Gains
    mean: Floats
    level: Floats
    lasting: Floats
    last: Floats
    """[lasting or present level, group, variant] After the last count."""

    @property
    def log_likelihood(self) -> Floats:
        counts, shape, mean = self.gains.histories.counts, self.gains.shape, self.mean
        log_chance, some = -shape * np.log1p(mean / shape), counts[:, 0] > 0
        counts, shape, mean = counts[some], shape[some], mean[some]
        log_chance[some] -= counts * np.log1p(shape / mean) + np.log(counts) + betaln(shape, counts)
        return log_chance

    def linearised(self) -> Innovations:
        """Around the first variant."""
        gains, histories = self.gains, self.gains.histories
        known = (histories.counts, histories.gaps, self.mean, self.level, self.lasting)
        given = (*known, gains.fade, gains.shape, gains.lasting, gains.variance)
        by_row = histories.by_row(np.column_stack([each[:, 0] for each in given])).T
        counts, gaps, mean, level, lasting, fade, shape, gain, variance = by_row
        surprise, pull = (
            (counts - mean) / (shape + mean),
            (shape + counts) * mean / (shape + mean) ** 2,
        )
        yields = [part * pull / (1 + part * surprise) for part in (gain, variance * shape)]
        follows = gaps > 0
        return Innovations(
            precision=mean / (1 + mean / shape),
            residual=counts / mean - 1,
            follows=follows.astype(float),
            kept=follows * (1 - (1 - fade) * lasting / level),
            lasting_gain=follows * np.roll(yields[0], 1),
            level_gain=follows * np.roll(yields[1], 1),
        )


@dataclass(frozen=True)
class Innovations:
    """The filter as a linear map, from a change in the log rates to what it has not foreseen.

    That makes the counts a weighted least-squares problem. Each array is [row].
    """

    precision: Floats
    residual: Floats
    """On the log scale."""
    follows: Floats
    """1 but in a group's first row."""
    kept: Floats
    """The part of the level that comes from the previous level, and not from the lasting one."""
    lasting_gain: Floats
    """How far the previous row's innovation lowers the log of the lasting level."""
    level_gain: Floats
    reach: Floats | float = 1.0
    """The part of the rate that the columns move."""

    def whitened(self, columns: Floats) -> Floats:
        return np.sqrt(self.precision)[:, None] * self.of(columns)

    def of(self, columns: Floats) -> Floats:
        columns = columns * np.c_[self.reach]
        fresh = columns - self.kept[:, None] * np.roll(columns, 1, axis=0)
        return self._recursion(0, fresh, self.lasting_gain, self.kept * (1 - self.level_gain))

    def undone(self, innovations: Floats) -> Floats:
        """The columns that have these innovations [row, column]."""
        before = np.roll(innovations, 1, axis=0)
        drops = self.lasting_gain[:, None] * before, (self.kept * self.level_gain)[:, None] * before
        return (innovations + self._recursion(*drops, 0 * self.kept, self.kept)) / np.c_[self.reach]  # type: ignore[no-any-return]

    def _recursion(
        self, to_lasting: Floats | float, to_level: Floats, feedback: Floats, memory: Floats
    ) -> Floats:
        """Solves these for `level` in every row at once, as one banded triangular system.

        lasting = to_lasting + previous lasting - feedback x previous level
        level = to_level + (1 - kept) x lasting + memory x previous level
        """
        if not to_level.size:
            return to_level
        band = np.zeros((3, 2 * len(to_level)), order="F")
        band[1, ::2], band[1, 1:-1:2] = self.kept - 1, feedback[1:]
        band[2, :-2:2], band[2, 1:-2:2] = -self.follows[1:], -memory[1:]
        sides = np.empty((band.shape[1], to_level.shape[1]), order="F")
        sides[::2], sides[1::2] = to_lasting, to_level
        solved: Floats = lapack.dtbtrs(band, sides, uplo="L", diag="U", overwrite_b=True)[0]
        return solved[1::2]
