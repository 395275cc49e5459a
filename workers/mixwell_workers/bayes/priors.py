"""A channel's priors in the user's units become priors on the model's own scales."""

from dataclasses import dataclass

import numpy as np

from mixwell.models.kernels import Kernel
from mixwell.models.resolved import ResolvedPriors
from mixwell.panel.panel import Floats, Panel
from mixwell.schemas.base import settled
from mixwell.schemas.priors import Belief
from mixwell_workers.bayes.design import Design
from mixwell_workers.regression.priors import Pair, PriorOn
from mixwell_workers.work import WorkError


@dataclass(frozen=True)
class ChannelPrior:
    on: PriorOn
    size: Pair
    """Mean and sd of a normal or, with `heavy_tails`, of a Student-t."""
    pooled: bool
    """Whether, instead, its size follows its spend and the other channels'."""
    heavy_tails: bool
    positive: bool
    retention: Pair
    """Beta."""
    delay: Pair
    """Beta, of the delay as a part of the last lag."""
    half: Pair
    """Lognormal."""


def channel_priors(design: Design) -> list[ChannelPrior]:
    return [
        _channel_prior(design, index, channel.priors)
        for index, channel in enumerate(design.model.channels)
    ]


def share_weights(design: Design, panel: Panel) -> Floats:
    """[row] A channel's share of the target is its effect summed with these."""
    if design.structure.is_multiplicative:
        level = design.group_level if design.structure.is_count else design.observed
        expected = np.zeros(len(panel))
        expected[panel.observed] = design.multiplier * np.exp(level) * design.panel.value
        return expected / expected.sum()
    return design.structure.multiplier(panel) * panel.value / _total(design, panel)


def _total(design: Design, panel: Panel) -> float:
    """Of the target in the panel's rows, were they like those learned from."""
    seen = design.panel
    if total := float(np.abs(seen.target) @ seen.value):
        whole = design.structure.multiplier(panel) @ panel.value
        return float(total * whole / (design.multiplier @ seen.value))
    raise WorkError("A prior is about the target's total, which is zero in the rows learned from.")


def _channel_prior(design: Design, index: int, stated: ResolvedPriors) -> ChannelPrior:
    structure = design.structure
    form = structure.channels[index]
    if stated.rate_ratio:
        on, size = PriorOn.TYPICAL_LEVEL, stated.rate_ratio.log_moments
    elif stated.effect:
        on = PriorOn.COEFFICIENT if form.curve.bends or form.normalise else PriorOn.PEAK
        factor = (1 if form.curve.bends else form.typical) / structure.target_unit
        size = (stated.effect.moments[0] * factor, stated.effect.moments[1] * factor)
    else:
        # Factors are weighted by what they multiply, which only the rows learned from have.
        panel = design.panel if structure.is_multiplicative else design.whole
        timeline = design.timeline if structure.is_multiplicative else structure.timeline(panel)
        exposed = timeline.lagged(index)[panel.value > 0].any()
        on, factor = PriorOn.SHARE if exposed else PriorOn.COEFFICIENT, 1
        if stated.roi:
            spend = panel.spend[:, index].sum()
            if not (spend and exposed):
                # No row that counts has it, so the prior is on the share of running throughout.
                later = design.whole.spend[:, index]
                on, spend = PriorOn.TYPICAL_LEVEL, later[later > 0].mean() * len(panel)
            factor = spend / _total(design, panel)
        belief = stated.roi or stated.share
        mean, sd = np.array(belief.moments if belief else (0, 1)) * factor
        if structure.is_multiplicative:
            # Losing a share s of the target lowers its log by -log(1 - s).
            mean = min(mean, 0.95)
            mean, sd = -np.log1p(-mean), sd / (1 - mean)
        size = (mean, sd)

    if stated.half_life:
        retention = _retention_of(stated.half_life, form.carryover).beta_shapes()
    else:
        retention = settled(stated.retention).beta_shapes()
    last_lag = max(structure.max_lag - 1, 1)
    return ChannelPrior(
        on=on,
        size=size,
        pooled=not stated.has_size,
        heavy_tails=stated.heavy_tails,
        positive=stated.positive,
        retention=retention,
        delay=settled(stated.delay).beta_shapes(last_lag) if form.carryover.peaks_late else (1, 1),
        half=settled(stated.relative_half_saturation).log_moments if form.curve.bends else (0, 1),
    )


def _retention_of(half_life: Belief, kernel: Kernel) -> Belief:
    points, weights = np.polynomial.hermite_e.hermegauss(31)
    periods = np.exp(half_life.log_moments[0] + half_life.log_moments[1] * points)
    retention = kernel.retention_at(periods)
    mean = np.average(retention, weights=weights)
    sd = np.sqrt(np.average((retention - mean) ** 2, weights=weights))
    mean = np.clip(mean, 1e-4, 1 - 1e-4)
    return Belief(mean=mean, sd=np.clip(sd, 1e-5, 0.95 * np.sqrt(mean * (1 - mean))))
