"""The channels' forms, priors and shapes, as both Stan programs have them in `channels/`."""

from typing import Any

import numpy as np

from mixwell.panel.panel import Floats
from mixwell_workers.bayes.chains import Values
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.posterior import merged
from mixwell_workers.bayes.priors import ChannelPrior
from mixwell_workers.regression.priors import HALF_CORRELATION, HILL_SLOPE

StanData = dict[str, Any]
SHAPE = ("retention", "relative_delay", "half", "slope")
FREQUENCY_SHAPE = ("log_frequency_half", "log_frequency_slope")


def channel_data(design: Design, priors: list[ChannelPrior], plausible: Floats) -> StanData:
    """`plausible` are shapes [parameter, channel, draw] from around the posterior."""
    forms = design.structure.channels
    has = np.array([form.parameters[1:5] for form in forms]).reshape(-1, 4)
    slots = (has.cumsum(axis=0) * has).astype(int).T
    laws = {
        f"{name}_prior": np.reshape([getattr(prior, name) for prior in priors], (-1, 2)) * 1.0
        for name in ("size", "retention", "delay", "half")
    }
    scales = np.quantile(-np.log1p(-_roots(laws, plausible).clip(0, 0.99)), 0.7, axis=-1)
    return {
        "C": len(forms),
        "L": design.structure.max_lag,
        "kernel": [form.carryover.code for form in forms],
        "saturation": [form.curve.code for form in forms],
        **dict(
            zip(("delay_slot", "half_slot", "slope_slot", "frequency_slot"), slots, strict=True)
        ),
        "prior_on": [int(prior.on) for prior in priors],
        "heavy_tails": [int(prior.heavy_tails) for prior in priors],
        "positive": [int(prior.positive) for prior in priors],
        **laws,
        "hill_slope_prior": HILL_SLOPE,
        "half_correlation": HALF_CORRELATION,
        "retention_scale": scales[0].clip(1e-4, 1),
        "delay_scale": scales[1].clip(1e-4, 1),
    }


def shape_parameters(data: StanData, shapes: Floats) -> dict[str, Floats]:
    """What the programs sample [channel that has it, draw], in their order."""
    (retention, delay), logs = _roots(data, shapes), np.log(shapes[2:])
    return {
        "unbounded_retention": _unbounded(retention, data["retention_scale"]),
        "unbounded_delay": _unbounded(delay, data["delay_scale"])[data["delay_slot"] > 0],
        "log_half": logs[0, data["half_slot"] > 0],
        "log_slope": logs[1, data["slope_slot"] > 0],
        "log_frequency_half": logs[2, data["frequency_slot"] > 0],
        "log_frequency_slope": logs[3, data["frequency_slot"] > 0],
    }


def sampled_shapes(design: Design, values: Values) -> Floats:
    """[parameter, channel, draw] In the order of `ChannelForm.parameters`."""
    shapes = np.array([merged(values, name, 0) for name in SHAPE])
    of_frequency = np.ones_like(shapes[:2])
    has = np.array([bool(form.typical_frequency) for form in design.structure.channels], dtype=bool)
    of_frequency[:, has] = np.exp([merged(values, name, 0) for name in FREQUENCY_SHAPE])
    return np.vstack([shapes, of_frequency])


def _roots(data: StanData, shapes: Floats) -> Floats:
    """[retention or delay, channel, draw] Before the power in the programs' `fraction`."""
    first = np.array([data["retention_prior"][:, :1], data["delay_prior"][:, :1]])
    return shapes[:2] ** np.minimum(first, 1)  # type: ignore[no-any-return]


def _unbounded(fraction: Floats, scale: Floats) -> Floats:
    """The inverse of the programs' `fraction`, but for its power."""
    softened = -np.log1p(-np.clip(fraction, 1e-12, 1 - 1e-12)) / scale[:, None]
    return softened + np.log(-np.expm1(-softened))
