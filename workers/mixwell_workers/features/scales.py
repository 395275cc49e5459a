"""The units that a fit freezes: how large each group is, and each channel's typical level."""

import numpy as np
from scipy.special import xlogy

from mixwell.panel.panel import Floats, Panel


def typical_levels(exposure: Floats) -> Floats:
    """[channel] The level at which most of [row, channel] is bought: the geometric mean, with each
    row weighted by its own amount. A trickle in quiet periods hardly moves it."""
    total = exposure.sum(axis=0)
    return np.exp(xlogy(exposure, exposure).sum(axis=0) / np.where(total > 0, total, 1))  # type: ignore[no-any-return]


def netness(panel: Panel) -> float:
    """From 0 for a level such as sales, to 1 for a difference such as profit, which is often below
    zero. The mean of a difference says nothing of how large the business is."""
    target = panel.target[panel.observed]
    return float(min(-50 * target[target < 0].sum() / (np.abs(target).sum() or 1), 1))


def group_magnitudes(panel: Panel) -> Floats:
    """[group] The size of its target: its mean or, as far as it is a net figure, its spread."""
    group, target = panel.group[panel.observed], panel.target[panel.observed]
    count = len(panel.group_names)
    rows = np.maximum(np.bincount(group, minlength=count), 1)
    level = np.bincount(group, np.abs(target), count) / rows
    centred = target - (np.bincount(group, target, count) / rows)[group]
    spread, net = np.sqrt(np.bincount(group, centred**2, count) / rows), netness(panel)
    magnitude = level ** (1 - net) * spread**net
    known = magnitude[magnitude > 0]
    return np.where(magnitude > 0, magnitude, known.mean() if len(known) else 1)
