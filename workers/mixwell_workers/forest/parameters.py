"""A fitted forest's coefficients and carryover, in the user's units."""

from dataclasses import replace

import numpy as np

from mixwell.models.kernels import KERNELS
from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.results import CarryoverCurve, Parameter
from mixwell_workers.analysis.attribution import MARGIN
from mixwell_workers.analysis.counterfactual import one_at_a_time, totals
from mixwell_workers.analysis.estimates import band, estimate
from mixwell_workers.forest.model import ForestFitted


def parameters(model: ForestFitted, panel: Panel, interval: float) -> list[Parameter]:
    def parameter(name: str, term: str, draws: Floats) -> Parameter:
        ends = estimate(draws, interval).model_dump()
        return Parameter(name=name, term=term, sd=draws.std(), **ends)

    smooth, frame = model.smooth, model.frame
    by_channel = {"retention": smooth.retention, "delay": smooth.delay}
    controls = []
    if smooth.intercept.any():
        by_channel |= {"effect": smooth.effect, "bend": smooth.bend * np.c_[frame.typical]}
        by_channel |= {"slope": smooth.slope} if frame.saturation == "hill" else {}
        slopes = smooth.slopes[len(frame.calendar.terms) :] / np.c_[frame.control_spread]
        controls = [
            parameter("control", control.term, draws)
            for control, draws in zip(panel.control_terms, slopes, strict=True)
            if draws.any()
        ]
    return controls + [
        parameter(name, channel, draws)
        for name, lines in by_channel.items()
        for channel, kernel, draws in zip(panel.channels, frame.kernels, lines, strict=True)
        if name != "delay" or KERNELS[kernel].peaks_late
    ]


def carryover(
    model: ForestFitted, panel: Panel, interval: float, cores: int
) -> list[CarryoverCurve]:
    """The target gained per unit of a little more exposure, spread over the adstock's lags."""
    count = len(panel.channels)
    scales = np.vstack([np.ones(count), one_at_a_time(count, [1 + MARGIN])])
    in_target_units = replace(panel, value=np.ones(len(panel)))
    sums = totals(model, in_target_units, panel.rows_in(None), scales, cores=cores)[:, 0]
    curves = []
    for index, name in enumerate(panel.channels):
        per_unit = (sums[1 + index] - sums[0]) / (MARGIN * panel.exposure[:, index].sum() or 1)
        weights = model.frame.lag_weights(index, model.smooth.retention, model.smooth.delay)
        # The preset's adstock runs through the whole series, long after it has died away.
        last = np.flatnonzero(weights.max(axis=1) > 1e-4)[-1]
        shown = weights[: last + 1] if len(weights) > 28 else weights
        curves.append(
            CarryoverCurve(
                channel=name,
                lag=list(range(len(shown))),
                total=estimate(per_unit, interval),
                **band(shown * per_unit, interval),
            )
        )
    return curves
