"""The smooth stage: trend, seasons, controls, and a saturating term for each channel."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from mixwell.data.panel import Floats, Ints, Panel
from mixwell_workers.features.lags import follows_previous
from mixwell_workers.forest.adstock import Adstock, saturated
from mixwell_workers.forest.blocks import random_blocks
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.regression import Errors, Regression

# A channel's shape is the logit of its rate's place in its range, and the log of its bend.
# The prior leans towards short carryover and, for visits or flags, towards a straight line.
RATE_LOGIT, LOG_BEND, TALLY_LOG_BEND = -0.4, 0.25, 2.5
SHAPE_SD = np.array([[1.25], [0.75]])
LONGEST_STEP = 1.2
NUDGE = 1e-4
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
class Smooth:
    """One fit, in the average group's units. In a stored model each array ends in a draw axis."""

    intercept: Floats
    """[group]"""
    slopes: Floats
    """[term]"""
    effect: Floats
    """[channel] What steady, typical exposure adds in each period."""
    retention: Floats
    bend: Floats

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
    ranges: Floats
    """[lowest or highest, channel] Of the adstock rates."""
    errors: Errors
    """Before anything is learned of outliers and autocorrelation."""
    regression: Regression

    @classmethod
    def of(cls, panel: Panel, frame: Frame, ranges: Floats) -> Self:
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
        stage = cls(
            frame, seen, target, Adstock.of(panel, frame, panel.observed), ranges, errors, untuned
        )
        return stage._tuned(*stage._rates_and_bends(stage._usual_shape))

    def retuned(self, retention: Floats) -> Self:
        """Tuned again, at the shapes that are reached from these rates."""
        pilot = self.refined(retention)
        return self._tuned(pilot.retention, pilot.bend)

    def _tuned(self, retention: Floats, bend: Floats) -> Self:
        """With the penalties and the errors that suit these shapes."""
        errors, columns = self.errors, self.regression.baseline
        terms = self.frame.calendar.terms
        is_flag = np.isin(columns[:, len(terms) :], (0, 1)).all(axis=0)
        kinds = [
            *(term.name for term in terms),
            *np.where(is_flag, "flag", "control"),
            *["channel"] * len(retention),
        ]
        guess = np.array([POOLS[kind] for kind in kinds]) * (self.target.std() + 1e-30)
        guess[: len(terms)] /= [max(term.harmonic, 1) ** 1.5 for term in terms]
        pools = np.array([list(POOLS).index(kind) for kind in kinds], dtype=np.int64)
        channels = saturated(self.adstock.at(retention), bend)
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

    def fit(self, retention: Floats, stock: Floats) -> Smooth:
        """At these rates, whose stock is given, and with the usual bend."""
        centre = np.zeros_like(self.regression.prior_sd)
        return self._linear(retention, self._usual_bend, stock, self._white, centre)

    def refined(self, retention: Floats) -> Smooth:
        """Starts from a trial's rates, and lets all the rows correct them and set the bends."""
        start = self._shape(retention, self._usual_bend)
        centre = np.zeros_like(self.regression.prior_sd)
        return self._nonlinear(start, (start + self._usual_shape) / 2, self._white, centre, 6)

    def replicate(self, fit: Smooth, random: np.random.Generator) -> Smooth:
        """A refit to a wild block bootstrap of the residuals.

        The centres of the penalties are redrawn too. Without that, whatever the data cannot
        tell, such as a curve below the lowest spend, would seem certain.
        """
        regression, stock = self.regression, self.adstock.at(fit.retention)
        errors = regression.errors
        white = errors.centred(errors.whitened(self.residuals(fit, stock)[:, None]))[:, 0]
        block = random_blocks(self.seen, random)
        signs = random.choice([-1.0, 1.0], block.max() + 1)[block]
        # Residuals lack the slow part of the noise, which the fit took up. It is put back.
        kept = max(regression.unexplained(saturated(stock, fit.bend), signs), 0.1)
        # An outlier keeps some weight in a refit, but says nothing of the fit's precision.
        weights = errors.precision / self.errors.precision
        informative = np.mean(weights == 1) / weights.mean()
        noisy = self._white + signs * white / (np.sqrt(kept) * informative)
        centre = random.normal(0, self.regression.prior_sd)
        anchor = random.normal(self._usual_shape, SHAPE_SD)
        return self._nonlinear(self._shape(fit.retention, fit.bend), anchor, noisy, centre, 3)

    def residuals(self, fit: Smooth, stock: Floats | None = None) -> Floats:
        stock = self.adstock.at(fit.retention) if stock is None else stock
        return self.target - fit.predict(self.seen.group, self.regression.baseline, stock)

    def _linear(
        self, retention: Floats, bend: Floats, stock: Floats, white: Floats, centre: Floats
    ) -> Smooth:
        regression, channels = self.regression, saturated(stock, bend)
        found = regression.solve(channels, white, centre, regression.prior_sd)
        slopes, effect = np.split(found, [regression.baseline.shape[1]])
        # Outliers do not tilt the slopes, but they are part of the mean, and so of the level.
        left = self.target - regression.baseline @ slopes - channels @ effect
        intercept = self.errors.intercepts(self.errors.whitened(left[:, None]))
        intercept += regression.errors.intercepts((white - self._white)[:, None])
        return Smooth(intercept[:, 0], slopes, effect, retention, bend)

    def _nonlinear(
        self, shape: Floats, anchor: Floats, white: Floats, centre: Floats, steps: int
    ) -> Smooth:
        """Gauss-Newton steps on the shapes [rate or bend, channel], each drawn to its anchor."""
        sd = np.append(self.regression.prior_sd, np.broadcast_to(SHAPE_SD, shape.shape))
        for step in range(steps + 1):
            retention, bend = self._rates_and_bends(shape)
            stock = self.adstock.at(retention)
            fit = self._linear(retention, bend, stock, white, centre)
            if step == steps:
                break
            nudged_retention, nudged_bend = self._rates_and_bends(shape + NUDGE)
            channels = saturated(stock, bend)
            by_rate = saturated(self.adstock.at(nudged_retention), bend) - channels
            by_bend = saturated(stock, nudged_bend) - channels
            slope = fit.effect / NUDGE
            columns = np.hstack([channels, by_rate * slope, by_bend * slope])
            found = self.regression.solve(columns, white, np.append(centre, anchor - shape), sd)
            move = found[len(centre) :].reshape(shape.shape)
            shape = shape + np.clip(move, -LONGEST_STEP, LONGEST_STEP)
        return fit

    def _rates_and_bends(self, shape: Floats) -> tuple[Floats, Floats]:
        lowest, highest = self.ranges
        return lowest + (highest - lowest) / (1 + np.exp(-shape[0])), np.exp(shape[1])

    def _shape(self, retention: Floats, bend: Floats) -> Floats:
        lowest, highest = self.ranges
        place = np.clip((retention - lowest) / np.maximum(highest - lowest, 1e-12), 0.03, 0.97)
        return np.array([np.log(place / (1 - place)), np.log(bend)])

    @property
    def _usual_shape(self) -> Floats:
        log_bend = np.where(self.frame.is_tally, TALLY_LOG_BEND, LOG_BEND)
        return np.array([np.full_like(log_bend, RATE_LOGIT), log_bend])

    @property
    def _usual_bend(self) -> Floats:
        return np.exp(self._usual_shape[1])  # type: ignore[no-any-return]

    @cached_property
    def _white(self) -> Floats:
        return self.regression.errors.whitened(self.target[:, None])[:, 0]
