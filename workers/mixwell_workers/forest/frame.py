"""How a panel becomes a forest's inputs: the scales and centres that are frozen at fit time."""

from typing import Literal, Self

import numpy as np

from mixwell.models.baseline import are_tallies
from mixwell.models.kernels import KERNELS
from mixwell.models.resolved import ResolvedForest
from mixwell.models.saturations import SATURATIONS, Saturation
from mixwell.panel.panel import Floats, Ints, Mask, Panel
from mixwell.schemas.base import Schema
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.scales import group_magnitudes, typical_levels


class Frame(Schema):
    """Puts every group on the scale of the average one, so that they can share one model."""

    calendar: Calendar
    max_lag: int
    counts: bool
    kernels: list[str]
    """[channel]"""
    saturation: Literal["hill", "log"]
    groups: list[str]
    """Those that had a target to learn from."""
    level: list[float]
    """[group] Its target per unit of size, relative to that of the average row."""
    mean_size: float
    channel_grows: list[bool]
    """[channel] Whether it grows with its group, like spend and unlike visits or a price."""
    control_grows: list[bool]
    is_tally: list[bool]
    """[channel] Whether it is small whole numbers, such as visits."""
    typical: list[float]
    """[channel] The level at which most of it is bought."""
    control_centre: list[float]
    control_spread: list[float]

    @classmethod
    def of(cls, panel: Panel, settings: ResolvedForest) -> Self:
        seen, counts = panel.take(panel.observed), settings.counts
        size = np.ones(len(seen)) if seen.size is None else seen.size
        level = _levels(seen, size / size.mean(), settings)
        reach = level[seen.group] if seen.size is None else size / size.mean()
        is_tally = are_tallies(seen.exposure)
        channel_grows = _grows_with(reach, seen.exposure, seen.group) & ~is_tally
        control_grows = _grows_with(reach, seen.controls, seen.group)
        exposure = seen.exposure / reach[:, None] ** channel_grows
        controls = seen.controls / reach[:, None] ** control_grows
        is_flag = np.isin(controls, (0, 1)).all(axis=0)
        varies = np.ptp(controls, axis=0) > 0
        return cls(
            calendar=Calendar.of(panel, settings, counts, counts and len(seen.group_names) > 1),
            max_lag=settings.max_lag,
            counts=counts,
            kernels=[
                channel.kernel for channel in settings.channels if channel.name in panel.channels
            ],
            saturation="log" if settings.counts else "hill",
            groups=seen.group_names,
            level=level.tolist(),
            mean_size=size.mean(),
            channel_grows=channel_grows.tolist(),
            control_grows=control_grows.tolist(),
            is_tally=is_tally.tolist(),
            typical=typical_levels(exposure).tolist(),
            control_centre=np.where(is_flag, 0, controls.mean(axis=0)).tolist(),
            control_spread=np.where(varies & ~is_flag, controls.std(axis=0), 1).tolist(),
        )

    @property
    def curve(self) -> Saturation:
        return SATURATIONS[self.saturation]

    def lag_weights(self, channel: int, retention: Floats, delay: Floats) -> Floats:
        """[lag, draw] Of the channels' parameters, each [channel] or [channel, draw]."""
        kernel = KERNELS[self.kernels[channel]]
        return kernel.normalised(retention[channel], delay[channel], self.max_lag)

    def known_group(self, panel: Panel) -> Ints:
        """[row] The index into `groups`, or -1 for a group that the fit has not seen."""
        places = {name: index for index, name in enumerate(self.groups)}
        return np.array([places.get(name, -1) for name in panel.group_names])[panel.group]

    def size(self, panel: Panel) -> Floats:
        """[row] Relative to the average row."""
        return np.ones(len(panel)) if panel.size is None else panel.size / self.mean_size

    def scale(self, panel: Panel) -> Floats:
        """[row] What turns the average group's target into this row's."""
        return self.size(panel) * self._level(panel)

    def exposure_unit(self, panel: Panel) -> Floats:
        """[row, channel] The exposure that counts as typical in this row."""
        return np.array(self.typical) * self._reach(panel) ** np.array(self.channel_grows)

    def columns(self, panel: Panel) -> Floats:
        """[row, term] The calendar's terms, then the controls."""
        return np.hstack([self.calendar.columns(panel), self.controls(panel)])

    def controls(self, panel: Panel) -> Floats:
        """[row, control term] Flags, or standardised numbers."""
        controls = panel.controls / self._reach(panel) ** np.array(self.control_grows)
        return (controls - self.control_centre) / self.control_spread

    def _level(self, panel: Panel) -> Floats:
        return np.append(self.level, 1.0)[self.known_group(panel)]  # type: ignore[no-any-return]

    def _reach(self, panel: Panel) -> Floats:
        return (self._level(panel) if panel.size is None else self.size(panel))[:, None]


def _levels(seen: Panel, size: Floats, settings: ResolvedForest) -> Floats:
    if not (settings.counts or settings.preset):
        # A stated size says how large effects are, whatever the level of the target.
        magnitudes = group_magnitudes(seen) if seen.size is None else np.ones(len(seen.group_names))
        return magnitudes / magnitudes[seen.group].mean()
    totals, sizes = np.bincount(seen.group, np.abs(seen.target)), np.bincount(seen.group, size)
    if not totals.any():
        return np.ones(len(totals))
    overall = totals.sum() / sizes.sum()
    if settings.counts:
        # One more event at the overall rate keeps a site with none from being written off.
        return (totals + 1) / (sizes * overall + 1)
    return np.maximum(totals / sizes / overall, 1e-6)


def _grows_with(reach: Floats, columns: Floats, group: Ints) -> Mask:
    """[column] Whether its groups are more alike once it is divided by their reach."""
    rows = np.bincount(group)
    log_reach = np.log(np.bincount(group, reach) / rows)
    grows = np.zeros(columns.shape[1], dtype=bool)
    for index, column in enumerate(columns.T):
        heights = np.bincount(group, np.abs(column)) / rows
        used = heights > 0
        if used.sum() > 1 and not np.isin(column, (0, 1)).all():
            log_height = np.log(heights[used])
            grows[index] = np.var(log_height - log_reach[used]) < 0.7 * np.var(log_height)
    return grows
