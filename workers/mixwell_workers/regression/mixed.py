"""A linear mixed model with known variances: columns that groups share, and each group's own.

Its coefficients are integrated out group by group, so the cost grows in step with the rows.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from mixwell.panel.panel import Floats, Ints, Mask


class Errors(Protocol):
    """How the errors of rows relate. Rows are sorted by group and period."""

    def whitened(self, columns: Floats) -> Floats:
        """[row, column] Transformed so that the errors are independent, with an sd of 1."""


@dataclass(frozen=True)
class Autoregressive:
    sd: Floats
    """[row] Of what is new in its error."""
    follows: Mask
    """[row] Whether the row before it is the same group's previous period."""
    autocorrelation: float

    def whitened(self, columns: Floats) -> Floats:
        kept = self.autocorrelation
        white = (np.where(self.follows, 1, np.sqrt(1 - kept**2)) / self.sd)[:, None] * columns
        if kept:
            white[1:] -= (kept * self.follows / self.sd)[1:, None] * columns[:-1]
        return white


@dataclass(frozen=True)
class Coefficients:
    shared: Floats
    """[column, target]"""
    own: Floats
    """[group, column, target]"""


@dataclass(frozen=True)
class Batch:
    """Groups of about the same length, as one array."""

    groups: Ints
    rows: Ints
    """[group, place] A shorter group repeats its last row."""
    real: Mask
    """[group, place] False for those repeats."""

    def of(self, columns: Floats) -> Floats:
        """[group, place, column] of [row, column]"""
        if self.rows.size == len(columns) and self.real.all():
            return columns.reshape(*self.rows.shape, -1 if columns.size else 0)
        return columns[self.rows] * self.real[..., None]

    def put(self, values: Floats, columns: Floats) -> None:
        columns[self.rows[self.real]] = values[self.real]


def batches(group: Ints) -> list[Batch]:
    lengths = np.bincount(group)
    starts, octave = np.cumsum(lengths) - lengths, np.ceil(np.log2(lengths))
    by_length = []
    for groups in (np.flatnonzero(octave == band) for band in np.unique(octave)):
        place, last = np.arange(lengths[groups].max()), lengths[groups, None] - 1
        by_length.append(
            Batch(groups, starts[groups, None] + np.minimum(place, last), place <= last)
        )
    return by_length


class MixedModel:
    """Coefficients have normal priors around zero, with `shared_sd` [column] and `own_sd`
    [group, column]. Inside, they are in multiples of those."""

    def __init__(
        self,
        groups: list[Batch],
        errors: Errors,
        shared: Floats,
        shared_sd: Floats,
        own: Floats,
        own_sd: Floats,
    ) -> None:
        self.errors, self._batches = errors, groups
        self._columns, self._shared_sd, self._own_sd = (shared, own), shared_sd, own_sd
        own = errors.whitened(own)
        self._own_root = np.empty((*own_sd.shape, own_sd.shape[1]))
        self._own_basis = []
        for batch in groups:
            columns = batch.of(own) * own_sd[batch.groups, None]
            root = self._own_root[batch.groups] = _inverse_root(columns.mT @ columns)
            self._own_basis.append(columns @ root)
        white = errors.whitened(shared)
        white *= shared_sd
        self._rest, overlap = self._without_own(white)
        self._carried = self._own_root @ overlap
        """[group, own column, shared column] How own coefficients make way for shared ones."""
        carried = self._carried.reshape(own_sd.size, len(shared_sd))
        self._root = _inverse_root((self._rest.T @ self._rest + carried.T @ carried)[None])[0]

    def solve(self, targets: Floats) -> Coefficients:
        """The posterior mean for each column of [row, target]."""
        return self._in_units(*self._solved(self.errors.whitened(targets))[:2])

    def unexplained(self, targets: Floats) -> Floats:
        """[row and coefficient, target] What is left, then what explaining the rest costs.

        On these, ordinary least squares is the whole model, with the baseline integrated out.
        """
        shared, own, left = self._solved(self.errors.whitened(targets))
        return np.vstack([left, shared, own.reshape(self._own_sd.size, targets.shape[1])])

    def deviations(
        self, random: np.random.Generator, count: int, own: slice = slice(None)
    ) -> Coefficients:
        """Draws of the posterior less its mean, with only these of the groups' own columns."""
        shared = self._root @ random.standard_normal((len(self._root), count))
        root = self._own_root[:, own]
        if root.shape[1] < root.shape[2]:
            root = np.linalg.cholesky(root @ root.mT + 1e-30 * np.eye(root.shape[1]))
        luck = root @ random.standard_normal((*root.shape[:2], count))
        return self._in_units(shared, luck - self._carried[:, own] @ shared, own)

    def fitted(self, coefficients: Coefficients) -> Floats:
        """[row, target]"""
        shared, own = self._columns
        parts = np.empty((len(own), coefficients.shared.shape[1]))
        for batch in self._batches:
            batch.put(batch.of(own) @ coefficients.own[batch.groups], parts)
        return parts + shared @ coefficients.shared  # type: ignore[no-any-return]

    def absorbing(self) -> Floats:
        """[row, column] Whitened. The posterior mean projects a target onto these columns, of which
        the first are each group's own."""
        own = np.empty((len(self._rest), self._own_sd.shape[1]))
        for batch, basis in zip(self._batches, self._own_basis, strict=True):
            batch.put(basis, own)
        return np.hstack([own, self._rest @ self._root])

    @property
    def covariance(self) -> Floats:
        """[column, column] Of the shared coefficients' posterior."""
        root = self._root * self._shared_sd[:, None]
        return root @ root.T  # type: ignore[no-any-return]

    @cached_property
    def determined(self) -> tuple[Floats, Floats]:
        """The part of each prior variance that the data remove: [column], and [group, column]."""
        own = (self._own_root**2).sum(axis=2) + ((self._carried @ self._root) ** 2).sum(axis=2)
        return np.clip(1 - (self._root**2).sum(axis=1), 0, 1), np.clip(1 - own, 0, 1)

    def _without_own(self, white: Floats) -> tuple[Floats, Floats]:
        left, overlaps = np.empty_like(white), np.empty((*self._own_sd.shape, white.shape[1]))
        for batch, basis in zip(self._batches, self._own_basis, strict=True):
            columns = batch.of(white)
            overlap = overlaps[batch.groups] = basis.mT @ columns
            batch.put(columns - basis @ overlap, left)
        return left, overlaps

    def _solved(self, white: Floats) -> tuple[Floats, Floats, Floats]:
        shared = self._root @ (self._root.T @ (self._rest.T @ white))
        left, overlap = self._without_own(white)
        return shared, self._own_root @ overlap - self._carried @ shared, left - self._rest @ shared

    def _in_units(self, shared: Floats, own: Floats, kept: slice = slice(None)) -> Coefficients:
        return Coefficients(shared * self._shared_sd[:, None], own * self._own_sd[:, kept, None])


def _inverse_root(gram: Floats) -> Floats:
    """[matrix, row, column] Each, times its transpose, is the inverse of the identity plus gram."""
    if gram.shape[1] <= 1:
        return (1 + gram) ** -0.5
    diagonal = np.arange(gram.shape[1])
    # Rounding must not make a very precise fit indefinite.
    gram[:, diagonal, diagonal] = gram[:, diagonal, diagonal] * (1 + 1e-13) + 1
    return np.array([lapack.dtrtri(root, lower=1)[0].T for root in np.linalg.cholesky(gram)])
