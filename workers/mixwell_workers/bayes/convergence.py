"""Whether chains agree, and how many independent draws they are worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from arviz_stats.base import array_stats

from mixwell.panel.panel import Floats

GOOD_R_HAT, USABLE_R_HAT = 1.01, 1.05
GOOD_ESS, USABLE_ESS = 400, 100


@dataclass(frozen=True)
class Convergence:
    """Each is [quantity]."""

    ess_bulk: Floats
    ess_tail: Floats
    r_hat: Floats

    @classmethod
    def of(cls, draws: Floats) -> Self:
        """`draws` is [quantity, chain, draw]."""
        # ArviZ takes anything that varies by less than 1e-15 for a constant.
        draws = draws / np.maximum(draws.std(axis=(1, 2), keepdims=True), 1e-300)
        half = draws.shape[2] // 2
        # R-hat needs two chains, and one chain's halves can stand in for them.
        split = draws if draws.shape[1] > 1 else draws[..., : 2 * half].reshape(-1, 2, half)
        return cls(
            array_stats.ess(draws, method="bulk"),
            array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
            np.nan_to_num(array_stats.rhat(split), nan=1.0),
        )

    @property
    def worst_r_hat(self) -> float:
        return float(self.r_hat.max())

    @property
    def least_ess(self) -> float:
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))


def split_r_hat(draws: Floats) -> Floats:
    """[quantity] of [quantity, chain, draw]. With no ranks, it is quick for thousands of groups."""
    half = draws.shape[2] // 2
    halves = draws[..., :half], draws[..., -half:]
    within = np.hstack([own.var(axis=2, ddof=1) for own in halves]).mean(axis=1)
    between = np.hstack([own.mean(axis=2) for own in halves]).var(axis=1, ddof=1)
    return np.sqrt(1 - 1 / half + between / np.maximum(within, 1e-300))  # type: ignore[no-any-return]
