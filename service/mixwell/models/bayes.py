"""The Bayesian family's defaults, and the article's own model as a preset."""

from math import sqrt

import numpy as np

from mixwell.models.baseline import (
    HALF_SATURATION,
    are_tallies,
    baseline_problems,
    filled,
    is_count,
    is_whole,
    resolve_baseline,
)
from mixwell.models.bayes_checks import bayes_problems, pools_groups
from mixwell.models.kernels import BETA_4_2, KERNELS
from mixwell.models.saturations import SATURATIONS
from mixwell.panel.panel import Panel
from mixwell.schemas.base import settled
from mixwell.schemas.bayes import BayesModel
from mixwell.schemas.columns import Channel
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.priors import Belief, ChannelPriors
from mixwell.schemas.problems import InvalidInputError

DRAWS, FEWEST_DRAWS, MOST_DRAWS = 1000, 400, 4000
# Beyond this many rows a draw is dear, so chains start shorter. A group costs about ten rows.
LARGE_PANEL = 40_000
# In fewer, a level that moves cannot be told from noise.
PERIODS_FOR_LEVELS = 8
# Frequency accounts for some of the diminishing returns, so reach is taken to be straighter.
HALF_REACH = Belief(lower=1.2, upper=20)


def resolve_bayes(request: FitRequest, model: BayesModel, panel: Panel) -> FitRequest:
    published = model.preset == "published"
    counts = is_count(panel) or (is_whole(panel) and _has_count_priors(request, model))
    usual = "negative_binomial" if counts else "student_t"
    model = filled(model, likelihood="poisson" if published else usual)
    has_past = bool(request.columns.time) and panel.longest_group >= PERIODS_FOR_LEVELS
    model = filled(model, autocorrelation=(has_past or not model.is_count) and not published)
    model = filled(model, link="log" if model.is_count else "identity")
    if model.follows_levels and len(panel.group_names) > 1:
        model = filled(model, trend=True)
    model = resolve_baseline(model, panel, model.is_count)
    enough_groups = len(panel.group_names) >= 10 + 2 * len(panel.channels)
    can_use_means = enough_groups and bool(panel.channels) and pools_groups(model, panel)
    model = filled(
        model,
        draws=_first_draws(panel),
        max_draws=model.draws or MOST_DRAWS,
        group_means=not published and can_use_means,
    )
    if published:
        priors = filled(model.priors, intercept=Belief(mean=-3, sd=1))
        model = model.model_copy(update={"priors": priors})
    # A channel that is only on or off has no curve to learn.
    is_flag = np.all(np.isin(panel.exposure, (0, 1)), axis=0)
    tallies = are_tallies(panel.exposure) if model.is_count else is_flag
    channels = [
        _resolve_channel(channel, is_tally, model, panel)
        for channel, is_tally in zip(request.columns.all_channels, tallies, strict=True)
    ]
    if problems := baseline_problems(model, panel) + bayes_problems(model, channels, panel):
        raise InvalidInputError(problems)
    columns = request.columns.with_channels(channels)
    return request.model_copy(update={"model": model, "columns": columns})


def _has_count_priors(request: FitRequest, model: BayesModel) -> bool:
    stated = [model.priors.channels, *(own.priors for own in request.columns.all_channels)]
    return bool(model.priors.dispersion) or any(own and own.rate_ratio for own in stated)


def _first_draws(panel: Panel) -> int:
    affordable = DRAWS * LARGE_PANEL // (len(panel) + 10 * len(panel.group_names))
    return min(max(affordable // 50 * 50, FEWEST_DRAWS), DRAWS)


def _resolve_channel(channel: Channel, is_tally: bool, model: BayesModel, panel: Panel) -> Channel:
    published = model.preset == "published"
    can_peak_late = model.is_count and settled(model.max_lag) > 1
    channel = filled(
        channel, kernel=model.kernel, saturation=model.saturation, normalise=model.normalise
    )
    is_straight = published or is_tally
    channel = filled(
        channel,
        kernel="delayed" if can_peak_late else "geometric",
        saturation="none" if is_straight and not channel.free_slope else "hill",
    )
    channel = filled(channel, free_slope=_bends(channel) and not model.is_count, time_varying=False)
    defaults = _default_priors(channel, model, panel)
    stated = (channel.priors or ChannelPriors()).over(model.priors.channels or ChannelPriors())
    channel = filled(channel, normalise=_bends(channel))
    return channel.model_copy(update={"priors": stated.over(defaults)})


def _bends(channel: Channel) -> bool:
    return SATURATIONS[settled(channel.saturation)].bends


def _default_priors(channel: Channel, model: BayesModel, panel: Panel) -> ChannelPriors:
    last_lag, kernel = max(settled(model.max_lag) - 1, 1), KERNELS[settled(channel.kernel)]
    if model.preset == "published":
        # A half-normal effect and a uniform delay.
        size = {"effect": Belief(mean=0, sd=1)}
        retention, delay = BETA_4_2, kernel.delay and Belief(mean=1 / 2, sd=1 / sqrt(12))
    else:
        # With no size stated, an amount's channels share a prior that follows their spend.
        size = {"rate_ratio": Belief(lower=0.2, upper=5)} if model.is_count else {}
        retention, delay = kernel.prior(panel.frequency), kernel.delay
    half = HALF_REACH if channel.frequency else HALF_SATURATION
    return ChannelPriors(
        **size,
        heavy_tails=False,
        positive=model.preset == "published",
        retention=retention,
        delay=delay and Belief(mean=last_lag * delay.moments[0], sd=last_lag * delay.moments[1]),
        relative_half_saturation=half if _bends(channel) else None,
    )
