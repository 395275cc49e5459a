"""What a Bayesian fit reports of its own: parameters, carryover, group effects and draws."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import xarray as xr
from numpy.typing import NDArray

from mixwell.panel.panel import Floats
from mixwell.schemas.results import CarryoverCurve, Parameter
from mixwell_workers.analysis.estimates import band, estimate
from mixwell_workers.bayes.convergence import Convergence
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.likelihood import log_likelihood
from mixwell_workers.bayes.model import Draws
from mixwell_workers.bayes.posterior import Posterior, Quantity, effect_unit

SAMPLE_STATS = {
    "lp": "lp__",
    "acceptance_rate": "accept_stat__",
    "step_size": "stepsize__",
    "tree_depth": "treedepth__",
    "n_steps": "n_leapfrog__",
    "energy": "energy__",
}


def parameters(
    reported: list[Quantity], convergence: Convergence, interval: float
) -> list[Parameter]:
    return [
        Parameter(
            name=quantity.name,
            term=quantity.term,
            sd=quantity.draws.std(),
            ess_bulk=convergence.ess_bulk[index],
            ess_tail=convergence.ess_tail[index],
            r_hat=convergence.r_hat[index],
            **estimate(quantity.draws, interval).model_dump(),
        )
        for index, quantity in enumerate(reported)
    ]


def carryover_curves(design: Design, draws: Draws, interval: float) -> list[CarryoverCurve]:
    """Where a channel saturates, the unit is added to a steady exposure at its typical level."""
    structure, curves = design.structure, []
    for index, form in enumerate(structure.channels):
        retention, delay, half, slope = draws.shape[:4, index]
        weights = form.carryover.normalised(retention, delay, structure.max_lag)
        total = draws.coefficient[index] * structure.target_unit * form.marginal(half, slope)
        curves.append(
            CarryoverCurve(
                channel=design.panel.channels[index],
                lag=list(range(structure.max_lag)),
                total=estimate(total, interval),
                **band(total * weights, interval),
            )
        )
    return curves


def group_effects(design: Design, draws: Draws, interval: float) -> pl.DataFrame:
    """Each group's intercept less the typical group's and, with random slopes, its own effects."""
    panel, unit = design.panel, design.structure.target_unit
    typical = draws.new_intercept[0]
    if design.model.follows_levels and design.pools_groups:
        # A few groups with no events would drag a mean of logarithms far down.
        typical = np.median(draws.intercepts, axis=0)
    departures = unit * (draws.intercepts - typical)
    parts: list[tuple[str, str | None, Floats]] = [("intercept", None, departures)]
    if design.model.random_slopes:
        parts += [
            ("effect", name, draws.group_coefficient[index] * effect_unit(design, draws, index))
            for index, name in enumerate(panel.channels)
        ]
    return pl.concat(
        pl.DataFrame({"group": panel.group_names}).with_columns(
            name=pl.lit(name), term=pl.lit(term, dtype=pl.String), **band(values, interval)
        )
        for name, term, values in parts
    )


def netcdf(fitted: Posterior, reported: list[Quantity], folder: Path) -> bytes:
    """Every draw, laid out as ArviZ expects."""
    design, draws, values = fitted.design, fitted.draws, fitted.sampled.values
    panel, axes = design.panel, ("chain", "draw")
    size = values["lp__"].shape

    def by_chain(array: NDArray[Any]) -> NDArray[Any]:
        return np.moveaxis(array, -1, 0).reshape(*size, *array.shape[:-1])

    coords: dict[str, object] = {"chain": np.arange(size[0]), "draw": np.arange(size[1])}
    stats = xr.Dataset(
        {name: (axes, values[column]) for name, column in SAMPLE_STATS.items()}, coords
    )
    stats["diverging"] = (axes, values["divergent__"] > 0)
    posterior: dict[str, object] = {}
    for name in dict.fromkeys(quantity.name for quantity in reported):
        alike = [quantity for quantity in reported if quantity.name == name]
        if alike[0].term is None:
            posterior[name] = (axes, by_chain(alike[0].draws))
        else:
            coords[f"{name}_term"] = [quantity.term for quantity in alike]
            stacked = np.stack([quantity.draws for quantity in alike])
            posterior[name] = ((*axes, f"{name}_term"), by_chain(stacked))
    if len(panel.group_names) > 1:
        coords["group"] = list(panel.group_names)
        intercepts = np.multiply(draws.intercepts, design.structure.target_unit, dtype="f4")
        posterior["group_intercept"] = ((*axes, "group"), by_chain(intercepts))
    if design.model.random_slopes:
        units = np.stack([effect_unit(design, draws, c) for c in range(len(panel.channels))])
        effects = (draws.group_coefficient * units[:, None]).astype(np.float32)
        posterior["group_effect"] = ((*axes, "effect_term", "group"), by_chain(effects))
    tree = xr.DataTree.from_dict(
        {
            "posterior": xr.Dataset(posterior, coords),
            "sample_stats": stats,
            "observed_data": xr.Dataset({"target": ("row", panel.target)}),
        }
    )
    if design.model.log_likelihood:
        tree["log_likelihood"] = log_likelihood(fitted)
    tree.to_netcdf(path := folder / "draws.nc", engine="netcdf4")
    return path.read_bytes()
