"""Whether chains agree, and how many independent draws they are worth."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from arviz_stats.base import array_stats
from scipy.special import ndtri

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
        # ArviZ would rank each quantity three times over, one at a time.
        half = draws.shape[2] // 2
        draws = np.concatenate([draws[..., :half], draws[..., -half:]], axis=2)
        low, median, high = np.quantile(draws, [0.05, 0.5, 0.95], axis=(1, 2), keepdims=True)
        scores = _normal_scores(draws)
        bulk, *tails = array_stats.ess(
            np.stack([scores, draws <= low, draws <= high]), method="mean"
        )
        folded = _normal_scores(np.abs(draws - median))
        r_hat = np.maximum(split_r_hat(scores), split_r_hat(folded))
        return cls(bulk, np.minimum(*tails), np.where(np.ptp(draws, axis=(1, 2)), r_hat, 1.0))

    @property
    def worst_r_hat(self) -> float:
        return float(self.r_hat.max())

    @property
    def least_ess(self) -> float:
        return float(min(self.ess_bulk.min(), self.ess_tail.min()))


def _normal_scores(draws: Floats) -> Floats:
    """Of each draw's rank among all of its quantity's. Ties share a rank, which may be a half."""
    by_quantity = pl.from_numpy(draws.reshape(len(draws), -1).T, orient="row")
    halves = by_quantity.select((pl.all().rank() * 2).cast(pl.Int64)).to_numpy().T
    count = len(by_quantity)
    scores: Floats = ndtri((np.arange(2 * count + 1) / 2 - 3 / 8) / (count + 1 / 4))
    return scores[halves].reshape(draws.shape)


def split_r_hat(draws: Floats) -> Floats:
    """[quantity] of [quantity, chain, draw]. With no ranks, it is quick for thousands of groups."""
    half = draws.shape[2] // 2
    halves = draws[..., :half], draws[..., -half:]
    within = np.hstack([own.var(axis=2, ddof=1) for own in halves]).mean(axis=1)
    between = np.hstack([own.mean(axis=2) for own in halves]).var(axis=1, ddof=1)
    return np.sqrt(1 - 1 / half + between / np.maximum(within, 1e-300))  # type: ignore[no-any-return]
