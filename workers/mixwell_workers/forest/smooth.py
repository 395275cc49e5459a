"""The smooth stage: the shared regression, with the forest's scales and ranges."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import logit

from mixwell.models.kernels import KERNELS
from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.model import LiftTest
from mixwell_workers.features.lags import Timeline
from mixwell_workers.features.lifts import seen_whole
from mixwell_workers.features.movement import Movement
from mixwell_workers.forest.adstock import Adstock
from mixwell_workers.forest.frame import Frame
from mixwell_workers.forest.shapes import ShapeRanges, Shapes
from mixwell_workers.regression.baseline import Baseline, Terms, calendar_terms, control_sd
from mixwell_workers.regression.evidence import evidence
from mixwell_workers.regression.jumps import Jumps
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.lifts import Lifts
from mixwell_workers.regression.media import PER_CHANNEL, RETENTION, Media, Medium
from mixwell_workers.regression.mixed import Coefficients
from mixwell_workers.regression.pilot import Pilot
from mixwell_workers.regression.pooling import learn_pooled
from mixwell_workers.regression.priors import Law, PriorOn, multiplier
from mixwell_workers.regression.variances import Noise

# The prior sd of a channel's effect on counts, in sds of the target.
COUNT_EFFECT = 0.5


@dataclass(frozen=True)
class Smooth(Shapes):
    """Draws, in the average group's units. Each array ends in a draw axis."""

    intercept: Floats
    """[group, draw]"""
    slopes: Floats
    """[term, draw]"""
    effect: Floats
    """[channel, draw] What steady, typical exposure adds in each period."""


@dataclass(frozen=True)
class Fit:
    """The most probable coefficients at one set of shapes."""

    shapes: Shapes
    effect: Floats
    """[channel]"""
    baseline: Coefficients
    residuals: Floats
    """[row]"""


@dataclass(frozen=True)
class SmoothStage:
    """The rows that have a target, ready to be fitted many times."""

    frame: Frame
    ranges: ShapeRanges
    adstock: Adstock
    level: float
    """What was taken off the target."""
    pilot: Pilot
    lifts: Lifts
    apart: list[str]
    """The channels that seem to be in other units than the rest."""

    @classmethod
    def of(
        cls,
        panel: Panel,
        frame: Frame,
        ranges: ShapeRanges,
        effort: float = 1.0,
        tests: Sequence[LiftTest] = (),
    ) -> Self:
        seen = panel.take(panel.observed)
        scale = frame.scale(seen)
        target = seen.target / scale
        if frame.counts:
            # Each group's mean moves to its level, which is shrunk towards the others'.
            means = np.bincount(seen.group, seen.target) / np.bincount(seen.group, scale)
            target = target + (seen.target.mean() - means)[seen.group]
        controls = frame.columns(seen)[:, len(frame.calendar.terms) :]
        # What never varies within a group is left to the intercepts.
        varies = np.diff(controls, axis=0)[np.diff(seen.group) == 0].any(axis=0)
        sd = control_sd(controls, controls, target.std()) * np.where(varies, 1, 1e-12)
        terms = [calendar_terms(seen, target, frame.calendar), Terms.of(controls, "control", sd)]
        baseline = Baseline.of(seen, target, frame.calendar, terms, moves=not frame.counts)
        precision = scale if frame.counts else baseline.precision
        baseline = replace(baseline, target=target - target.mean(), precision=precision)
        noise = Noise(True, heavy_tails=not frame.counts, by_group=not frame.counts)
        lifts = Lifts(panel, seen_whole(panel, list(tests)), seen_only=True)
        pilot = Pilot.guessed(baseline, _media(lifts, frame, ranges, target.std()), noise)
        pooled = learn_pooled(pilot, seen, effort)
        adstock = Adstock.of(panel, frame, panel.observed)
        return cls(frame, ranges, adstock, target.mean(), pooled.pilot, lifts, pooled.apart)

    @property
    def seen(self) -> Panel:
        return self.pilot.baseline.seen

    @property
    def columns(self) -> Floats:
        """[row, term] The frame's."""
        count = len(self.frame.calendar.terms) + len(self.seen.control_terms)
        return self.pilot.baseline.shared.columns[:, :count]

    @cached_property
    def visibility(self) -> Floats:
        """[channel] From 0 to 1: how far an effect of its likely size would show in the data."""
        terms = self.terms(self._usual, self.adstock.at(self._usual)) * self._effect_prior[1]
        precision = (self.pilot.model.unexplained(terms) ** 2).sum(axis=0)
        return precision / (1 + precision)

    def without(self, correction: Floats) -> Self:
        """Learned again, with this [row] taken off the target."""
        baseline = replace(self.pilot.baseline, target=self.pilot.baseline.target - correction)
        return replace(self, pilot=replace(self.pilot, baseline=baseline).learned(effort=0.4))

    def shapes(self, retention: Floats | None = None) -> Shapes:
        """The most probable, but for these rates."""
        return self._usual if retention is None else replace(self._usual, retention=retention)

    def fit(self, shapes: Shapes, stock: Floats) -> Fit:
        """At these shapes, whose stock is given. The size prior is taken to be normal."""
        model, target, (mean, sd) = self.pilot.model, self.pilot.baseline.target, self._effect_prior
        terms = self.terms(shapes, stock)
        left = model.unexplained(np.c_[terms * sd, target - terms @ mean])
        gram = left.T @ left
        effect = mean + sd * np.linalg.solve(gram[:-1, :-1] + np.eye(len(sd)), gram[:-1, -1])
        rest = (target - terms @ effect)[:, None]
        baseline = model.solve(rest)
        return Fit(shapes, effect, baseline, (rest - model.fitted(baseline))[:, 0])

    def terms(self, shapes: Shapes, stock: Floats) -> Floats:
        """[row, channel]"""
        return self.frame.curve.relative(stock, shapes.bend, shapes.slope)

    def forecast(self, fit: Fit, rows: Panel, columns: Floats, stock: Floats) -> Floats:
        """[row] For other rows, with their columns and stock. A new group gets the others' mean."""
        intercepts = self._intercepts(fit.baseline)[:, 0]
        mean = np.append(intercepts, intercepts.mean())[self.frame.known_group(rows)]
        mean += columns @ fit.baseline.shared[: columns.shape[1], 0]
        for movement in self.pilot.movements(fit.baseline.shared, fit.baseline.own, fit.residuals):
            moving, every = movement.on(rows, 1), np.arange(len(rows))
            mean += (moving.level(every) + moving.season(every))[:, 0]
        return mean + self.terms(fit.shapes, stock) @ fit.effect  # type: ignore[no-any-return]

    def refined(self, retentions: list[Floats]) -> list[Shapes]:
        """Starts from trials' rates, and lets all the rows correct them and the other shapes."""
        media, ranges = self.pilot.media, self.ranges
        anchors = np.zeros((media.size, len(retentions)))
        for index, (medium, rates) in enumerate(
            zip(media.channels, np.transpose(retentions), strict=True)
        ):
            width = max(ranges.highest[index] - ranges.lowest[index], 1e-12)
            place = np.clip((rates - ranges.lowest[index]) / width, 0.03, 0.97)
            if law := medium.shape.retention:
                anchors[1 + PER_CHANNEL * index + RETENTION] = law.score(logit(place)) / 2
        shapes = self._shapes(self.landmarks.refits(media.normals(anchors)))
        return [
            Shapes(*(draws[:, at] for draws in vars(shapes).values()))
            for at in range(len(retentions))
        ]

    def draws(
        self, random: np.random.Generator, count: int
    ) -> tuple[Smooth, list[Movement], Floats]:
        """Also gives the evidence for each channel."""
        landmarks, media = self.landmarks, self.landmarks.media
        normals = landmarks.draws(random, count)
        sizes, drawn = media.sizes(normals), media.shapes(normals)
        Jumps(landmarks, media.total(normals), np.zeros(count)).move(sizes, drawn, random)
        (values, per_size), shapes = media.at(sizes, drawn), self._in_periods(drawn)
        baseline = landmarks.baseline(values, random, slice(-1, None))
        at_typical = self.frame.curve(np.ones_like(sizes), shapes.bend, shapes.slope)
        smooth = Smooth(
            intercept=self._intercepts(baseline) + self._spikes,
            slopes=baseline.shared[: self.columns.shape[1]],
            effect=sizes / per_size * at_typical * self.adstock.series.any(axis=1, keepdims=True),
            **vars(shapes),
        )
        movements = landmarks.movements(values, baseline.shared, random)
        return smooth, movements, evidence(media, sizes, media.total(normals))

    def _intercepts(self, baseline: Coefficients) -> Floats:
        """[group, draw]"""
        own = baseline.own[:, -1] * (len(baseline.own) > 1)
        return self.level + baseline.shared[-1] + own  # type: ignore[no-any-return]

    @property
    def _spikes(self) -> Floats:
        """[group, 1] Outliers do not tilt the slopes, but they are part of the mean."""
        left = self.fit(self._usual, self.adstock.at(self._usual)).residuals
        return self.seen.group_means(left)[:, None]

    def _shapes(self, normals: Floats) -> Shapes:
        return self._in_periods(self.pilot.media.shapes(normals))

    def _in_periods(self, shapes: Floats) -> Shapes:
        retention, delay, bend, slope = shapes[:4]
        return Shapes(retention, bend, delay * (self.frame.max_lag - 1), slope)

    @cached_property
    def _usual(self) -> Shapes:
        return Shapes(*(draws[:, 0] for draws in vars(self._shapes(self.pilot.normals)).values()))

    @cached_property
    def landmarks(self) -> Landmarks:
        whole = self.lifts.whole
        return Landmarks.of(self.pilot, self.lifts.additive(self.frame.scale(whole) * whole.value))

    @cached_property
    def _effect_prior(self) -> tuple[Floats, Floats]:
        """The mean and sd [channel] of each effect."""
        media, terms = self.pilot.media, self.terms(self._usual, self.adstock.at(self._usual))
        total, moments = media.total(self.pilot.normals)[0], np.zeros((2, len(media.channels)))
        for index, medium in enumerate(media.channels):
            share = medium.share_weight[: len(terms)] @ terms[:, index]
            if medium.pooled:
                moments[:, index] = total * medium.part / share if share > 0 else 0
            else:
                moments[1, index] = medium.size.at(np.ones(1))[0]
        return moments[0], moments[1]


def _media(lifts: Lifts, frame: Frame, ranges: ShapeRanges, spread: float) -> Media:
    panel, seen, channels = lifts.whole, lifts.whole.observed, []
    unit, worth = frame.exposure_unit(panel), frame.scale(panel) * panel.value
    worth /= np.abs(panel.target[seen]) @ panel.value[seen] or 1
    for index, lagged in enumerate(lifts.lagged(lambda arm: Timeline.of(arm, frame.max_lag))):
        lagged /= unit[lifts.rows(index), index, None]
        kernel, weight = KERNELS[frame.kernels[index]], lifts.once(index, worth)
        shape = ranges.prior(index, kernel, frame.saturation, frame.is_tally[index])
        pooled = not frame.counts and bool(weight @ lagged.sum(axis=1))
        on = PriorOn.SHARE if pooled else PriorOn.COEFFICIENT
        size = multiplier(False) if pooled else Law.normal(0, COUNT_EFFECT * spread + 1e-30)
        channels.append(Medium(lagged, weight, kernel, frame.curve, shape, on, size, pooled))
    return Media(channels)
