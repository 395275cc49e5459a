"""The likelihood of the channels, at a cost that does not grow with the rows.

Over all its plausible shapes, a channel's term is a mix of a few curves. So its values in as many
*landmark* rows give it in all the others, and all the algebra on rows is done once, on those
curves. This is the empirical interpolation method.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.linalg import qr

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.features.movement import Movement
from mixwell_workers.regression.descent import descend
from mixwell_workers.regression.lifts import Measurements
from mixwell_workers.regression.media import Media, Medium
from mixwell_workers.regression.mixed import Coefficients
from mixwell_workers.regression.pilot import Pilot

SNAPSHOTS = 60
# The error that may be left in a plausible term, over all rows together, in sds of one row's noise.
TOLERANCE = 0.1
# Of a term drawn from the prior alone, the part that counts against that tolerance.
PRIOR_WEIGHT = 0.1
# However small its effect, a term must keep its shape, on which its size rests.
RELATIVE_TOLERANCE = 0.004
MOST = 64
# Many groups keep fewer draws of their own movement.
OWN_CELLS, FEWEST_OWN_DRAWS = 1_000_000, 20
STEPS_TO_MODE, STEPS_TO_DRAW = 12, 14


@dataclass(frozen=True)
class Landmarks:
    pilot: Pilot
    media: Media
    """With only the landmark rows."""
    curves: Floats
    """[row, landmark] The sum of all effects is this times their values at the landmarks."""
    root: Floats
    """[equation, landmark] Times those values, it gives `response` with standard normal errors."""
    response: Floats
    rest: float
    """The sum of squares that no channel can explain."""
    measured: Floats
    """[measurement, landmark]"""
    measurements: Floats
    mode: Floats
    """[free score, 1]"""
    spread: Floats
    """[free score, free score] A root of the covariance around the mode."""

    @classmethod
    def of(
        cls, pilot: Pilot, measurements: Measurements, learns: bool = True, cores: int = 1
    ) -> Self:
        """Without `learns`, the target and the measurements are ignored."""
        mode, spread = _mode(pilot, measurements, learns)
        random, media, rows = np.random.default_rng(0), pilot.media, pilot.rows
        near, far = random.standard_normal((2, len(mode), SNAPSHOTS))
        shapes = media.shapes(np.hstack([mode + 1.5 * spread @ near, 1.5 * far]))
        sizes = np.sqrt(np.mean(media.sizes(mode + spread @ near) ** 2, axis=1))
        noise = pilot.variances.noise / np.sqrt(np.median(pilot.baseline.precision))

        def reduced(index: int) -> tuple[Medium, Floats, Floats]:
            medium = media.channels[index]
            term, per_size = medium.term(shapes[:, index])
            norm = np.linalg.norm(term, axis=0) + 1e-300
            weight = np.repeat([1, PRIOR_WEIGHT], SNAPSHOTS) * sizes[index] / per_size / noise
            term *= np.maximum(weight, TOLERANCE / RELATIVE_TOLERANCE / norm)
            chosen, basis = _interpolation(term)
            few = medium.in_rows(chosen, medium.share_weight @ basis)
            return few, basis[:rows], measurements.weights[index] @ basis

        with ThreadPoolExecutor(cores) as threads:
            parts = list(threads.map(reduced, range(len(media.channels))))
        joined = np.hstack([np.empty((rows, 0)), *(curves for _, curves, _ in parts)])
        measured = [np.empty((len(measurements.values), 0)), *(seen for _, _, seen in parts)]
        left = pilot.model.unexplained(np.c_[joined, pilot.baseline.target]) * learns
        root, response, rest = _compressed(left[:, :-1], left[:, -1])
        kept = slice(None if learns else 0)
        return cls(
            *(pilot, Media([few for few, _, _ in parts]), joined, root, response, rest),
            *(np.hstack(measured)[kept], measurements.values[kept], mode, spread),
        )

    @cached_property
    def ends(self) -> Ints:
        """[channel and one more] Where each channel's landmarks begin."""
        return np.cumsum([0, *(len(medium.lagged) for medium in self.media.channels)])

    def values(self, normals: Floats) -> Floats:
        """[landmark, draw]"""
        return np.vstack([np.empty((0, normals.shape[1])), *self.media.effects(normals)])

    def draws(self, random: np.random.Generator, count: int, measured: bool = True) -> Floats:
        """[free score, draw] Refits to data with fresh noise, each under a prior that has been
        moved by a draw of itself. For a linear model, these are draws of the posterior."""
        equations = len(self.response) + len(self.measurements) * measured
        noise = _balanced(random.standard_normal((equations, -(-count // 2))))[:, :count]
        anchors = _balanced(random.standard_normal((len(self.mode), -(-count // 2))))[:, :count]
        return self.refits(anchors, noise)

    def surprises(self) -> Floats:
        """[measurement] How many sds each lies above what the data alone expect of it."""
        if not len(self.measurements):
            return np.empty(0)
        normals = self.draws(np.random.default_rng(0), 200, measured=False)
        expected = self.measured @ self.values(normals)
        return (self.measurements - expected.mean(axis=1)) / np.sqrt(1 + expected.var(axis=1))  # type: ignore[no-any-return]

    def refits(self, anchors: Floats, noise: Floats | None = None) -> Floats:
        """[free score, draw] The modes under priors that are centred on `anchors`.

        `noise` [equation, draw] is added to the response and, if it is so long, the measurements.
        """
        noise = np.zeros((len(self.response), 1)) if noise is None else noise
        root = np.vstack([self.root, self.measured])[: len(noise)]
        response = np.r_[self.response, self.measurements][: len(noise), None] + noise

        def read(channel: int, values: Floats) -> Floats:
            return root[:, self.ends[channel] : self.ends[channel + 1]] @ values  # type: ignore[no-any-return]

        def tangent(normals: Floats) -> tuple[Floats, Floats]:
            return self.media.tangent(normals, len(root), read)

        start = np.repeat(self.mode, anchors.shape[1], axis=1)
        near, precision = descend(tangent, response, anchors, start, STEPS_TO_DRAW // 2)
        anchors = anchors - self.media.narrowing(near, precision)
        return descend(tangent, response, anchors, near, STEPS_TO_DRAW // 2)[0]

    def baseline(
        self, values: Floats, random: np.random.Generator, own: slice = slice(None)
    ) -> Coefficients:
        """A draw of the baseline's coefficients for each draw of `values` [landmark, draw]."""
        luck, solved = self.pilot.model.deviations(random, values.shape[1], own), self.solved
        weights = np.vstack([-values, np.ones(values.shape[1])])
        for part in (luck.shared, luck.own):
            # A few draws then have the right mean.
            part -= part.mean(axis=-1, keepdims=True) * (values.shape[1] > 1)
        return Coefficients(
            solved.shared @ weights + luck.shared, solved.own[:, own] @ weights + luck.own
        )

    def movements(
        self, values: Floats, shared: Floats, random: np.random.Generator
    ) -> list[Movement]:
        """For draws of the `values`, and of the `shared` coefficients that go with them."""
        count = max(OWN_CELLS // self.solved.own[..., 0].size, FEWEST_OWN_DRAWS)
        model = self.pilot.model
        rest = self.pilot.baseline.target[:, None] - self.curves @ values.mean(
            axis=1, keepdims=True
        )
        left = (rest - model.fitted(model.solve(rest)))[:, 0]
        return self.pilot.movements(shared, self.baseline(values[:, :count], random).own, left)

    @cached_property
    def solved(self) -> Coefficients:
        """The baseline that goes with each of `curves`, then with the target."""
        return self.pilot.model.solve(np.c_[self.curves, self.pilot.baseline.target])


def _balanced(normals: Floats) -> Floats:
    """[line, twice the draws] With a mean of exactly 0 and, as far as the draws allow, a variance
    of 1 and no correlation, so that a few draws depend little on the seed."""
    if normals.size:
        left, _, right = np.linalg.svd(normals, full_matrices=False)
        normals = left @ right
        normals /= np.sqrt(np.mean(normals**2, axis=1, keepdims=True))
    return np.hstack([normals, -normals])


def _mode(pilot: Pilot, measurements: Measurements, learns: bool) -> tuple[Floats, Floats]:
    if not learns:
        return 0 * pilot.normals, np.eye(len(pilot.normals))
    rows, model = pilot.rows, pilot.model

    def read(channel: int, values: Floats) -> Floats:
        return np.vstack([values[:rows], measurements.weights[channel] @ values])

    def whitened(columns: Floats) -> Floats:
        return np.vstack([model.unexplained(columns[:rows]), columns[rows:]])

    def tangent(normals: Floats) -> tuple[Floats, Floats]:
        effect, slopes = pilot.media.tangent(normals, rows + len(measurements.values), read)
        both = whitened(np.hstack([effect, slopes[0]]))
        return both[:, :1], both[None, :, 1:]

    response = whitened(np.r_[pilot.baseline.target, measurements.values][:, None])
    mode, precision = descend(tangent, response, 0 * pilot.normals, pilot.normals, STEPS_TO_MODE)
    values, vectors = np.linalg.eigh(precision[0])
    return mode, (vectors / np.sqrt(np.maximum(values, 1))) @ vectors.T


def _interpolation(snapshots: Floats) -> tuple[Ints, Floats]:
    """Landmark rows, and the curves [row, landmark] that are 1 at one of them and 0 at the rest."""
    squares, mixes = (part[..., ::-1] for part in np.linalg.eigh(snapshots.T @ snapshots))
    if not squares[0] > 0:
        return np.zeros(1, dtype=np.int64), np.zeros((len(snapshots), 1))
    beyond = np.cumsum(squares[::-1])[::-1] / SNAPSHOTS
    count = min(np.sum(beyond > TOLERANCE**2), MOST)
    count = min(count, np.sum(squares > 1e-14 * squares[0]))
    basis = snapshots @ (mixes[:, :count] / np.sqrt(squares[:count]))
    chosen = qr(basis.T, mode="r", pivoting=True)[1][:count]
    return chosen, np.linalg.solve(basis[chosen].T, basis.T).T


def _compressed(columns: Floats, target: Floats) -> tuple[Floats, Floats, float]:
    """The same least squares in as few equations as possible, and the squares that are left."""
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-12 * values.max(initial=0)
    scale, vectors = np.sqrt(values[kept]), vectors[:, kept]
    response = target @ columns @ vectors / scale
    return (vectors * scale).T, response, max(float(target @ target - response @ response), 0)
