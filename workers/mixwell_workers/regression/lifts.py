"""Lift tests as measurements of the channels.

A channel's rows are those with a target, then the others, then those of each of its tests again,
with the exposure of that test's other arm.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell.schemas.model import LiftTest
from mixwell_workers.features.lags import Timeline
from mixwell_workers.features.lifts import other_arm
from mixwell_workers.regression.media import Media

NEWTON_STEPS = 20


@dataclass(frozen=True)
class Measurements:
    """In their standard errors."""

    weights: list[sparse.csr_array]
    """For each channel, [measurement, its row]"""
    values: Floats


@dataclass(frozen=True)
class Lifts:
    whole: Panel
    tests: list[LiftTest]
    seen_only: bool = False
    """Whether to leave out the rows that have no target."""

    @cached_property
    def tested(self) -> list[Ints]:
        """Each test's rows of the panel."""
        return [np.flatnonzero(self.whole.rows_in(test, test.groups)) for test in self.tests]

    def rows(self, channel: int) -> Ints:
        """[its row] The row of the panel that each stands for."""
        return np.concatenate([self._order, *(self.tested[at] for at in self._of(channel))])

    def lagged(self, timeline: Callable[[Panel], Timeline]) -> list[Floats]:
        """For each channel, [its row, lag]."""
        as_run = timeline(self.whole)
        parts = [[as_run.lagged(index, self._order)] for index in range(len(self.whole.channels))]
        for test, rows in zip(self.tests, self.tested, strict=True):
            other = timeline(other_arm(self.whole, test))
            for index in map(self.whole.channels.index, test.channels):
                parts[index].append(other.lagged(index, rows))
        return [np.vstack(own) for own in parts]

    def once(self, channel: int, weights: Floats) -> Floats:
        """[its row] Weights of the panel's rows, with none for the other arms."""
        return weights[self.rows(channel)] * (np.arange(len(self.rows(channel))) < len(self._order))

    def additive(self, worth: Floats) -> Measurements:
        """`worth` [row] is what an effect of 1 adds to a lift."""
        slopes = [
            test.sign * worth[rows] for test, rows in zip(self.tests, self.tested, strict=True)
        ]
        return self._measurements(slopes, [test.lift for test in self.tests])

    def multiplicative(self, worth: Floats, media: Media, normals: Floats) -> Measurements:
        """`worth` [row] is the expected worth of what the channels multiply. Each test is
        linearised where its channels, shaped as at `normals`, would bring just what it measured."""
        differences, shapes = self.additive(np.ones(len(worth))).weights, media.shapes(normals)
        all_slopes, lifts = [], []
        for place, (test, rows) in enumerate(zip(self.tests, self.tested, strict=True)):
            # Of the higher spend over the lower, for one part of each channel.
            change = np.zeros(len(worth))
            for index in map(self.whole.channels.index, test.channels):
                term, per_size = media.channels[index].term(shapes[:, index])
                by_row = differences[index][[place]].toarray()[0] * term[:, 0] / per_size
                change += np.bincount(self.rows(index), by_row * media.channels[index].part)
            change, own = test.sign * change[rows] / np.abs(change).max(), test.sign * worth[rows]
            # No channel brings all of the target.
            most = 0.95 * worth[rows][change != 0].sum()
            lift, size = test.sign * min(test.sign * test.lift, most), 0.0
            for _ in range(NEWTON_STEPS):
                slopes = own * np.exp(-size * change)
                size += np.clip((lift - own.sum() + slopes.sum()) / (slopes @ change), -1, 1)
            all_slopes.append(slopes)
            lifts.append(test.lift + size * slopes @ change - lift)
        return self._measurements(all_slopes, lifts)

    def _measurements(self, slopes: list[Floats], lifts: list[float]) -> Measurements:
        errors, place = (
            [test.standard_error for test in self.tests],
            self.whole.observed.cumsum() - 1,
        )
        by_channel = []
        for channel in range(len(self.whole.channels)):
            weights, first = np.zeros((len(errors), len(self.rows(channel)))), len(self._order)
            for at in self._of(channel):
                own = weights[at, place[self.tested[at]]] = slopes[at] / errors[at]
                weights[at, first : first + len(own)] = -own
                first += len(own)
            by_channel.append(sparse.csr_array(weights))
        return Measurements(by_channel, np.divide(lifts, errors))

    def _of(self, channel: int) -> list[int]:
        name = self.whole.channels[channel]
        return [at for at, test in enumerate(self.tests) if name in test.channels]

    @cached_property
    def _order(self) -> Ints:
        seen = self.whole.observed
        return np.flatnonzero(seen) if self.seen_only else np.argsort(~seen, kind="stable")
