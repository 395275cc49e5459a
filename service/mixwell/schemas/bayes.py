"""Settings of the Bayesian family."""

from typing import Literal

from pydantic import Field

from mixwell.schemas.base import Schema
from mixwell.schemas.columns import Kernel, Saturation
from mixwell.schemas.model import ModelSettings
from mixwell.schemas.priors import ModelPriors

Likelihood = Literal["poisson", "negative_binomial", "normal", "student_t"]
COUNT_LIKELIHOODS = ("poisson", "negative_binomial")


class Sampler(Schema):
    """How CmdStan runs."""

    chains: int = Field(4, ge=1, le=16)
    draws: int | None = Field(None, ge=50, le=20_000)
    """Draws kept per chain: 1,000 by default, falling to 400 for very large panels."""
    max_draws: int | None = Field(None, ge=50, le=20_000)
    """Chains that have not converged run on, up to this many draws each. By default 4,000, or
    `draws` where that is given."""
    warmup: int = Field(150, ge=50, le=5_000)
    """Iterations per chain that tune the sampler."""


class BayesModel(Sampler, ModelSettings):
    """A regression with carryover, sampled by CmdStan."""

    family: Literal["bayes"]
    likelihood: Likelihood | None = None
    kernel: Kernel | None = None
    """For channels that do not name their own."""
    saturation: Saturation | None = None
    """For channels that do not name their own."""
    normalise: bool | None = None
    """For channels that do not say: make the lag weights add up to 1."""
    random_slopes: bool = False
    """Give each group its own effect of each channel."""
    group_means: bool | None = None
    """Let a group's mean exposure predict its intercept, so that choosing strong groups is not
    read as an effect."""
    autocorrelation: bool | None = None
    """Allow for residuals that carry on from one period to the next. For counts, each group's
    level then moves, and new groups start up; without it, a group has one random intercept."""
    priors: ModelPriors = ModelPriors()
    prior_only: bool = False
    """Ignore the target, and show what the priors imply."""
    holdout: int = Field(0, ge=0)
    """Also fit without this many final periods, and report the error and coverage on them."""
    log_likelihood: bool = False
    """Add each row's log likelihood to `/draws`, for leave-one-out comparisons in ArviZ."""

    @property
    def is_count(self) -> bool:
        return self.likelihood in COUNT_LIKELIHOODS

    @property
    def is_multiplicative(self) -> bool:
        return self.is_count or self.link == "log"

    @property
    def follows_levels(self) -> bool:
        return self.is_count and bool(self.autocorrelation) and not self.prior_only

    @property
    def has_fixed_levels(self) -> bool:
        return self.is_count and not self.follows_levels
