"""From draws to means and intervals."""

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats
from mixwell.schemas.base import Estimate


def ends(draws: Floats, interval: float) -> Floats:
    """[lower or upper, ...] The central interval over the last axis."""
    count = draws.shape[-1]
    # Sorting is several times faster than np.quantile's partitions. These positions give the
    # stated coverage to a new draw even when there are few draws.
    positions = np.clip(np.array([1 - interval, 1 + interval]) / 2 * (count + 1) - 1, 0, count - 1)
    below, above = np.floor(positions).astype(int), np.ceil(positions).astype(int)
    ordered = np.sort(draws, axis=-1)
    low, high = ordered[..., below], ordered[..., above]
    return np.moveaxis(low + (positions - below) * (high - low), -1, 0)  # type: ignore[no-any-return]


def estimate(draws: Floats, interval: float) -> Estimate:
    lower, upper = ends(draws, interval)
    return Estimate(mean=float(draws.mean()), lower=lower, upper=upper)


def band(draws: Floats, interval: float) -> dict[str, Floats]:
    """`mean`, `lower` and `upper` of each line of [line, draw]."""
    lower, upper = ends(draws, interval)
    return {"mean": draws.mean(axis=-1), "lower": lower, "upper": upper}


def returns(gained: Floats, spend: Floats, interval: float) -> pl.DataFrame:
    """Of each line of `gained` [line, draw]. `spend` [line] is NaN for an organic channel."""
    mean, lower, upper = band(gained, interval).values()
    spent = np.where(spend > 0, spend, np.nan)
    columns = {"spend": spend, "contribution": mean, "lower": lower, "upper": upper}
    columns |= {"roi": mean / spent, "roi_lower": lower / spent, "roi_upper": upper / spent}
    columns |= {"cost_per_outcome": spent / np.where(mean > 0, mean, np.nan)}
    return pl.DataFrame(columns, nan_to_null=True)
