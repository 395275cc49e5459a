"""An effect that changes over time: a random walk on a channel's size, through a few knots.

Its steps are columns of the baseline, along the channel's term as the pilot has it. So they are
integrated out, and how large they are is learned, which shrinks them toward a constant effect.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats, Ints
from mixwell_workers.features.movement import Movement, tents
from mixwell_workers.regression.baseline import Paths, Terms
from mixwell_workers.regression.pilot import Pilot

KNOTS = 12
# A guess at the change over the whole series, in prior sds of the channel's size.
CHANGE = 0.5


@dataclass(frozen=True)
class Drift:
    channel: int
    paths: Paths
    """Each leaves the channel's total as it is, so that its size keeps its meaning."""
    terms: Terms

    @classmethod
    def of(cls, pilot: Pilot, channel: int) -> Self:
        period, term = pilot.baseline.seen.period, pilot.terms(pilot.normals)[:, channel]
        paths = Paths.shifting(int(period.max()), KNOTS)
        in_time = tents(period / paths.spacing, len(paths.shifts))
        weights = (term * pilot.media.channels[channel].share_weight[: pilot.rows]) @ in_time
        paths = replace(paths, shifts=paths.shifts - weights @ paths.shifts / (weights.sum() or 1))
        sd = CHANGE * pilot.media.spread(pilot.normals)[channel] / np.sqrt(len(paths.shifts))
        columns = term[:, None] * (in_time @ paths.shifts)
        return cls(channel, paths, Terms.of(columns, f"drift {channel}", sd + 1e-30, True))

    def steps(self, period: Ints) -> Floats:
        """[row, step] What each adds to the size in these periods."""
        knots = len(self.paths.shifts)
        place = np.minimum(period / self.paths.spacing, knots - 1)
        return tents(place, knots) @ self.paths.shifts  # type: ignore[no-any-return]

    def columns(self, pilot: Pilot) -> Ints:
        """Among the baseline's shared ones."""
        return pilot.baseline.shared.where(f"drift {self.channel}")

    def movement(self, pilot: Pilot, shared: Floats, per_size: Floats) -> Movement:
        """Of its coefficient, from draws of the `shared` ones and of the factor to its size."""
        columns, sd = self.columns(pilot), pilot.variances.shared.sd(pilot.baseline.shared)
        steps = Terms.of(np.empty((0, len(columns))), "shift", 1.0)
        drawn, step_sd = shared[None, columns] / per_size, sd[None, columns] / np.median(per_size)
        return self.paths.movement(steps, drawn, step_sd, ())
