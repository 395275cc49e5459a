"""What counts do besides following a regression, and how much of each the data show."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.levels import waiting
from mixwell_workers.features.movement import weeks_per_period
from mixwell_workers.regression.filtering import Dynamics, Filtered, Gains, Histories
from mixwell_workers.regression.priors import Pair

# Normal priors of logarithms, but for the last, which is a logit. Times are in weeks.
PRIORS: dict[str, Pair] = {
    "lasting": (-0.9, 1.5),
    "moving": (-4.5, 2.5),
    "half_life": (2.6, 0.8),
    "dispersion": (-2.3, 2.5),
    "pool": (0.0, 2.0),
    "pool_half_life": (0.7, 0.7),
    "first_are_new": (1.0, 2.0),
}
ABSENT: Pair = (-40.0, 1e-3)
NUDGE, LONGEST_STEP = 1e-4, 1.0


@dataclass(frozen=True)
class Process:
    """The parameters of `PRIORS`, and the rows that they act on."""

    histories: Histories
    weeks: float
    """In a period."""
    age: Ints
    """[row]"""
    is_first: Floats
    """[row] 1 where its group was there when the data begin, and so may not be new."""
    prior: Floats
    """[mean or sd, parameter]"""
    estimate: Floats
    """[parameter]"""
    precision: Floats
    """[parameter, parameter]"""

    @classmethod
    def guessed(cls, seen: Panel, calendar: Calendar, stated: dict[str, Pair]) -> Self:
        alone = dict.fromkeys(["lasting", "pool"] * (len(seen.group_names) == 1), ABSENT)
        prior = np.transpose(list((PRIORS | stated | alone).values()))
        age = calendar.age(seen)
        is_first = 1.0 * (age == seen.period)
        weeks, precision = weeks_per_period(seen), np.diag(prior[1] ** -2)
        return cls(Histories.of(seen), weeks, age, is_first, prior, prior[0], precision)

    def dynamics(self, parameters: Floats) -> Dynamics:
        """Of [parameter, variant]."""
        lasting, moving, half_life, dispersion = np.exp(parameters[:4])
        return Dynamics(lasting, moving, 0.5 ** (self.weeks / half_life), dispersion)

    def pool(self, parameters: Floats) -> Floats:
        """[size in periods' worth, retention, or factor for the first groups; variant]"""
        size, half_life = np.exp(parameters[4:6]) / self.weeks
        return np.array([size, 0.5 ** (1 / half_life), expit(parameters[6])])

    def waiting(self, parameters: Floats) -> Floats:
        """[row, variant]"""
        return waiting(self.pool(parameters), self.age, self.is_first)

    @property
    def fitted(self) -> Dynamics:
        return self.dynamics(self.estimate[:, None])

    @property
    def fitted_waiting(self) -> Floats:
        """[row]"""
        return self.waiting(self.estimate[:, None])[:, 0]

    def nudged(self, baseline: Floats, channels: Floats) -> Filtered:
        """At the estimate, and then with each parameter a little higher. Logs are [row]."""
        tried = self.estimate[:, None] + NUDGE * np.eye(len(PRIORS) + 1)[1:]
        rates = np.exp(baseline)[:, None] * (np.exp(channels)[:, None] + self.waiting(tried))
        return Gains.of(self.histories, self.dynamics(tried)).filtered(rates)

    def stepped(self, nudged: Filtered) -> Self:
        """A step towards the mode. The rows' squared scores stand for the curvature."""
        fit, (mean, sd) = nudged.log_likelihood, self.prior
        scores = (fit[:, 1:] - fit[:, :1]) / NUDGE
        precision = scores.T @ scores + np.diag(sd**-2)
        step = np.linalg.solve(precision, scores.sum(axis=0) + (mean - self.estimate) / sd**2)
        step /= max(np.abs(step).max() / LONGEST_STEP, 1)
        return replace(self, estimate=self.estimate + step, precision=precision)
