"""CmdStan's output becomes a model's draws, and parameters in the user's units."""

from dataclasses import dataclass

import numpy as np

from mixwell.data.panel import Floats
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.rough import RoughFit
from mixwell_workers.bayes.shapes import PARAMETERS

Values = dict[str, Floats]


@dataclass(frozen=True)
class Quantity:
    name: str
    term: str | None
    draws: Floats
    """[draw] One chain after another."""


def _merged(values: Values, name: str) -> Floats:
    """[..., draw] With the chains end to end."""
    chains = values[name]
    return np.moveaxis(chains.reshape(-1, *chains.shape[2:]), 0, -1)


def posterior_draws(rough: RoughFit, values: Values, seed: int) -> Draws:
    design, count = rough.design, values["lp__"].size
    channels, own_columns = len(rough.spaces), design.columns.shape[1] - design.group_means

    def optional(name: str, *shape: int, default: float = 0) -> Floats:
        return _merged(values, name) if name in values else np.full((*shape, count), default, float)

    slopes = optional("slopes", 0)[np.argsort(design.column_order)]
    # Mean exposures describe a group, and do not move when a plan changes.
    means, mean_slopes = design.columns[design.first_row, own_columns:], slopes[own_columns:]
    intercept = _merged(values, "intercept")
    intercepts = means @ mean_slopes
    intercepts += _merged(values, "group_intercept")
    if design.pools_groups:
        centre = means.mean(axis=0)
        covariance = (means - centre).T @ (means - centre) / len(means)
        explained = (mean_slopes * (covariance @ mean_slopes)).sum(axis=0)
        variance = _merged(values, "group_sd")[0] ** 2 + explained
        new_intercept = np.stack([intercept + centre @ mean_slopes, np.sqrt(variance)])
    else:
        new_intercept = np.stack([intercepts.mean(axis=0), intercepts.std(axis=0)])

    shape = np.ones((4, channels, count))
    for index, name in enumerate(PARAMETERS):
        shape[index, [space.free[index] for space in rough.spaces]] = optional(name, 0)
    shape[1] *= design.structure.max_lag - 1

    names = [term.name for term in design.structure.calendar.terms]
    bend_sd = 0.0
    if "trend_bend" in names:
        first_bend = len(design.panel.control_terms) + names.index("trend_bend")
        bend_sd = 1 / rough.slope_root[first_bend, first_bend]
    return Draws(
        slopes=slopes[:own_columns],
        intercepts=intercepts,
        new_intercept=new_intercept,
        coefficient=optional("coefficient", 0),
        coefficient_sd=optional("coefficient_sd", channels),
        group_coefficient=optional("group_coefficient", channels, 0),
        shape=shape,
        noise=np.vstack(
            [optional(name, 1) for name in ("noise", "autocorrelation", "degrees", "dispersion")]
        ),
        future_bend=np.random.default_rng(seed).normal(0, bend_sd, count),
    )


def effect_unit(rough: RoughFit, draws: Draws, channel: int) -> Floats:
    """[draw] The factor from a channel's coefficient to its `effect` in the user's units."""
    structure = rough.design.structure
    form = structure.channels[channel]
    if form.hill:
        return np.full(draws.shape.shape[-1], structure.target_unit)
    return structure.target_unit / form.typical / _weight_total(rough, draws, channel)


def _weight_total(rough: RoughFit, draws: Draws, channel: int) -> Floats:
    """[draw] What the lag weights add up to, as the user asked for them."""
    structure = rough.design.structure
    form = structure.channels[channel]
    retention, delay = draws.shape[:2, channel]
    total = form.weights(retention, delay, structure.max_lag).sum(axis=0)
    return np.ones_like(total) if form.normalise else total  # type: ignore[no-any-return]


def quantities(rough: RoughFit, draws: Draws) -> list[Quantity]:
    """The reported parameters."""
    design, structure = rough.design, rough.design.structure
    unit, controls = structure.target_unit, design.panel.control_terms
    found = [Quantity("intercept", None, unit * draws.new_intercept[0])]
    found += [
        Quantity("control", control.term, unit * slope)
        for control, slope in zip(controls, draws.slopes, strict=False)
    ]
    if design.pools_groups or (len(draws.intercepts) > 1 and structure.size_unit):
        found.append(Quantity("group_sd", None, unit * draws.new_intercept[1]))
    for index, (name, form) in enumerate(
        zip(design.panel.channels, structure.channels, strict=True)
    ):
        retention, delay, half, slope = draws.shape[:, index]
        to_effect = effect_unit(rough, draws, index)
        own = {
            "effect": draws.coefficient[index] * to_effect,
            "effect_sd": draws.coefficient_sd[index] * to_effect,
            "retention": retention,
            "delay": delay,
            "half_saturation": half * form.typical * _weight_total(rough, draws, index),
            "slope": slope,
        }
        has = (True, rough.model.random_slopes, True, form.delayed, form.hill, form.free_slope)
        found += [Quantity(p, name, own[p]) for p, kept in zip(own, has, strict=True) if kept]
    sd, autocorrelation, degrees, dispersion = draws.noise
    noise = {
        "noise_sd": unit * sd,
        "autocorrelation": autocorrelation,
        "degrees_of_freedom": degrees,
        "dispersion": 1 / dispersion if dispersion.any() else dispersion,
    }
    found += [Quantity(name, None, values) for name, values in noise.items() if values.any()]
    calendar = zip(structure.calendar.terms, draws.slopes[len(controls) :], strict=True)
    return found + [Quantity(term.name, term.term, unit * slope) for term, slope in calendar]
