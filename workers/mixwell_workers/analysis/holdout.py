"""Judging a model on periods that it has not seen."""

from dataclasses import replace

import numpy as np

from mixwell.data.panel import Mask, Panel


def final_periods(panel: Panel, periods: int) -> Mask:
    """[row] The last so many periods in which any target was observed."""
    return panel.period >= np.unique(panel.period[panel.observed])[-periods]  # type: ignore[no-any-return]


def without_targets(panel: Panel, hidden: Mask) -> Panel:
    return replace(panel, target=np.where(hidden, np.nan, panel.target))
