"""Runs of periods, which are resampled whole because neighbouring errors are alike."""

import numpy as np

from mixwell.panel.panel import Ints, Panel

FEWEST_SHARED_BLOCKS = 20


def random_blocks(panel: Panel, random: np.random.Generator) -> Ints:
    """[row] Its block, numbered from 0 with no gaps.

    Groups share blocks, as they share shocks, unless that would leave too few.
    """
    period = panel.period - panel.period.min()
    length = max(round(float(period.max() + 1) ** (1 / 3)), 1)
    block = (period + random.integers(length)) // length
    if period.max() < FEWEST_SHARED_BLOCKS * length:
        block += panel.group * (block.max() + 1)
    return np.cumsum(np.bincount(block) > 0)[block] - 1
