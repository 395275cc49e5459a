"""A design and its priors, as the regression that the pilot fit learns."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, polygamma
from scipy.stats import t as student_t

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.priors import ChannelPrior, channel_priors, share_weights
from mixwell_workers.regression import counts
from mixwell_workers.regression.baseline import Baseline, Terms, calendar_terms, control_sd
from mixwell_workers.regression.drift import Drift
from mixwell_workers.regression.dynamics import ABSENT, Process
from mixwell_workers.regression.landmarks import Landmarks
from mixwell_workers.regression.lifts import Measurements
from mixwell_workers.regression.media import Media, Medium
from mixwell_workers.regression.pilot import Pilot
from mixwell_workers.regression.pooling import learn_pooled
from mixwell_workers.regression.priors import HILL_SLOPE, SCORES, Law, ShapePrior, multiplier
from mixwell_workers.regression.variances import Noise

# A factor on every row's variance that leaves the baseline at its prior.
IGNORED = 1e16
STEERING_EFFORT = 0.6


@dataclass(frozen=True)
class Problem:
    design: Design
    priors: list[ChannelPrior]
    pilot: Pilot
    apart: list[str]
    """The channels that seem to be in other units than the rest."""
    measurements: Measurements
    drifts: list[Drift]
    centres: Floats
    """[design's column] What was taken off each."""
    prior_means: Floats
    """[design's column, then the intercept] The pilot's coefficients are departures from these."""

    @classmethod
    def of(cls, design: Design) -> Self:
        model, priors = design.model, channel_priors(design)
        baseline, centres, prior_means = _baseline(design, [])
        is_correlated = bool(model.autocorrelation) and not model.is_count
        noise = Noise(is_correlated, model.likelihood == "student_t", by_group=True)
        pilot = Pilot.guessed(baseline, _media(design, priors), noise)
        effort = STEERING_EFFORT if model.has_fixed_levels else 1
        pooled = learn_pooled(pilot, design.whole, 0 if model.prior_only else effort)
        pilot, forms = pooled.pilot, design.structure.channels
        drifts = [Drift.of(pilot, at) for at, form in enumerate(forms) if form.time_varying]
        if drifts:
            pilot = pilot.on(_baseline(design, [drift.terms for drift in drifts])[0])
        # The joint program samples the groups' own slopes, so its pilot can do without them.
        if model.random_slopes and not model.has_fixed_levels:
            pilot = _with_random_slopes(pilot)
        if model.prior_only:
            ignored = np.full(pilot.rows, IGNORED)
            pilot = replace(pilot, variances=replace(pilot.variances, outlying=ignored))
        elif pilot is not pooled.pilot:
            pilot = pilot.learned()
        measurements = _measurements(design, pilot)
        return cls(design, priors, pilot, pooled.apart, measurements, drifts, centres, prior_means)

    def landmarks(self, cores: int) -> Landmarks:
        return Landmarks.of(self.pilot, self.measurements, not self.design.model.prior_only, cores)

    @property
    def own_effects(self) -> slice:
        """Of each group's own columns: its departure from each size, if any, and its intercept."""
        return slice(-1 - len(self.priors) * self.design.model.random_slopes, None)


def _baseline(design: Design, drifts: list[Terms]) -> tuple[Baseline, Floats, Floats]:
    seen, target, stated = design.panel, design.observed, design.model.priors
    unit, calendar = design.structure.target_unit, design.structure.calendar
    level, spread = float(target.mean()), float(target.std())
    if design.model.is_count:
        level, spread = np.log((target.sum() + 0.5) / design.multiplier.sum()), counts.SPREAD
    count = len(seen.control_terms)
    means = design.columns[:, design.columns.shape[1] - design.group_means :]
    prior_means, centres = np.zeros(design.columns.shape[1] + 1), np.zeros(design.columns.shape[1])
    sd = control_sd(seen.controls, design.whole.controls, spread)
    for index, control in enumerate(seen.control_terms):
        if belief := stated.controls.get(control.term):
            prior_means[index], sd[index] = np.array(belief.moments) / unit
    if stated.intercept:
        prior_means[-1] = stated.intercept.moments[0] / unit
    else:
        prior_means[-1], centres[:count] = level, seen.controls.mean(axis=0)
    controls = Terms.of(seen.controls - centres[:count], "control", sd)
    known = controls.columns @ prior_means[:count] + prior_means[-1]
    usual = Terms.of(means, "group_mean", control_sd(means, means, spread))
    if design.model.is_count:
        columns = [controls, counts.calendar_terms(seen, calendar), usual, *drifts]
        return _count_baseline(design, columns, known), centres, prior_means
    columns = [controls, calendar_terms(seen, target, calendar), usual, *drifts]
    # The level of a logarithm depends on the units, and says nothing of how far it may be off.
    scaled = target - level + 1 if design.structure.log_amounts else target
    baseline = Baseline.of(seen, scaled, calendar, columns, moves=True)
    shared, own = baseline.shared, baseline.own
    if stated.intercept:
        # Where groups are not pooled, each has half of this variance to itself.
        alone = len(seen.group_names) > 1 and not design.pools_groups
        own_sd = stated.intercept.moments[1] / unit / np.sqrt(1 + alone)
        shared, own = shared.with_last(own_sd, False), own.with_last(own_sd, False)
    if design.pools_groups:
        guess = stated.group_sd.moments[0] / unit if stated.group_sd else spread
        own = own.with_last(guess, learned=not stated.group_sd)
    return replace(baseline, target=target - known, shared=shared, own=own), centres, prior_means


def _count_baseline(design: Design, columns: list[Terms], known: Floats) -> Baseline:
    seen, model, calendar = design.panel, design.model, design.structure.calendar
    stated = model.priors
    priors = {} if model.follows_levels else {"moving": ABSENT, "pool": ABSENT}
    if model.likelihood == "poisson":
        priors["dispersion"] = ABSENT
    elif stated.dispersion:
        priors["dispersion"] = stated.dispersion.log_moments
    if stated.group_sd:
        mean, sd = stated.group_sd.moments
        shape = brentq(lambda shape: polygamma(1, shape) - mean**2, 1e-9, 1e30, maxiter=500)
        priors["lasting"] = (-np.log(shape), 2 * sd / mean)
    exposure = design.timeline.values[design.timeline.slot]
    usual = counts.usual_exposure(
        seen, exposure[:, : None if model.group_means and model.follows_levels else 0]
    )
    baseline = counts.CountBaseline.around(
        seen,
        np.log(design.multiplier) + known,
        calendar,
        columns,
        Process.guessed(seen, calendar, priors),
        usual,
        model.follows_levels,
    )
    if not stated.intercept:
        return baseline
    return replace(baseline, shared=baseline.shared.with_last(stated.intercept.moments[1], False))


def _media(design: Design, priors: list[ChannelPrior]) -> Media:
    structure, lifts, channels = design.structure, design.lifts, []
    share, frequencies = share_weights(design, design.whole), structure.frequencies(design.whole)
    for index, (prior, form, lagged) in enumerate(
        zip(priors, structure.channels, lifts.lagged(structure.timeline), strict=True)
    ):
        shape = ShapePrior(
            Law.logit_beta(*prior.retention),
            Law.logit_beta(*prior.delay) if form.carryover.peaks_late else None,
            Law.normal(*prior.half) if form.curve.bends else None,
            Law.normal(*HILL_SLOPE) if form.free_slope else None,
            has_frequency=bool(form.typical_frequency),
        )
        law = multiplier(prior.positive) if prior.pooled else _stated(prior)
        weight = lifts.once(index, share)
        medium = Medium(
            lagged, weight, form.carryover, form.curve, shape, prior.on, law, prior.pooled
        )
        if frequencies and form.typical_frequency:
            medium = replace(medium, frequency=frequencies.lagged(index, lifts.rows(index)))
        channels.append(medium)
    return Media(channels)


def _measurements(design: Design, pilot: Pilot) -> Measurements:
    whole, baseline = design.whole, pilot.baseline
    if not (design.structure.is_multiplicative and design.lifts.tests):
        return design.lifts.additive(design.structure.multiplier(whole) * whole.value)
    moved = whole.target.copy()
    if isinstance(baseline, counts.CountBaseline):
        pool = baseline.process.fitted_waiting
        moved[whole.observed] = baseline.means / (1 + pool / np.exp(baseline.channels))
    return design.lifts.multiplicative(moved * whole.value, pilot.media, pilot.normals)


def _stated(prior: ChannelPrior) -> Law:
    mean, sd = prior.size
    degrees = 4 if prior.heavy_tails else np.inf
    law = student_t(degrees, mean, sd * np.sqrt(1 - 2 / degrees))
    return Law(law.isf(ndtr(-SCORES) * (law.sf(0) if prior.positive else 1)))


def _with_random_slopes(pilot: Pilot) -> Pilot:
    """Each group departs from each channel's size, along its term as the pilot has it."""
    own, spread = pilot.baseline.own, pilot.media.spread(pilot.normals)
    kinds = [f"effect {index}" for index in range(len(spread))]
    slopes = Terms.of(pilot.terms(pilot.normals), kinds, spread / 2 + 1e-30, learned=True)
    own = Terms.joined([own.take(slice(-1)), slopes, own.take(slice(-1, None))])
    return pilot.on(replace(pilot.baseline, own=own))
