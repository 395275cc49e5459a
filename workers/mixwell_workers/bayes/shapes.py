"""The channels' forms, priors and shapes, as both Stan programs have them in `channels/`."""

from typing import Any

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.posterior import merged
from mixwell_workers.bayes.priors import ChannelPrior
from mixwell_workers.regression.priors import HALF_CORRELATION

StanData = dict[str, Any]
SHAPE = ("retention", "relative_delay", "half", "slope")


def channel_data(design: Design, priors: list[ChannelPrior], plausible: Floats) -> StanData:
    """`plausible` are shapes [parameter, channel, draw] from around the posterior."""
    forms = design.structure.channels
    has = np.array([form.parameters[1:] for form in forms]).reshape(-1, 3)
    slots = (has.cumsum(axis=0) * has).astype(int).T
    scales = np.quantile(-np.log1p(-plausible[:2].clip(0, 0.99)), 0.7, axis=-1).clip(1e-4, 1)
    return {
        "C": len(forms),
        "L": design.structure.max_lag,
        "kernel": [form.carryover.code for form in forms],
        "saturation": [form.curve.code for form in forms],
        **dict(zip(("delay_slot", "half_slot", "slope_slot"), slots, strict=True)),
        "has_frequency": [int(bool(form.typical_frequency)) for form in forms],
        "prior_on": [int(prior.on) for prior in priors],
        "heavy_tails": [int(prior.heavy_tails) for prior in priors],
        "positive": [int(prior.positive) for prior in priors],
        **{
            f"{name}_prior": np.array([getattr(prior, name) for prior in priors], dtype=float)
            for name in ("size", "retention", "delay", "half", "slope")
        },
        "half_correlation": HALF_CORRELATION,
        "retention_scale": scales[0],
        "delay_scale": scales[1],
    }


def shape_parameters(data: StanData, shapes: Floats) -> dict[str, Floats]:
    """What the programs sample [channel that has it, draw], in their order."""
    retention, delay, half, slope = shapes
    return {
        "unbounded_retention": _unbounded(retention, data["retention_scale"]),
        "unbounded_delay": _unbounded(delay, data["delay_scale"])[data["delay_slot"] > 0],
        "log_half": np.log(half[data["half_slot"] > 0]),
        "log_slope": np.log(slope[data["slope_slot"] > 0]),
    }


def sampled_shapes(values: Values) -> Floats:
    """[retention, relative delay, half or slope; channel; draw]"""
    return np.array([merged(values, name, 0) for name in SHAPE])


def _unbounded(fraction: Floats, scale: Floats) -> Floats:
    """The inverse of the programs' `fraction`."""
    softened = -np.log1p(-np.clip(fraction, 1e-12, 1 - 1e-12)) / scale[:, None]
    return softened + np.log(-np.expm1(-softened))
