"""Each row's past exposure. Lags follow the time column and never cross groups."""

from dataclasses import dataclass

import numpy as np

from mixwell.panel.panel import Floats, Ints, Mask, Panel


@dataclass(frozen=True)
class Timeline:
    """Every group's periods laid end to end, with its history in front and zeros in its gaps."""

    values: Floats
    """[slot, channel]"""
    slot: Ints
    """[row] Where each row of the panel stands. Lag k of a row is k slots earlier."""
    max_lag: int

    @classmethod
    def of(cls, panel: Panel, max_lag: int) -> Timeline:
        starts_group = np.diff(panel.group, prepend=-1) != 0
        # A gap longer than the lags is as good as one just that long.
        step = np.minimum(np.diff(panel.period, prepend=0), max_lag)
        slot = np.cumsum(np.where(starts_group, max_lag, step)) - 1
        values = np.zeros((slot[-1] + 1, len(panel.channels)))
        values[slot] = panel.exposure
        before = slot[starts_group, None] - np.arange(1, max_lag)
        values[before] = panel.history[:, None, :]
        return cls(values, slot, max_lag)

    def lagged(self, channel: int, rows: Ints | slice = slice(None)) -> Floats:
        """[row, lag]"""
        windows = np.lib.stride_tricks.sliding_window_view(self.values[:, channel], self.max_lag)
        return np.ascontiguousarray(windows[:, ::-1][self.slot[rows] - self.max_lag + 1])


def follows_previous(panel: Panel) -> Mask:
    """[row] Whether the row before it is the same group's previous period."""
    return (np.diff(panel.group, prepend=-1) == 0) & (np.diff(panel.period, prepend=0) == 1)
