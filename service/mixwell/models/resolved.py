"""A resolved request as the numerics see it: a model and its channels, with nothing left open."""

from typing import Literal, Self

from mixwell.schemas.bayes import BayesModel, Likelihood
from mixwell.schemas.columns import Channel, Kernel, Retention, Saturation
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.forest import Estimator, ForestModel
from mixwell.schemas.model import ModelSettings
from mixwell.schemas.priors import ChannelPriors


class ResolvedPriors(ChannelPriors):
    heavy_tails: bool
    positive: bool


class BayesChannel(Channel):
    kernel: Kernel
    saturation: Saturation
    free_slope: bool
    normalise: bool
    time_varying: bool
    priors: ResolvedPriors


class ForestChannel(Channel):
    kernel: Kernel
    retention: Retention | tuple[Retention, Retention]


class Resolved(ModelSettings):
    max_lag: int
    history: Literal["zero", "steady"]
    trend: bool
    seasons: int

    @classmethod
    def of(cls, request: FitRequest) -> Self:
        channels = [channel.model_dump() for channel in request.columns.all_channels]
        return cls.model_validate(request.model.model_dump() | {"channels": channels})


class ResolvedBayes(Resolved, BayesModel):
    channels: list[BayesChannel]
    likelihood: Likelihood
    group_means: bool
    autocorrelation: bool
    draws: int
    max_draws: int


class ResolvedForest(Resolved, ForestModel):
    channels: list[ForestChannel]
    estimator: Estimator
    trials: int
    folds: int
    test_size: int
    holdout: int
    counts: bool
