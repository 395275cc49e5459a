"""Bayesian settings that cannot hold for this data."""

from collections.abc import Iterator

import numpy as np

from mixwell.models.baseline import channel_field
from mixwell.models.kernels import KERNELS
from mixwell.models.saturations import SATURATIONS
from mixwell.panel.panel import Panel
from mixwell.schemas.base import settled
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Channel
from mixwell.schemas.priors import Belief
from mixwell.schemas.problems import Problem

FEWEST_POOLED_GEOS = 10
MOST_POINTWISE_ROWS = 100_000


def pools_groups(model: BayesModel, panel: Panel) -> bool:
    """Whether the groups' intercepts share a prior whose sd is learned."""
    groups = len(panel.group_names)
    if model.is_count:
        return groups > 1
    # Groups that were scaled by their own targets all have the same level, by construction, and
    # pooling those would count against every channel. A few geos gain nothing from it either.
    enough = groups >= (2 if model.priors.group_sd else FEWEST_POOLED_GEOS)
    return panel.size is not None and enough


def bayes_problems(model: BayesModel, channels: list[Channel], panel: Panel) -> list[Problem]:
    found = [(f"model.{field}", message) for field, message in _in_model(model, panel)]
    for index, channel in enumerate(channels):
        found += [
            (channel_field(index, panel), f"`{channel.name}`: {message}")
            for message in _in_channel(channel, index, model, panel)
        ]
    return [Problem(code="invalid_setting", message=text, field=field) for field, text in found]


def _in_model(model: BayesModel, panel: Panel) -> Iterator[tuple[str, str]]:
    if settled(model.max_draws) < settled(model.draws):
        yield "max_draws", f"`max_draws` must be at least `draws`, which is {model.draws}."
    if model.random_slopes and (len(panel.group_names) < 2 or not panel.channels):
        yield "random_slopes", "Random slopes need a channel and at least two groups."
    if model.preset and not model.is_count:
        yield "likelihood", "The published model is for counts. Drop `preset` or `likelihood`."
    if model.is_count and model.link != "log":
        yield "link", "Counts always have a log link. Drop `link`, or set `likelihood` to `normal`."
    if model.priors.dispersion and model.likelihood != "negative_binomial":
        yield "priors.dispersion", "A `dispersion` prior needs the `negative_binomial` likelihood."
    if model.priors.group_sd and not pools_groups(model, panel):
        needs = "at least two groups" + ("" if model.is_count else " and `columns.size`")
        yield "priors.group_sd", f"A `group_sd` prior needs {needs}."
    terms = [control.term for control in panel.control_terms]
    for name in sorted(model.priors.controls.keys() - terms):
        known = ", ".join(f"`{term}`" for term in terms[:20]) or "none"
        yield "priors.controls", f"There is no control term `{name}`. The fit has: {known}."
    if model.log_likelihood and model.prior_only:
        yield "log_likelihood", "A `prior_only` run has no likelihood."
    if model.log_likelihood and panel.observed.sum() > MOST_POINTWISE_ROWS:
        yield (
            "log_likelihood",
            f"It is kept for at most {MOST_POINTWISE_ROWS:,} rows. Use `holdout`.",
        )
    if model.holdout:
        periods = len(np.unique(panel.period[panel.observed]))
        if model.holdout > periods // 2:
            yield "holdout", f"`holdout` can be at most {periods // 2}: half of the periods."


def _in_channel(channel: Channel, index: int, model: BayesModel, panel: Panel) -> Iterator[str]:
    priors = settled(channel.priors)
    if channel.retention is not None:
        yield "`retention` is a forest's setting. State `priors.retention` instead."
    if channel.free_slope and not SATURATIONS[settled(channel.saturation)].bends:
        yield "`free_slope` needs Hill saturation."
    for name in ("frequency", "time_varying"):
        if getattr(channel, name) and model.has_fixed_levels:
            yield f"For counts, `{name}` needs `autocorrelation`, and no `prior_only`."
    if priors.roi and (index >= len(panel.paid) or not panel.spend[:, index].any()):
        yield "An `roi` prior needs spend. State `share` instead."
    if priors.rate_ratio and not model.is_count:
        yield "A `rate_ratio` prior needs a count likelihood. State `roi` or `share` instead."
    if priors.share and abs(priors.share.moments[0]) >= 1:
        yield "A `share` prior is a fraction of the target, so 5% is 0.05."
    if priors.retention and not _fits_within(priors.retention, 1):
        yield "The `retention` prior must lie between 0 and 1."
    last_lag = max(settled(model.max_lag) - 1, 1)
    peaks_late = KERNELS[settled(channel.kernel)].peaks_late
    if peaks_late and not _fits_within(settled(priors.delay), last_lag):
        yield f"The `delay` prior must lie between 0 and {last_lag}, or `max_lag` must be larger."


def _fits_within(belief: Belief, top: float) -> bool:
    """Whether a Beta distribution from 0 to `top` can have this mean and sd."""
    mean, sd = belief.moments
    return (belief.lower or 0) >= 0 and (belief.upper or 0) <= top and sd**2 < mean * (top - mean)
