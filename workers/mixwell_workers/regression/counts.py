"""Counts as a regression: the filter's likelihood, linearised afresh after each step."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from mixwell.panel.panel import Floats, Ints, Panel
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.levels import waiting
from mixwell_workers.features.movement import Movement, weeks_per_period
from mixwell_workers.regression.baseline import Baseline, Paths, Terms
from mixwell_workers.regression.filtering import Dynamics, Filtered, Gains, Histories
from mixwell_workers.regression.priors import Pair

# How much a log rate is taken to vary, and the prior sd of its mean.
SPREAD, LEVEL_SD = 0.5, 2.5
# Prior sds of the log rate. All but the first are guesses, which the data correct.
FIXED_SD = {"weekday": 0.5, "length": 0.5}
GUESSED_SD = {"trend": 0.03, "season": 0.08, "holiday": 0.15, "start_up": 0.1, "region": 0.3}
WEEKLY_SHIFT, WEEKLY_REGIONAL_SHIFT = 0.005, 0.045
MOST_KNOTS, MOST_REGIONAL_KNOTS, ALL_REGIONAL_KNOTS = 24, 12, 160
# Normal priors of logarithms, but for the last, which is a logit. Times are in weeks.
PRIORS: dict[str, Pair] = {
    "lasting": (-0.9, 1.5),
    "moving": (-3.5, 2.0),
    "half_life": (2.6, 0.8),
    "dispersion": (-2.3, 2.5),
    "pool": (0.0, 2.0),
    "pool_half_life": (0.7, 0.7),
    "first_are_new": (1.0, 2.0),
}
ABSENT: Pair = (-40.0, 1e-3)
NUDGE, LONGEST_STEP = 1e-4, 1.0
# The prior sd of the log level's slope on a group's usual exposure, in sds between groups.
TARGETING_SD = 0.5


@dataclass(frozen=True)
class Process:
    """What the counts do besides following the regression: see `PRIORS`."""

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


@dataclass(frozen=True)
class CountBaseline(Baseline):
    """Its target and columns stand for the counts near the last fit. Some of the columns are
    `nuisance` ones, which are no part of the rate: they only keep what the filter may have missed
    from being credited to the channels."""

    offset: Floats
    """[row] The part of the log rate that is known."""
    columns: Floats
    """[row, shared column] As they enter the log rate."""
    coefficients: Floats
    """[shared column]"""
    channels: Floats
    """[row] What they add to the log rate."""
    usual_exposure: Floats
    """[row, channel]"""
    process: Process
    regional: Paths

    @classmethod
    def around(
        cls,
        seen: Panel,
        offset: Floats,
        calendar: Calendar,
        columns: list[Terms],
        process: Process,
        usual_exposure: Floats,
    ) -> Self:
        """`columns` come first among the shared terms, and the common intercept last."""
        rows, weeks, regions = len(seen), process.weeks, calendar.regions
        last = calendar.last_period * calendar.trend
        knots = min(MOST_REGIONAL_KNOTS, ALL_REGIONAL_KNOTS // max(len(regions), 1) + 1)
        common, regional = Paths.shifting(last, MOST_KNOTS), Paths.shifting(last, knots)
        steps = regional.steps(seen, WEEKLY_REGIONAL_SHIFT * np.sqrt(weeks), "regional_shift")
        region = np.array(seen.regions or [""] * len(seen.group_names))[seen.group, None]
        doubts = np.r_[np.minimum(process.prior[1], 1), [TARGETING_SD] * usual_exposure.shape[1]]
        shared = Terms.joined(
            [
                *columns,
                common.steps(seen, WEEKLY_SHIFT * np.sqrt(weeks), "shift"),
                *(replace(steps, columns=steps.columns * (region == name)) for name in regions),
                Terms.of(np.zeros((rows, len(doubts))), "nuisance", doubts),
                Terms.of(np.ones((rows, 1)), "intercept", LEVEL_SD),
            ]
        )
        own, nothing = Terms.of(np.zeros((rows, 1)), "intercept", 1.0), np.zeros(rows)
        return cls(
            *(seen, nothing, nothing, shared, own, [common], None, offset, shared.columns),
            *(np.zeros(len(shared.sd)), nothing, usual_exposure, process, regional),
        ).relinearised(np.zeros(len(shared.sd)), nothing)

    def relinearised(self, coefficients: Floats, channels: Floats) -> Self:
        change = self.columns @ (coefficients - self.coefficients) + channels - self.channels
        part = 1 / max(np.abs(change).max() / LONGEST_STEP / 2, 1)
        coefficients = self.coefficients + part * (coefficients - self.coefficients)
        channels = self.channels + part * (channels - self.channels)
        baseline, process = self.columns @ coefficients, self.process
        nudged = process.nudged(self.offset + baseline, channels)
        # The channels move only this part of the rate, and not the waiting pool.
        reach = expit(channels - np.log(process.waiting(process.estimate[:, None])[:, 0] + 1e-300))
        errors = replace(nudged.linearised(), reach=reach)
        slopes = np.log(process.histories.by_row(nudged.mean[:, 1:] / nudged.mean[:, :1])) / NUDGE
        # The data have yet to show this part of a group's lasting level.
        unknown = errors.of(1 / reach[:, None])
        undone = errors.undone(np.c_[slopes, unknown * self.usual_exposure, errors.residual])
        columns = self.columns / reach[:, None]
        columns[:, self.shared.where("nuisance")] = undone[:, :-1]
        return replace(
            self,
            target=baseline / reach + channels + undone[:, -1],
            precision=errors.precision,
            shared=replace(self.shared, columns=columns),
            errors=errors,
            coefficients=coefficients,
            channels=channels,
            process=process.stepped(nudged),
        )

    def regional_movement(self, shared: Floats, sd: Floats) -> list[Movement]:
        """From the coefficients [column, draw] and their prior sds."""
        regions, own = tuple(sorted(set(self.seen.regions))), self.shared.where("regional_shift")
        if not len(own):
            return []
        steps = Terms.of(np.empty((0, len(own) // len(regions))), "shift", 1.0)
        by_region = shared[own].reshape(len(regions), len(steps.sd), -1)
        found = self.regional.movement(steps, by_region, sd[own].reshape(len(regions), -1), regions)
        return [replace(found, regional=np.array(True))]

    @property
    def rates(self) -> Floats:
        """[row] The expected counts at a level of 1."""
        pool = self.process.waiting(self.process.estimate[:, None])[:, 0]
        return np.exp(self.offset + self.columns @ self.coefficients) * (
            np.exp(self.channels) + pool
        )


def calendar_terms(seen: Panel, calendar: Calendar) -> Terms:
    terms = calendar.terms
    names: list[str] = [term.name for term in terms]
    sd = [(FIXED_SD | GUESSED_SD)[term.name] / max(term.harmonic, 1) for term in terms]
    heavy = np.isin(names, ["season", "holiday", "start_up"])
    return Terms.of(
        calendar.columns(seen), names, np.array(sd), ~np.isin(names, [*FIXED_SD]), heavy
    )


def usual_exposure(seen: Panel, exposure: Floats) -> Floats:
    """[row, channel] What a group's exposure *so far* says of its usual one, in sds between groups.

    Its mean over all rows would not do: where visits follow results, that is itself a result.
    """
    lengths = np.bincount(seen.group)
    first = np.cumsum(lengths) - lengths
    step = np.arange(len(seen)) - first[seen.group]
    at_that_age = np.zeros((step.max() + 1, exposure.shape[1]))
    np.add.at(at_that_age, step, exposure)
    excess = exposure - (at_that_age / np.bincount(step)[:, None])[step]
    sums = np.cumsum(excess, axis=0)
    sums -= (sums - excess)[first][seen.group]
    pairs = (sums * excess - excess**2).sum(axis=0) / max(step.sum(), 1)
    between, whole = np.maximum(pairs, 0), np.mean(excess**2, axis=0)
    return sums * np.sqrt(between) / (step[:, None] * between + whole + 1e-300)  # type: ignore[no-any-return]
