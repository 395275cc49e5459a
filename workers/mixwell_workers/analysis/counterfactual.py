"""The one question that every result asks: what would the target add up to, if...?"""

import numpy as np

from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell_workers.analysis.model import BLOCK_CELLS, FittedModel, in_blocks


def totals(
    model: FittedModel,
    panel: Panel,
    rows: Mask,
    scales: Floats | None = None,
    by: Ints | None = None,
    cores: int = 1,
    unscaled: Panel | None = None,
) -> Floats:
    """[variant, bucket, draw] The expected target times its value, summed over `rows`.

    Each line of `scales` [variant, channel] multiplies whole channels; by default there is one
    variant, the panel as it is. `by` [row] numbers each row's bucket; by default there is one.
    """
    variants = np.ones((1, len(panel.channels))) if scales is None else scales
    bucket = np.zeros(len(panel), dtype=np.int64) if by is None else by
    predictor = model.on(panel, unscaled)

    def add_up(block: Ints) -> tuple[Ints, Floats]:
        present = np.unique(bucket[block])
        weights = (bucket[block] == present[:, None]) * panel.value[block]
        means = predictor.expected(block, variants)
        return present, np.stack([weights.astype(mean.dtype, copy=False) @ mean for mean in means])

    sums = np.zeros((len(variants), bucket.max() + 1, model.draws))
    size = min(predictor.block_rows, BLOCK_CELLS // model.draws)
    for present, part in in_blocks(size, rows, cores, add_up):
        sums[:, present] += part
    return sums


def one_at_a_time(channels: int, factors: list[float]) -> Floats:
    """[channel x factor, channel] Scales that multiply one channel and leave the others."""
    alone = np.repeat(np.eye(channels, dtype=bool), len(factors), axis=0)
    return np.where(alone, np.tile(factors, channels)[:, None], 1.0)


def overlap_weights(lost: Floats) -> Floats:
    """[channel, row] Where channels overlap or reinforce each other, removing them one by one
    does not add up to removing all. Each gets this part of the difference."""
    size = np.abs(lost).sum(axis=0)
    even = np.full_like(lost, 1 / max(len(lost), 1))
    return np.divide(np.abs(lost), size, out=even, where=size > 0)
