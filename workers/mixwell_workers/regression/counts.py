"""Counts as a regression: the filter's likelihood, linearised afresh after each step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import expit

from mixwell.panel.panel import Floats, Panel
from mixwell_workers.features.calendar import Calendar
from mixwell_workers.features.movement import Movement
from mixwell_workers.regression.baseline import Baseline, Paths, Terms
from mixwell_workers.regression.dynamics import NUDGE, Process
from mixwell_workers.regression.filtering import Filtered, Gains, Histories

# How much a log rate is taken to vary, and the prior sd of its mean.
SPREAD, LEVEL_SD = 0.5, 2.5
# Prior sds of the log rate. All but the first are guesses, which the data correct.
FIXED_SD = {"weekday": 0.5, "length": 0.5}
GUESSED_SD = {
    "trend": 0.02,
    "trend_bend": 0.1,
    "season": 0.08,
    "holiday": 0.15,
    "start_up": 0.1,
    "region": 0.3,
}
WEEKLY_SHIFT, WEEKLY_REGIONAL_SHIFT = 0.003, 0.045
MOST_KNOTS, MOST_REGIONAL_KNOTS, ALL_REGIONAL_KNOTS = 24, 12, 160
LONGEST_STEP = 2.0
# The prior sd of the log level's slope on a group's usual exposure, in sds between groups.
TARGETING_SD = 0.5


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
        moves: bool,
    ) -> Self:
        """`columns` come first among the shared terms, and the common intercept last."""
        rows, weeks, regions = len(seen), process.weeks, calendar.regions
        last = calendar.last_period * (calendar.trend and moves)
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
        part = 1 / max(np.abs(change).max() / LONGEST_STEP, 1)
        coefficients = self.coefficients + part * (coefficients - self.coefficients)
        channels = self.channels + part * (channels - self.channels)
        baseline, process = self.columns @ coefficients, self.process
        nudged = process.nudged(self.offset + baseline, channels)
        # The channels move only this part of the rate, and not the waiting pool.
        reach = expit(channels - np.log(process.fitted_waiting + 1e-300))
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
        regions, places = tuple(sorted(set(self.seen.regions))), self.shared.where("regional_shift")
        if not len(places):
            return []
        steps = Terms.of(np.empty((0, len(places) // len(regions))), "shift", 1.0)
        by_region = shared[places].reshape(len(regions), len(steps.sd), -1)
        movement = self.regional.movement(
            steps, by_region, sd[places].reshape(len(regions), -1), regions
        )
        return [replace(movement, regional=np.array(True))]

    @cached_property
    def rates(self) -> Floats:
        """[row] The expected counts at a level of 1."""
        baseline = np.exp(self.offset + self.columns @ self.coefficients)
        return baseline * (np.exp(self.channels) + self.process.fitted_waiting)  # type: ignore[no-any-return]

    @cached_property
    def filtered(self) -> Filtered:
        return Gains.of(self.process.histories, self.process.fitted).filtered(self.rates[:, None])

    @cached_property
    def means(self) -> Floats:
        """[row] The expected counts, given all of them."""
        return self.rates * self.filtered.last[0, self.seen.group, 0] * np.exp(self.path)  # type: ignore[no-any-return]

    @cached_property
    def path(self) -> Floats:
        """[row] The log of the level over its lasting part, from the counts before, in and after
        the row."""
        seen, dynamics = self.seen, self.process.fitted
        rates = self.rates[:, None] * self.filtered.last[0][seen.group]
        precision, pull = -1 / dynamics.moving, np.zeros_like(rates)
        for histories in (self.process.histories, Histories.of(seen, backwards=True)):
            gains = Gains.of(histories, dynamics._replace(lasting=np.zeros(1)))
            precision = precision + histories.by_row(1 / gains.variance)
            pull += histories.by_row(np.log(gains.filtered(rates).level) / gains.variance)
        mean = rates * np.exp(pull / precision)
        shape = precision * (1 + dynamics.dispersion * mean)
        return (pull / precision + np.log((shape + seen.target[:, None]) / (shape + mean)))[:, 0]  # type: ignore[no-any-return]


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
    step = np.arange(len(seen)) - seen.first_row[seen.group]
    at_that_age = np.zeros((step.max() + 1, exposure.shape[1]))
    np.add.at(at_that_age, step, exposure)
    excess = exposure - (at_that_age / np.bincount(step)[:, None])[step]
    sums = np.cumsum(excess, axis=0)
    sums -= (sums - excess)[seen.first_row][seen.group]
    pairs = (sums * excess - excess**2).sum(axis=0) / max(int(step.sum()), 1)
    between, whole = np.maximum(pairs, 0), np.mean(excess**2, axis=0)
    return sums * np.sqrt(between) / (step[:, None] * between + whole + 1e-300)  # type: ignore[no-any-return]
