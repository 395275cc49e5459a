"""Linear limits on spend, and the best point within them of a quadratic."""

from dataclasses import dataclass, replace
from typing import Self

import clarabel
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from mixwell.panel.panel import Floats, Ints

# A limit binds if the solver ends this close to it, as a part of the usual spend under it.
BINDING = 1e-7
# Limits that are further off, in the same terms, would only upset the solver.
FAR = 1e4


@dataclass(frozen=True)
class Constraints:
    """`lower` <= `matrix` @ spend <= `upper`. Every cell's spend is also zero or more."""

    matrix: sparse.csr_array
    """[limit, cell]"""
    lower: Floats
    upper: Floats

    @classmethod
    def of(
        cls,
        matrix: sparse.csr_array,
        lower: Floats | float = np.nan,
        upper: Floats | float = np.nan,
    ) -> Self:
        """An end that is NaN is open."""
        none = np.zeros(matrix.shape[0])
        return cls(matrix, np.fmax(none + lower, -np.inf), np.fmin(none + upper, np.inf))

    def __add__(self, other: Constraints) -> Constraints:
        matrix = sparse.vstack([self.matrix, other.matrix], format="csr")
        return Constraints(matrix, np.r_[self.lower, other.lower], np.r_[self.upper, other.upper])

    def adding_up_to(self, total: float | None) -> Constraints:
        every_cell = sparse.csr_array(np.ones((1, self.matrix.shape[1])))
        return self if total is None else self + Constraints.of(every_cell, total, total)

    def admitting(self, spend: Floats) -> Constraints:
        """Widened just enough for this spend."""
        sums = self.matrix @ spend
        return replace(self, lower=np.minimum(self.lower, sums), upper=np.maximum(self.upper, sums))

    def nearest(self, spend: Floats, usual: Floats) -> Floats | None:
        """Cells give way in proportion to their spend, and empty ones hardly at all."""
        stiffness = sparse.diags_array(1 / np.maximum(spend, usual / 100))
        return self.best(spend, usual, 0 * spend, stiffness)

    def best(
        self, spend: Floats, usual: Floats, slope: Floats, curvature: sparse.sparray
    ) -> Floats | None:
        """The most `slope` @ step - step @ `curvature` @ step / 2, in a step from `spend`.

        `usual` [cell] is above zero, and sets the scale. Null if the limits cannot be met.
        """
        whole = self + Constraints.of(sparse.eye_array(len(spend), format="csr"), 0.0)
        sizes = whole.matrix @ usual
        sizes[sizes == 0] = 1
        unit = sparse.diags_array(usual)
        matrix = (sparse.diags_array(1 / sizes) @ whole.matrix @ unit).tocsr()
        lower, upper = (np.array([whole.lower, whole.upper]) - whole.matrix @ spend) / sizes
        fixed = np.abs(upper - lower) < 1e-12
        capped, floored = (upper < FAR) & ~fixed, (lower > -FAR) & ~fixed
        quadratic = unit @ curvature @ unit
        scale = max(np.abs(slope * usual).max(), quadratic.diagonal().max())
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads = False, 1
        settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = 1e-11
        found = clarabel.DefaultSolver(
            sparse.triu(quadratic / scale, format="csc"),
            -slope * usual / scale,
            sparse.vstack([matrix[fixed], matrix[capped], -matrix[floored]], format="csc"),
            np.r_[upper[fixed], upper[capped], -lower[floored]],
            [
                clarabel.ZeroConeT(int(fixed.sum())),
                clarabel.NonnegativeConeT(int(capped.sum() + floored.sum())),
            ],
            settings,
        ).solve()
        if "Infeasible" in str(found.status) or not np.isfinite(found.x).all():
            return None
        # An interior method stops just short, so put the step on the limits that bind.
        step = np.array(found.x)
        sums = matrix @ step
        miss = np.where(sums - lower < upper - sums, lower, upper) - sums
        binds = (sums < lower + BINDING) | (sums > upper - BINDING)
        step += lsqr(matrix[binds], miss[binds], atol=1e-10, btol=1e-10)[0] if binds.any() else 0
        sums, best = matrix @ step, spend + step * usual
        if np.maximum(lower - sums, sums - upper).max() > BINDING * max(np.abs(sums).max(), 1):
            return None
        return np.where(best > BINDING * usual / 10, best, 0.0)  # type: ignore[no-any-return]


def membership(owner: Ints, owners: int) -> sparse.csr_array:
    """[owner, item] 1 where the item is that owner's."""
    items = np.arange(len(owner))
    return sparse.csr_array((np.ones(len(owner)), (owner, items)), shape=(owners, len(owner)))
