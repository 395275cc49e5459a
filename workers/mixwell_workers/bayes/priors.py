"""Priors in the user's units become priors on the model's own scales."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from mixwell.data.panel import Floats, Ints
from mixwell.schemas.base import settled
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Channel
from mixwell.schemas.priors import Belief, ChannelPriors
from mixwell_workers.bayes.design import Design
from mixwell_workers.work import WorkError

Pair = tuple[float, float]

# How much a log rate is taken to vary. A continuous target's own sd plays this part.
COUNT_SPREAD = 0.5
# Prior sds in those spreads. The flexible terms start small and widen as the data ask.
STEADY_SD = {"trend": 3.0, "season": 1.0, "weekday": 1.0}
FLEXIBLE_SD = {"trend_bend": 0.5, "season": 0.05, "holiday": 0.15}
STEADY_HARMONICS = 2
HILL_SLOPE = (0.2, 0.4)
HALF_CORRELATION = 0.8


class PriorOn(IntEnum):
    """What a channel's size prior is about. The numbers are the Stan program's."""

    TYPICAL_LEVEL = 1
    SHARE = 2
    COEFFICIENT = 3
    PEAK = 4


@dataclass(frozen=True)
class ChannelPrior:
    on: PriorOn
    size: Pair
    """Mean and sd of a normal or, with `heavy_tails`, of a Student-t."""
    heavy_tails: bool
    positive: bool
    retention: Pair
    """Beta."""
    delay: Pair
    """Beta, of the delay as a part of the last lag."""
    half: Pair
    """Lognormal."""


@dataclass(frozen=True)
class Priors:
    channels: list[ChannelPrior]
    share_weight: Floats
    """[row] A channel's share of the target is its term summed with these weights."""
    on_mean_level: bool
    """Whether `intercept` is about the mean group's level, as against the intercept itself."""
    intercept: Pair
    slope_mean: Floats
    """[column]"""
    slope_root: Floats
    """[column, column] Its product with the slopes, less their mean, is standard normal."""
    flexible: list[Ints]
    """Sets of columns whose prior sd is to be learned."""
    group_sd: tuple[float, float, float]
    """Student-t: degrees of freedom, location and scale."""
    dispersion: Pair
    """Lognormal, of Stan's parameter. Users see its reciprocal, whose mean is better behaved."""
    noise_scale: float

    @classmethod
    def of(cls, design: Design, model: BayesModel, channels: list[Channel]) -> Self:
        structure, stated = design.structure, model.priors
        unit, panel = structure.target_unit, design.panel
        if structure.is_count:
            spread = within = COUNT_SPREAD
            expected = design.multiplier * np.exp(design.group_level) * panel.value
            share_weight = expected / expected.sum()
        else:
            spread = float(design.observed.std())
            within = float((design.observed - design.group_level).std()) or spread
            share_weight = design.multiplier * panel.value / _total(design)
        intercept = (float(design.group_level.mean()), 2.5 if structure.is_count else 1 + spread)
        if stated.intercept:
            # Where groups are not pooled, the program applies this sd twice.
            mean, sd = stated.intercept.moments
            intercept = (mean / unit, sd / unit / np.sqrt(1 if design.pools_groups else 2))
        group_sd = (1.0, 0.7, 0.4) if model.preset else (3.0, 0.0, 2 * spread)
        if stated.group_sd:
            mean, sd = stated.group_sd.moments
            group_sd = (100.0, mean / unit, sd / unit)
        log_mean, log_sd = stated.dispersion.log_moments if stated.dispersion else (-2.3, 2.5)
        slope_mean, slope_root, flexible = _slope_priors(design, model, spread, within)
        return cls(
            channels=[
                _channel_prior(design, index, settled(channel.priors))
                for index, channel in enumerate(channels)
            ],
            share_weight=share_weight,
            on_mean_level=stated.intercept is None,
            intercept=intercept,
            slope_mean=slope_mean,
            slope_root=slope_root,
            flexible=flexible,
            group_sd=group_sd,
            dispersion=(-log_mean, log_sd),
            noise_scale=within,
        )


def _total(design: Design) -> float:
    if total := float(np.abs(design.panel.target) @ design.panel.value):
        return total
    raise WorkError("A prior is about the target's total, which is zero in the rows learned from.")


def _slope_priors(
    design: Design, model: BayesModel, spread: float, within: float
) -> tuple[Floats, Floats, list[Ints]]:
    columns, controls = design.columns, design.panel.control_terms
    # A rare indicator has a tiny sd, which would give it an absurdly wide prior.
    scale = np.maximum(columns.std(axis=0), np.ptp(columns, axis=0) / 4)
    # A control that moves only in held-out rows takes its units from those.
    span = np.ones_like(scale)
    span[: len(controls)] = np.ptp(design.whole.controls, axis=0)
    sd = 2 * spread / np.where(scale > 1e-12 * np.abs(columns).max(axis=0) + 1e-300, scale, span)
    flexible: dict[str, list[int]] = {}
    for index, term in enumerate(design.structure.calendar.terms, len(controls)):
        if term.name in STEADY_SD and term.harmonic <= STEADY_HARMONICS:
            sd[index] = within * STEADY_SD[term.name]
        else:
            sd[index] = within * FLEXIBLE_SD[term.name]
            flexible.setdefault(term.name, []).append(index)
    mean = np.zeros_like(sd)
    unstated = []
    for index, control in enumerate(controls):
        if belief := model.priors.controls.get(control.term):
            mean[index], sd[index] = np.array(belief.moments) / design.structure.target_unit
        elif columns[:, index].any():
            unstated.append(index)
    root = np.diag(1 / sd)
    if model.preset and unstated:
        # The article has standard normals on the coefficients of the controls' scaled Q factor.
        scaled = columns[:, unstated] / np.sqrt(len(columns) - 1)
        root[np.ix_(unstated, unstated)] = np.linalg.qr(scaled, mode="r")
    return mean, root, [np.array(indices) for indices in flexible.values()]


def _channel_prior(design: Design, index: int, stated: ChannelPriors) -> ChannelPrior:
    structure = design.structure
    form = structure.channels[index]
    if stated.rate_ratio:
        on, size = PriorOn.TYPICAL_LEVEL, stated.rate_ratio.log_moments
    elif stated.effect:
        on = PriorOn.COEFFICIENT if form.hill or form.normalise else PriorOn.PEAK
        factor = (1 if form.hill else form.typical) / structure.target_unit
        size = (stated.effect.moments[0] * factor, stated.effect.moments[1] * factor)
    else:
        exposed = design.timeline.lagged(index)[design.panel.value > 0].any()
        on, factor = PriorOn.SHARE if exposed else PriorOn.COEFFICIENT, 1
        if stated.roi:
            spend = design.panel.spend[:, index].sum()
            if not (spend and exposed):
                # No row that counts has it, so the prior is on the share of running throughout.
                later = design.whole.spend[:, index]
                on, spend = PriorOn.TYPICAL_LEVEL, later[later > 0].mean() * len(design.panel)
            factor = spend / _total(design)
        mean, sd = np.array(settled(stated.roi or stated.share).moments) * factor
        if structure.is_count:
            # Losing a share s of the events lowers their log rate by -log(1 - s).
            mean = min(mean, 0.95)
            mean, sd = -np.log1p(-mean), sd / (1 - mean)
        size = (mean, sd)

    if stated.half_life:
        retention = _beta(_retention_of(stated.half_life, form.delayed), 1)
    else:
        retention = _beta(settled(stated.retention), 1)
    last_lag = max(structure.max_lag - 1, 1)
    return ChannelPrior(
        on=on,
        size=size,
        heavy_tails=settled(stated.heavy_tails),
        positive=settled(stated.positive),
        retention=retention,
        delay=_beta(settled(stated.delay), last_lag) if form.delayed else (1, 1),
        half=settled(stated.relative_half_saturation).log_moments if form.hill else (0, 1),
    )


def _beta(belief: Belief, top: float) -> Pair:
    mean, sd = belief.moments[0] / top, belief.moments[1] / top
    weight = mean * (1 - mean) / sd**2 - 1
    return mean * weight, (1 - mean) * weight


def _retention_of(half_life: Belief, delayed: bool) -> Belief:
    points, weights = np.polynomial.hermite_e.hermegauss(31)
    periods = np.exp(half_life.log_moments[0] + half_life.log_moments[1] * points)
    retention = 0.5 ** (1 / periods ** (2 if delayed else 1))
    mean = np.average(retention, weights=weights)
    sd = np.sqrt(np.average((retention - mean) ** 2, weights=weights))
    mean = np.clip(mean, 1e-4, 1 - 1e-4)
    return Belief(mean=mean, sd=np.clip(sd, 1e-5, 0.95 * np.sqrt(mean * (1 - mean))))
