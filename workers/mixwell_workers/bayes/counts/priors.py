"""The priors of a count model's baseline and noise, on its own scales."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from mixwell.panel.panel import Floats, Ints
from mixwell.schemas.columns import Channel
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.priors import ChannelPrior, channel_priors
from mixwell_workers.regression.baseline import control_sd
from mixwell_workers.regression.priors import Pair

# How much a log rate is taken to vary.
SPREAD = 0.5
# Prior sds in those spreads. The flexible terms start small and widen as the data ask.
STEADY_SD = {"trend": 3.0, "season": 1.0, "weekday": 1.0, "length": 1.0}
FLEXIBLE_SD = {"trend_bend": 0.5, "season": 0.05, "holiday": 0.15, "region": 0.5}
STEADY_HARMONICS = 2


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

    @classmethod
    def of(cls, design: Design, channels: list[Channel]) -> Self:
        model, stated = design.model, design.model.priors
        expected = design.multiplier * np.exp(design.group_level) * design.panel.value
        intercept = (float(design.group_level.mean()), 2.5)
        if stated.intercept:
            # Where groups are not pooled, the program applies this sd twice.
            mean, sd = stated.intercept.moments
            intercept = (mean, sd / np.sqrt(1 if design.pools_groups else 2))
        group_sd = (1.0, 0.7, 0.4) if model.preset else (3.0, 0.0, 2 * SPREAD)
        if stated.group_sd:
            group_sd = (100.0, *stated.group_sd.moments)
        log_mean, log_sd = stated.dispersion.log_moments if stated.dispersion else (-2.3, 2.5)
        slope_mean, slope_root, flexible = _slope_priors(design)
        return cls(
            channels=channel_priors(design, channels),
            share_weight=expected / expected.sum(),
            on_mean_level=stated.intercept is None,
            intercept=intercept,
            slope_mean=slope_mean,
            slope_root=slope_root,
            flexible=flexible,
            group_sd=group_sd,
            dispersion=(-log_mean, log_sd),
        )


def _slope_priors(design: Design) -> tuple[Floats, Floats, list[Ints]]:
    model, columns, controls = design.model, design.columns, design.panel.control_terms
    sd = control_sd(columns, columns, SPREAD)
    sd[: len(controls)] = control_sd(design.panel.controls, design.whole.controls, SPREAD)
    flexible: dict[str, list[int]] = {}
    for index, term in enumerate(design.structure.calendar.terms, len(controls)):
        if term.name in STEADY_SD and term.harmonic <= STEADY_HARMONICS:
            sd[index] = SPREAD * STEADY_SD[term.name]
        else:
            sd[index] = SPREAD * FLEXIBLE_SD[term.name]
            flexible.setdefault(term.name, []).append(index)
    mean = np.zeros_like(sd)
    unstated = []
    for index, control in enumerate(controls):
        if belief := model.priors.controls.get(control.term):
            mean[index], sd[index] = belief.moments
        elif columns[:, index].any():
            unstated.append(index)
    root = np.diag(1 / sd)
    if model.preset and unstated:
        # The article has standard normals on the coefficients of the controls' scaled Q factor.
        scaled = columns[:, unstated] / np.sqrt(len(columns) - 1)
        root[np.ix_(unstated, unstated)] = np.linalg.qr(scaled, mode="r")
    return mean, root, [np.array(indices) for indices in flexible.values()]
