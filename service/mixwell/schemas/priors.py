"""Priors, stated in the user's own units."""

from math import log, log1p, sqrt
from typing import Self

from pydantic import Field, model_validator

from mixwell.schemas.base import LARGEST_NUMBER, Name, Schema

# A range is read as a central 90% interval, which spans this many standard deviations.
RANGE_IN_SDS = 3.2897072539029444
SIZES = ("roi", "share", "rate_ratio", "effect")


class Belief(Schema):
    """What is known of a quantity: `mean` and `sd`, or a 90% range from `lower` to `upper`."""

    mean: float | None = None
    sd: float | None = Field(None, gt=0)
    lower: float | None = None
    upper: float | None = None

    @model_validator(mode="after")
    def _has_one_form(self) -> Self:
        if set(self.model_dump(exclude_none=True)) not in ({"mean", "sd"}, {"lower", "upper"}):
            raise ValueError("Give either `mean` and `sd`, or `lower` and `upper`.")
        if self.moments[1] <= 0:
            raise ValueError("`lower` must be less than `upper`.")
        mean, sd = self.moments
        if max(abs(mean), sd, 1 / sd) > LARGEST_NUMBER:
            raise ValueError("The prior is too large, or too narrow, to compute with.")
        return self

    @property
    def moments(self) -> tuple[float, float]:
        """Mean and standard deviation."""
        if self.lower is not None and self.upper is not None:
            return (self.lower + self.upper) / 2, (self.upper - self.lower) / RANGE_IN_SDS
        return self.mean or 0.0, self.sd or 0.0

    @property
    def log_moments(self) -> tuple[float, float]:
        """Mean and standard deviation of the logarithm, for a quantity above zero."""
        if self.lower is not None and self.upper is not None:
            return Belief(lower=log(self.lower), upper=log(self.upper)).moments
        mean, sd = self.moments
        variance = log1p((sd / mean) ** 2)
        return log(mean) - variance / 2, sqrt(variance)

    def beta_shapes(self, top: float = 1) -> tuple[float, float]:
        """Of the Beta distribution from 0 to `top` that has these moments."""
        mean, sd = self.moments[0] / top, self.moments[1] / top
        weight = mean * (1 - mean) / sd**2 - 1
        return mean * weight, (1 - mean) * weight

    @property
    def is_positive(self) -> bool:
        return (self.moments[0] if self.lower is None else self.lower) > 0


class ChannelPriors(Schema):
    """Priors of one channel. Its size takes one of `roi`, `share`, `rate_ratio` and `effect`."""

    roi: Belief | None = None
    """Target gained (money, where `columns.value` is set) per unit of spend."""
    share: Belief | None = None
    """The part of the whole target that the channel brings: 0.05 is 5%."""
    rate_ratio: Belief | None = None
    """For counts: the event rate with the channel held at its typical level (that at which
    most of it is bought), over the rate without it."""
    effect: Belief | None = None
    """The `effect` parameter itself."""
    heavy_tails: bool | None = None
    """Make the size prior a Student-t, which yields when the data disagree with it."""
    positive: bool | None = None
    """Rule out a negative effect."""
    retention: Belief | None = None
    """Between 0 and 1."""
    half_life: Belief | None = None
    """Periods until the effect has halved: another way to state `retention`."""
    delay: Belief | None = None
    """Periods until the effect peaks, for the delayed and Weibull kernels."""
    relative_half_saturation: Belief | None = None
    """The steady exposure that gives half the greatest effect, in multiples of the channel's
    typical level."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(getattr(self, name) is not None for name in SIZES) > 1:
            raise ValueError("Give only one of `roi`, `share`, `rate_ratio` and `effect`.")
        if self.retention and self.half_life:
            raise ValueError("Give `retention` or `half_life`, not both.")
        for name in ("rate_ratio", "half_life", "relative_half_saturation"):
            if (belief := getattr(self, name)) and not belief.is_positive:
                raise ValueError(f"`{name}` must be above zero.")
        return self

    @property
    def has_size(self) -> bool:
        return any(getattr(self, name) for name in SIZES)

    def over(self, fallback: ChannelPriors) -> ChannelPriors:
        """These priors, and the fallback's wherever these are silent."""
        own = {name: value for name, value in self if value is not None}
        if own.keys() & SIZES:
            own = dict.fromkeys(SIZES) | {"heavy_tails": False} | own
        if own.keys() & {"retention", "half_life"}:
            own = {"retention": None, "half_life": None} | own
        return fallback.model_copy(update=own)


class ModelPriors(Schema):
    """Priors of the baseline and the noise. What is left out scales with the data."""

    intercept: Belief | None = None
    """The link-scale mean with every control and channel at zero."""
    controls: dict[Name, Belief] = {}
    """The slope per unit of a control, or of a `column=level`."""
    group_sd: Belief | None = None
    """How much groups' intercepts differ, on the link scale."""
    dispersion: Belief | None = None
    """The negative binomial's `dispersion`: variance is mean + dispersion x mean²."""
    channels: ChannelPriors | None = None
    """Priors for every channel that does not state its own."""

    @model_validator(mode="after")
    def _scales_are_positive(self) -> Self:
        for name in ("group_sd", "dispersion"):
            if (belief := getattr(self, name)) and not belief.is_positive:
                raise ValueError(f"`{name}` must be above zero.")
        return self
