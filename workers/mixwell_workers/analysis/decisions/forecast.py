"""A plan's predictions, row by row and added up draw by draw."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.planning.scenarios import Scenario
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
        misses: Floats | None = None,
    ) -> Forecast:
        """Each of `buckets` [row] numbers the bucket that a row is added to.

        What would be seen also varies as `misses` [row, replay] do, from row to row.
        """
        predictor, unscaled = model.on(plan), np.ones((1, len(plan.channels)))
        unchanged = all(
            np.array_equal(getattr(plan, name), getattr(base, name))
            for name in ("exposure", "history", "ad_frequency", "controls")
        )
        base_predictor = None if unchanged else model.on(base)
        # Seeded like a fit's own rows, so that the unchanged plan repeats their intervals.
        rows_before = np.cumsum(rows) - 1

        misses = np.zeros((len(plan), 0)) if misses is None else misses
        replays = misses.shape[1]
        mix = np.random.default_rng(seed).spawn(1)[0].standard_normal((replays, model.draws))
        floor = 0 if replays and np.nanmin(plan.target) >= 0 else -np.inf

        def predict(block: Ints) -> tuple[Floats, list[tuple[Ints, Floats]]]:
            expected = next(predictor.expected(block, unscaled))
            random = np.random.default_rng([seed, rows_before[block[0]]])
            likely = np.maximum(expected + misses[block] @ mix / max(replays, 1) ** 0.5, floor)
            seen = predictor.observed(block, likely, random)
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


def assumption_errors(model: FittedModel, scenario: Scenario, cores: int = 1) -> Floats:
    """[row, replay] How far off the mean target would be, were a horizon's assumptions as wrong
    as they would have been at each of several times in the past."""
    situation, plan = scenario.situation, scenario.changed
    rows, errors = situation.planned & situation.in_groups, []
    if situation.horizon:
        for assumed, actual in situation.horizon.replays(plan, situation.panel):
            errors.append(
                row_means(model, actual, rows, cores=cores)[0]
                - row_means(model, assumed, rows, cores=cores)[0]
            )
    misses = np.zeros((len(plan), len(errors)))
    misses[rows] = np.reshape(errors, (len(errors), rows.sum())).T
    return misses


def row_means(
    model: FittedModel,
    panel: Panel,
    rows: Mask,
    scales: Floats | None = None,
    cores: int = 1,
    unscaled: Panel | None = None,
    weights: Floats | None = None,
) -> Floats:
    """[variant, row] What `totals` adds up, before its value and averaged with these weights."""
    predictor = model.on(panel, unscaled)
    variants = np.ones((1, len(panel.channels))) if scales is None else scales
    by_draw = np.full(model.draws, 1 / model.draws) if weights is None else weights

    def means(block: Ints) -> Floats:
        return np.array([own @ by_draw for own in predictor.expected(block, variants)])

    return np.hstack(list(in_blocks(predictor.block_rows, rows, cores, means)))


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
