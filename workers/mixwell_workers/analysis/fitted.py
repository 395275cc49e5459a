"""Results row by row: fitted values, and a decomposition that adds up to them."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.analysis.counterfactual import one_at_a_time, overlap_weights
from mixwell_workers.analysis.estimates import ends
from mixwell_workers.analysis.model import FittedModel, in_blocks


@dataclass(frozen=True)
class FittedRows:
    panel: Panel
    """Only the rows that were asked about."""
    mean: Floats
    """[row]"""
    mean_ends: Floats
    """[lower or upper, row] The interval of the mean."""
    predictive_ends: Floats
    """[lower or upper, row] The interval of the target itself."""
    baseline: Floats
    """[row] The mean with no channel at all."""
    contributions: Floats
    """[channel, row] The mean lost without each channel alone."""

    @classmethod
    def of(
        cls,
        model: FittedModel,
        panel: Panel,
        rows: Mask,
        interval: float,
        seed: int,
        cores: int = 1,
    ) -> FittedRows:
        count = len(panel.channels)
        scales = np.vstack([np.ones(count), np.zeros(count), one_at_a_time(count, [0.0])])
        predictor = model.on(panel)

        def summarise(block: Ints) -> Floats:
            variants = predictor.expected(block, scales)
            expected = next(variants)
            seen = predictor.observed(block, expected, np.random.default_rng([seed, block[0]]))
            lines = [ends(expected, interval), ends(seen, interval), expected.mean(axis=1)]
            return np.vstack([*lines, *(variant.mean(axis=1) for variant in variants)])

        lines = np.hstack(list(in_blocks(predictor.block_rows, rows, cores, summarise)))
        return cls(
            panel.take(rows), lines[4], lines[:2], lines[2:4], lines[5], lines[4] - lines[6:]
        )

    def fitted_table(self) -> pl.DataFrame:
        return self.panel.keys().with_columns(
            actual=pl.Series(self.panel.target, nan_to_null=True),
            mean=self.mean,
            lower=self.predictive_ends[0],
            upper=self.predictive_ends[1],
            mean_lower=self.mean_ends[0],
            mean_upper=self.mean_ends[1],
        )

    def decomposition_table(self) -> pl.DataFrame:
        """One line per row and part: the baseline (a null `channel`), then each channel.

        `part` has a channel's share of any overlap too, so a row's parts add up to its mean.
        """
        lost = self.contributions
        shared = lost + overlap_weights(lost) * (self.mean - self.baseline - lost.sum(axis=0))
        keys, value = self.panel.keys(), self.panel.value
        parts = zip(
            [None, *self.panel.channels], [self.baseline, *lost], [self.baseline, *shared],
            strict=True,
        )  # fmt: skip
        return pl.concat(
            keys.with_columns(
                channel=pl.lit(name, dtype=pl.String),
                contribution=alone * value,
                part=part * value,
            )
            for name, alone, part in parts
        )

    def errors(self) -> dict[str, float | None]:
        """The error of the mean, and the part of the targets that its intervals hold."""
        seen = self.panel.observed
        actual, (lower, upper) = self.panel.target[seen], self.predictive_ends[:, seen]
        coverage = float(np.mean((lower <= actual) & (actual <= upper))) if seen.any() else None
        return {**errors(actual, self.mean[seen]), "coverage": coverage}


def rmse(actual: Floats, predicted: Floats) -> float:
    return float(np.sqrt(np.mean((actual - predicted) ** 2)))


def errors(actual: Floats, predicted: Floats) -> dict[str, float | None]:
    """RMSE, NRMSE (over the range), MAPE (as a fraction) and R², or null where undefined."""
    if not len(actual):
        return dict.fromkeys(["rmse", "nrmse", "mape", "r2"])
    error = rmse(actual, predicted)
    spread = float(np.ptp(actual))
    return {
        "rmse": error,
        "nrmse": error / spread if spread else None,
        "mape": float(np.mean(np.abs(1 - predicted / actual))) if actual.all() else None,
        "r2": 1 - error**2 / float(actual.var()) if spread else None,
    }
