"""Each group's level of counts: where it has been, where it stands, and how it may go on."""

import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import lfilter
from scipy.special import digamma, polygamma

from mixwell.panel.panel import Floats, Ints, Panel

# Groups take their futures from different stretches of one stock of this many further paths.
SPARE_PATHS = 2048


def waiting(pool: Floats, age: Ints, is_first: Floats) -> Floats:
    """[row, variant] What a new group's waiting pool brings, in multiples of its usual rate."""
    size, retention, of_first = pool
    whole = size * (1 + is_first[:, None] * (of_first - 1))
    return whole * (1 - retention) * retention ** age[:, None]  # type: ignore[no-any-return]


def log_gamma_moments(variance: Floats) -> Floats:
    """[mean or sd, ...] Of the log of a gamma variable with a mean of 1."""
    return np.array([digamma(1 / variance) + np.log(variance), polygamma(1, 1 / variance) ** 0.5])


def log_sd(variance: Floats) -> Floats:
    """Of a lognormal that stands for a gamma: between those with its variance and its log's."""
    return np.sqrt(2 * np.log1p(variance / 2))


@dataclass(frozen=True)
class Levels:
    """On the log scale, on top of the groups' intercepts."""

    groups: Any
    """[group] Text."""
    span: Ints
    """[first or last, group] Its periods with a target."""
    past: Floats
    """Each group's level in each period of its span, end to end."""
    present: Floats
    """[lasting or moving part, group, draw] In its last period."""
    variances: Floats
    """[lasting or moving part] Relative to the square of the mean."""
    retention: Floats
    pool: Floats
    """[size, retention or factor for the first groups, 1] See `waiting`."""

    def newcomer(self, random: np.random.Generator) -> Floats:
        """[draw] A new group's lasting level, less the mean log level of all groups."""
        drawn = random.gamma(1 / self.variances[0], self.variances[0], self.present.shape[2])
        return np.log(drawn + 1e-300) - log_gamma_moments(np.array(self.variances.sum()))[0]  # type: ignore[no-any-return]


class Wandering:
    """Levels, bound to a panel. A group's future is the same in every scenario."""

    def __init__(self, levels: Levels, panel: Panel) -> None:
        self._levels, draws = levels, levels.present.shape[2]
        known = {name: line for line, name in enumerate(levels.groups.tolist())}
        self._line = np.array([known.get(name, -1) for name in panel.group_names])[panel.group]
        (first, last), lengths = levels.span[:, self._line], np.diff(levels.span, axis=0)[0] + 1
        start = (np.cumsum(lengths) - lengths)[self._line]
        self._past = levels.past[start + np.clip(panel.period, first, last) - first]
        last = np.where(self._line < 0, panel.first_period[panel.group] - 1, last)
        self._ahead = np.maximum(panel.period - last, 0)

        # Line 0 is where a new group starts. The later ones are what has been added since.
        kept, pairs = (
            float(levels.retention),
            (int(self._ahead.max()) + 1, (draws + SPARE_PATHS) // 2),
        )
        shocks = np.random.default_rng(0).standard_normal(pairs) * log_sd(levels.variances[1])
        shocks[1:] = lfilter([np.sqrt(1 - kept**2)], [1, -kept], shocks[1:], axis=0)
        paths = np.stack([shocks, -shocks], axis=-1).reshape(len(shocks), -1)
        self._paths = np.lib.stride_tricks.sliding_window_view(paths, draws, axis=1)
        keys = np.array([zlib.crc32(name.encode()) for name in panel.group_names])[panel.group]
        self._stretch, self._sign = keys % SPARE_PATHS & ~1, 1 - 2 * (keys % 2)

    def level(self, rows: Ints) -> Floats:
        """[row, draw or 1]"""
        levels, is_later = self._levels, self._ahead[rows] > 0
        if not is_later.any():
            return self._past[rows, None]  # type: ignore[no-any-return]
        level: Floats = np.repeat(
            self._past[rows, None].astype(float), levels.present.shape[2], axis=1
        )
        rows, usual = rows[is_later], -(log_sd(levels.variances[1]) ** 2) / 2
        ahead, stretch, sign = self._ahead[rows], self._stretch[rows], self._sign[rows, None]
        lasting, moving = levels.present[:, self._line[rows]]
        is_new = self._line[rows] < 0
        lasting[is_new], moving[is_new] = 0, usual + (sign * self._paths[0, stretch])[is_new]
        kept = levels.retention ** ahead[:, None]
        level[is_later] = (
            lasting + usual + kept * (moving - usual) + sign * self._paths[ahead, stretch]
        )
        return level
