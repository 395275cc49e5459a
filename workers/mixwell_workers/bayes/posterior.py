"""A posterior on the model's own scales, and its parameters in the user's units."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints
from mixwell.schemas.results import Check
from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.model import evenly
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.model import BayesFitted, Draws
from mixwell_workers.bayes.priors import ChannelPrior
from mixwell_workers.bayes.sampling import Sampled
from mixwell_workers.features.levels import Levels
from mixwell_workers.features.movement import Movement

# Predictions use this many draws: the most for small panels, and the fewest for large ones.
MOST_DRAWS, FEWEST_DRAWS, PREDICTED_CELLS = 2000, 400, 8_000_000


@dataclass(frozen=True)
class Posterior:
    design: Design
    priors: list[ChannelPrior]
    sampled: Sampled
    draws: Draws
    relative_noise: Floats
    """[group]"""
    movements: list[Movement]
    """With the draws that predictions use."""
    evidence: Floats
    """[channel]"""
    lift_surprises: Floats
    """[test] How many sds each lies above what the data alone say."""
    checks: list[Check]
    residual_checks: Callable[[FittedRows], list[Check]]
    timings: dict[str, float]
    drifts: list[Movement] = field(default_factory=list)
    levels: Levels | None = None
    silences: pl.DataFrame | None = None
    """For each group, its `last_event` and `probability_stopped`."""
    log_density: Callable[[Ints], Floats] | None = None
    """Of each target [row, draw] in these draws, where the baseline is integrated out."""

    def model(self) -> BayesFitted:
        design = self.design
        draws = self.draws.thinned(len(predicting_draws(design, len(self.draws.future_bend))))
        groups = design.panel.group_names
        paths = self.movements, self.drifts, self.levels
        return BayesFitted(design.structure, groups, self.relative_noise, draws, *paths)


@dataclass(frozen=True)
class Quantity:
    name: str
    term: str | None
    draws: Floats
    """[draw] One chain after another."""


def predicting_draws(design: Design, count: int) -> Ints:
    return evenly(count, min(max(PREDICTED_CELLS // len(design.panel), FEWEST_DRAWS), MOST_DRAWS))


def merged(values: Values, name: str, *shape: int) -> Floats:
    """[..., draw] With the chains end to end. A variable that a model lacks is zeros of `shape`."""
    if name not in values:
        return np.zeros((*shape, values["lp__"].size))
    chains = values[name]
    return np.moveaxis(chains.reshape(-1, *chains.shape[2:]), 0, -1)


def convergence_of(reported: list[Quantity], values: Values) -> Convergence:
    return Convergence.of(
        np.stack([quantity.draws.reshape(values["lp__"].shape) for quantity in reported])
    )


def effect_unit(design: Design, draws: Draws, channel: int) -> Floats:
    """[draw] The factor from a channel's coefficient to its `effect` in the user's units."""
    structure = design.structure
    form = structure.channels[channel]
    if form.curve.bends:
        return np.full(draws.shape.shape[-1], structure.target_unit)
    return structure.target_unit / form.typical / _weight_total(design, draws, channel)


def _weight_total(design: Design, draws: Draws, channel: int) -> Floats:
    """[draw] What the lag weights add up to, as the user asked for them."""
    structure = design.structure
    form = structure.channels[channel]
    retention, delay = draws.shape[:2, channel]
    total = form.carryover.weights(retention, delay, structure.max_lag).sum(axis=0)
    return np.ones_like(total) if form.normalise else total


def quantities(design: Design, draws: Draws) -> list[Quantity]:
    """The reported parameters."""
    structure = design.structure
    unit, controls = structure.target_unit, design.panel.control_terms
    reported = [Quantity("intercept", None, unit * draws.new_intercept[0])]
    reported += [
        Quantity("control", control.term, unit * slope)
        for control, slope in zip(controls, draws.slopes, strict=False)
    ]
    if design.pools_groups or (len(draws.intercepts) > 1 and structure.size_unit):
        reported.append(Quantity("group_sd", None, unit * draws.new_intercept[1]))
    for index, (name, form) in enumerate(
        zip(design.panel.channels, structure.channels, strict=True)
    ):
        retention, delay, half, slope, frequency_half, frequency_slope = draws.shape[:, index]
        to_effect = effect_unit(design, draws, index)
        by_name = {
            "effect": draws.coefficient[index] * to_effect,
            "effect_sd": draws.coefficient_sd[index] * to_effect,
            "retention": retention,
            "delay": delay,
            "half_saturation": half * form.typical * _weight_total(design, draws, index),
            "slope": slope,
            "frequency_half_saturation": frequency_half * (form.typical_frequency or 1),
            "frequency_slope": frequency_slope,
        }
        has = (True, design.model.random_slopes, *form.parameters)
        reported += [
            Quantity(p, name, by_name[p]) for p, kept in zip(by_name, has, strict=True) if kept
        ]
    sd, autocorrelation, degrees, dispersion = draws.noise
    noise = {
        "drift_sd" if structure.is_count else "noise_sd": unit * sd,
        "autocorrelation": autocorrelation,
        "degrees_of_freedom": degrees,
        "dispersion": 1 / dispersion if dispersion.any() else dispersion,
    }
    reported += [Quantity(name, None, values) for name, values in noise.items() if values.any()]
    calendar = zip(structure.calendar.terms, draws.slopes[len(controls) :], strict=True)
    return reported + [Quantity(term.name, term.term, unit * slope) for term, slope in calendar]
