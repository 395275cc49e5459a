"""The smooth stage: trend, seasons, controls, and a saturating term for each channel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.data.panel import Floats, Ints, Panel
from mixwell_workers.features.lags import follows_previous
from mixwell_workers.forest.adstock import Adstock, saturated
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.regression import Equations, Errors, Regression
from mixwell_workers.forest.shapes import BEND, ShapeRanges, Shapes

LONGEST_STEP = 1.2
NUDGE = 1e-4
DELAYS_TRIED = 8
# Each pool of coefficients: a guess at their size, in standard deviations of the target.
POOLS = {
    "trend": 5.0,
    "trend_bend": 0.5,
    "season": 0.7,
    "weekday": 1.0,
    "holiday": 0.5,
    "flag": 1.0,
    "control": 1.0,
    "channel": 0.7,
}


@dataclass(frozen=True)
class Smooth(Shapes):
    """One fit, in the average group's units. In a stored model each array ends in a draw axis."""

    intercept: Floats
    """[group]"""
    slopes: Floats
    """[term]"""
    effect: Floats
    """[channel] What steady, typical exposure adds in each period."""

    def predict(self, group: Ints, columns: Floats, stock: Floats) -> Floats:
        channels = saturated(stock, self.bend) @ self.effect
        return self.intercept[group] + columns @ self.slopes + channels


@dataclass(frozen=True)
class SmoothStage:
    """The rows that have a target, ready to be fitted many times."""

    frame: Frame
    seen: Panel
    target: Floats
    adstock: Adstock
    ranges: ShapeRanges
    start: Shapes
    """The bends and delays that go with a trial's rates."""
    errors: Errors
    """Before anything is learned of outliers and autocorrelation."""
    regression: Regression

    @classmethod
    def of(cls, panel: Panel, frame: Frame, ranges: ShapeRanges) -> Self:
        seen = panel.take(panel.observed)
        scale = frame.scale(seen)
        target = seen.target / scale
        if frame.counts:
            # Each group's mean moves to its level, which is shrunk towards the others'.
            means = np.bincount(seen.group, seen.target) / np.bincount(seen.group, scale)
            target = target + (seen.target.mean() - means)[seen.group]
        precision = scale if frame.counts else np.ones(len(seen))
        errors = Errors(seen.group, precision, follows_previous(seen))
        untuned = Regression(errors, frame.columns(seen), np.empty(0), 0.0)
        adstock, usual = Adstock.of(panel, frame, panel.observed), ranges.usual(frame.is_tally)
        stage = cls(frame, seen, target, adstock, ranges, ranges.shapes(usual), errors, untuned)
        return stage._tuned(stage.start)._with_best_delays()

    def retuned(self, retention: Floats) -> Self:
        """Tuned again, at the shapes that are reached from these rates."""
        return self._tuned(self.refined(retention))

    def shapes(self, retention: Floats) -> Shapes:
        return Shapes(retention, self.start.bend, self.start.delay)

    def _with_best_delays(self) -> Self:
        """A delay can have several optima, so it starts from the best of a grid."""
        best = self.start

        def error(shapes: Shapes) -> float:
            stock = self.adstock.at(shapes)
            return float(
                self.errors.precision @ self.residuals(self.fit(shapes, stock), stock) ** 2
            )

        for channel in np.flatnonzero(~np.isnan(best.delay)):
            own = np.arange(len(best.delay)) == channel
            grid = np.linspace(0, 0.6 * self.ranges.last_peak[channel], DELAYS_TRIED)
            best = min(
                (replace(best, delay=np.where(own, at, best.delay)) for at in grid), key=error
            )
        return replace(self, start=best)

    def _tuned(self, shapes: Shapes) -> Self:
        """With the penalties and the errors that suit these shapes."""
        errors, columns = self.errors, self.regression.baseline
        terms = self.frame.calendar.terms
        is_flag = np.isin(columns[:, len(terms) :], (0, 1)).all(axis=0)
        kinds = [
            *(term.name for term in terms),
            *np.where(is_flag, "flag", "control"),
            *["channel"] * len(shapes.bend),
        ]
        guess = np.array([POOLS[kind] for kind in kinds]) * (self.target.std() + 1e-30)
        guess[: len(terms)] /= [max(term.harmonic, 1) ** 1.5 for term in terms]
        pools = np.array([list(POOLS).index(kind) for kind in kinds], dtype=np.int64)
        channels = saturated(self.adstock.at(shapes), shapes.bend)
        # What never varies within a group is left to the intercepts.
        starts = np.flatnonzero(np.diff(errors.group, prepend=-1))
        both = np.hstack([columns, channels])
        spans = np.maximum.reduceat(both, starts) - np.minimum.reduceat(both, starts)
        unused = spans.max(axis=0) < 1e-12
        unused[columns.shape[1] :] = ~channels.any(axis=0)
        guess[unused] *= 1e-12
        robust = not self.frame.counts
        regression = Regression.tuned(errors, columns, channels, self.target, pools, guess, robust)
        return replace(self, regression=regression)

    def fit(self, shapes: Shapes, stock: Floats) -> Smooth:
        """At these shapes, whose stock is given."""
        return self.linear(shapes, stock, self.white, np.zeros_like(self.regression.prior_sd))

    def refined(self, retention: Floats) -> Smooth:
        """Starts from a trial's rates, and lets all the rows correct them and the other shapes."""
        start = self.ranges.coordinates(self.shapes(retention))
        anchor = (start + self.ranges.usual(self.frame.is_tally)) / 2
        centre = np.zeros_like(self.regression.prior_sd)
        return self.nonlinear(start, anchor, self.white, centre, 6)

    def residuals(self, fit: Smooth, stock: Floats) -> Floats:
        return self.target - fit.predict(self.seen.group, self.regression.baseline, stock)

    def linear(self, shapes: Shapes, stock: Floats, white: Floats, centre: Floats) -> Smooth:
        """For a whitened target, with the coefficients drawn to `centre`."""
        regression, channels = self.regression, saturated(stock, shapes.bend)
        found = regression.with_columns(channels).solve(white, centre, regression.prior_sd)
        slopes, effect = np.split(found, [regression.baseline.shape[1]])
        # Outliers do not tilt the slopes, but they are part of the mean, and so of the level.
        left = self.target - regression.baseline @ slopes - channels @ effect
        intercept = self.errors.intercepts(self.errors.whitened(left[:, None]))
        intercept += regression.errors.intercepts((white - self.white)[:, None])
        return Smooth(shapes.retention, shapes.bend, shapes.delay, intercept[:, 0], slopes, effect)

    def nonlinear(
        self, place: Floats, anchor: Floats, white: Floats, centre: Floats, steps: int
    ) -> Smooth:
        """Gauss-Newton steps on the coordinates of the shapes, each drawn to its anchor."""
        while True:
            shapes = self.ranges.shapes(place)
            stock = self.adstock.at(shapes)
            fit = self.linear(shapes, stock, white, centre)
            if not steps:
                return fit
            move = self.move(self.tangent(place, stock, fit), white, centre, anchor - place)
            place, steps = place + np.clip(move, -LONGEST_STEP, LONGEST_STEP), steps - 1

    def tangent(self, place: Floats, stock: Floats, fit: Smooth) -> Equations:
        """The model as if it were linear in the coordinates of the shapes too."""
        columns = [saturated(stock, self.ranges.shapes(place).bend)]
        for nudge in NUDGE * np.eye(len(place))[:, :, None]:
            nudged = self.ranges.shapes(place + nudge)
            moved = stock if nudge[BEND] else self.adstock.at(nudged)
            columns.append((saturated(moved, nudged.bend) - columns[0]) * (fit.effect / NUDGE))
        return self.regression.with_columns(np.hstack(columns))

    def move(self, tangent: Equations, white: Floats, centre: Floats, to_anchor: Floats) -> Floats:
        """[coordinate, channel] The step that is best on the tangent."""
        sd = np.append(self.regression.prior_sd, np.broadcast_to(self.ranges.sd, to_anchor.shape))
        found = tangent.solve(white, np.append(centre, to_anchor), sd)
        return found[len(centre) :].reshape(to_anchor.shape)

    @cached_property
    def white(self) -> Floats:
        """[row] The whitened target."""
        return self.regression.errors.whitened(self.target[:, None])[:, 0]
