"""A plan's predictions, row by row and added up draw by draw."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.analysis.estimates import ends
from mixwell_workers.analysis.model import FittedModel, in_blocks

COLUMNS = (
    *("mean", "lower", "upper", "mean_lower", "mean_upper"),
    *("base", "difference", "difference_lower", "difference_upper"),
)


@dataclass(frozen=True)
class Forecast:
    rows: pl.DataFrame
    """`COLUMNS`, in units of the target."""
    sums: list[Floats]
    """For each way of adding up, [expected, with noise or base; bucket; draw] times value."""

    @classmethod
    def of(
        cls,
        model: FittedModel,
        plan: Panel,
        base: Panel,
        rows: Mask,
        buckets: list[Ints],
        interval: float,
        seed: int,
        cores: int = 1,
    ) -> "Forecast":
        """Each of `buckets` [row] numbers the bucket that a row is added to."""
        predictor, unscaled = model.on(plan), np.ones((1, len(plan.channels)))
        unchanged = np.array_equal(plan.exposure, base.exposure) and np.array_equal(
            plan.history, base.history
        )
        base_predictor = None if unchanged else model.on(base)
        # Seeded like a fit's own rows, so that the unchanged plan repeats their intervals.
        rows_before = np.cumsum(rows) - 1

        def predict(block: Ints) -> tuple[Floats, list[tuple[Ints, Floats]]]:
            expected = next(predictor.expected(block, unscaled))
            random = np.random.default_rng([seed, rows_before[block[0]]])
            seen = predictor.observed(block, expected, random)
            before = next(base_predictor.expected(block, unscaled)) if base_predictor else expected
            draws, parts = np.stack([expected, seen, before]), []
            for bucket in buckets:
                present = np.unique(bucket[block])
                weights = (bucket[block] == present[:, None]) * plan.value[block]
                parts.append((present, weights @ draws))
            return _lines(draws, interval), parts

        lines = []
        sums = [np.zeros((3, bucket[rows].max() + 1, model.draws)) for bucket in buckets]
        for own, parts in in_blocks(predictor.block_rows, rows, cores, predict):
            lines.append(own)
            for total, (present, part) in zip(sums, parts, strict=True):
                total[:, present] += part
        return cls(_table(np.hstack(lines)), sums)


def summarised(sums: Floats, interval: float) -> pl.DataFrame:
    """`COLUMNS` for each bucket of one of `Forecast.sums`."""
    return _table(_lines(sums, interval))


def numbered(keys: Ints, rows: Mask) -> Ints:
    """[row] The rank of each row's key among the different keys of these rows."""
    return np.searchsorted(np.unique(keys[rows]), keys)


def _lines(draws: Floats, interval: float) -> Floats:
    expected, seen, base = draws
    difference = expected - base
    return np.vstack(
        [
            *(expected.mean(axis=1), ends(seen, interval), ends(expected, interval)),
            *(base.mean(axis=1), difference.mean(axis=1), ends(difference, interval)),
        ]
    )


def _table(lines: Floats) -> pl.DataFrame:
    return pl.DataFrame(dict(zip(COLUMNS, lines, strict=True)))
