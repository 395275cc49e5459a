"""The form of a Bayesian model, and the scales that are frozen when it is fitted."""

from dataclasses import replace
from typing import Self

import numpy as np

from mixwell.models.kernels import KERNELS, Kernel
from mixwell.models.resolved import ResolvedBayes
from mixwell.models.saturations import SATURATIONS, Saturation
from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.base import Schema, settled
from mixwell.schemas.bayes import COUNT_LIKELIHOODS, Likelihood
from mixwell.schemas.problems import invalid
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.lags import Timeline
from mixwell_workers.features.scales import group_magnitudes, typical_levels

STEP = 1e-5


class ChannelForm(Schema):
    kernel: str
    saturation: str
    free_slope: bool
    normalise: bool
    per_size: bool
    """Whether exposure is divided by its group's relative size."""
    typical: float
    """Inside the model, exposure is a multiple of this."""
    typical_frequency: float | None = None
    """Likewise, where exposure is reach."""
    time_varying: bool = False

    @property
    def carryover(self) -> Kernel:
        return KERNELS[self.kernel]

    @property
    def curve(self) -> Saturation:
        return SATURATIONS[self.saturation]

    @property
    def parameters(self) -> tuple[bool, ...]:
        """Whether it has a retention, a delay, a half point and a slope, and those of frequency."""
        of_frequency = [bool(self.typical_frequency)] * 2
        return True, self.carryover.peaks_late, self.curve.bends, self.free_slope, *of_frequency

    def marginal(self, half: Floats, slope: Floats) -> Floats:
        """[draw] What a unit of exposure adds to its term, at the typical level."""
        below, above = self.curve(1 + np.array([[-STEP], [STEP]]), half, slope)
        return (above - below) / (2 * STEP * self.typical)  # type: ignore[no-any-return]


class Structure(Schema):
    likelihood: Likelihood
    log_amounts: bool = False
    """Whether amounts have a log link, as counts always do."""
    max_lag: int
    calendar: Calendar
    channels: list[ChannelForm]
    group_size: dict[str, float]
    """Relative to the average group: from the size column or, for a continuous target without
    one, from the target."""
    size_unit: float | None
    """The mean of the size column."""
    target_unit: float
    """What 1 on the link scale is in the target's units, for a group of average size. 1 with
    a log link."""

    @classmethod
    def of(cls, panel: Panel, model: ResolvedBayes) -> Self:
        seen, groups = panel.observed, len(panel.group_names)
        magnitude = np.abs(panel.target[seen])
        if panel.size is not None:
            sizes = panel.group_means(panel.size)
        elif model.is_count:
            sizes = np.ones(groups)
        else:
            sizes = group_magnitudes(panel)
        relative = sizes / sizes.mean()
        row_size = relative[panel.group] if panel.size is None else panel.size / sizes.mean()

        forms = []
        for index, (channel, exposure) in enumerate(
            zip(model.channels, panel.exposure.T, strict=True)
        ):
            bends = SATURATIONS[channel.saturation].bends
            active = exposure > 0
            is_flag = not active.any() or np.ptp(exposure[active]) == 0
            per_size = not is_flag and (bends or not model.is_count)
            scaled = exposure / relative[panel.group] if per_size else exposure
            frequency = None
            if channel.frequency:
                frequency = np.average(
                    settled(panel.ad_frequency)[:, index], weights=exposure + 1e-300
                )
            forms.append(
                ChannelForm(
                    kernel=channel.kernel,
                    saturation=channel.saturation,
                    free_slope=channel.free_slope,
                    normalise=channel.normalise,
                    per_size=per_size,
                    typical=typical_levels(scaled[:, None])[0],
                    typical_frequency=frequency,
                    time_varying=channel.time_varying,
                )
            )
        calendar = Calendar.of(panel, model, model.is_count, model.follows_levels and groups > 1)
        return cls(
            likelihood=model.likelihood,
            log_amounts=model.is_multiplicative and not model.is_count,
            max_lag=model.max_lag,
            # Levels that shift take the place of bends.
            calendar=calendar.model_copy(update={"bends": 0}) if model.follows_levels else calendar,
            channels=forms,
            group_size=dict(zip(panel.group_names, relative, strict=True)),
            size_unit=None if panel.size is None else sizes.mean(),
            target_unit=1.0 if model.is_multiplicative else magnitude.sum() / row_size[seen].sum(),
        )

    @property
    def is_count(self) -> bool:
        return self.likelihood in COUNT_LIKELIHOODS

    @property
    def is_multiplicative(self) -> bool:
        return self.is_count or self.log_amounts

    def sizes(self, panel: Panel) -> Floats:
        """[group] Relative to the average fitted group."""
        new = [name for name in panel.group_names if name not in self.group_size]
        if new and panel.size is None and not self.is_count:
            raise invalid(
                "unknown_group",
                f"The fit has no group `{new[0]}`, and without `columns.size` it cannot tell how "
                "large a new group is. Refit with a size column.",
            )
        relative = np.ones(len(panel.group_names))
        if panel.size is not None:
            relative = panel.group_means(panel.size) / settled(self.size_unit)
        pairs = zip(panel.group_names, relative, strict=True)
        return np.array([self.group_size.get(name, size) for name, size in pairs])

    def multiplier(self, panel: Panel) -> Floats:
        """[row] The mean target is this times the inverse link."""
        if self.is_count:
            return np.ones(len(panel)) if panel.size is None else panel.size
        if panel.size is None:
            return self.target_unit * self.sizes(panel)[panel.group]
        return self.target_unit * panel.size / settled(self.size_unit)

    def timeline(self, panel: Panel) -> Timeline:
        """Exposure in multiples of each channel's typical level."""
        per_size = np.array([form.per_size for form in self.channels], dtype=bool)
        unit = np.where(per_size, self.sizes(panel)[:, None], 1.0)
        unit *= [form.typical for form in self.channels]
        scaled = replace(
            panel, exposure=panel.exposure / unit[panel.group], history=panel.history / unit
        )
        return Timeline.of(scaled, self.max_lag)

    def frequencies(self, panel: Panel) -> Timeline | None:
        """In multiples of each channel's typical frequency."""
        if panel.ad_frequency is None:
            return None
        unit = [form.typical_frequency or 1 for form in self.channels]
        scaled = replace(panel, exposure=panel.ad_frequency / unit)
        return Timeline.of(scaled.with_steady_history(self.max_lag), self.max_lag)

    def baseline(self, panel: Panel) -> Floats:
        """[row, column] The controls, then the calendar's terms."""
        return np.hstack([panel.controls, self.calendar.columns(panel)])
