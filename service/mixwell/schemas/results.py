"""What a fit gives back."""

from typing import Literal

from mixwell.schemas.base import Estimate, Schema
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import Problem
from mixwell.schemas.refresh import Refresh
from mixwell.schemas.truth import TrueChannel

Verdict = Literal["pass", "review", "fail"]

FORMAT_VERSION = 2
# From this much evidence, an estimate is called measured and not assumed.
MEASURED = 0.5
# The checks that ask whether the channels caused what they are credited with.
CAUSAL_CHECKS = ("future_exposure",)


def newer_format(version: int) -> str:
    return (
        f"This result is stored in format {version}, and this release reads up to format "
        f"{FORMAT_VERSION}. Upgrade Mixwell."
    )


class Provenance(Schema):
    data_hash: str | None = None
    """SHA-256 of the stored table."""
    seed: int | None = None
    versions: dict[str, str] = {}
    timings: dict[str, float] = {}
    """Seconds spent in each phase."""


class Summary(Schema):
    """What the result document of every kind of job has."""

    format_version: int = FORMAT_VERSION
    provenance: Provenance = Provenance()


class Check(Schema):
    name: str
    verdict: Verdict
    message: str
    """What was found and, unless it passes, what to do."""
    value: float | None = None
    channels: list[str] = []
    """Those that it has concerns about."""


class Health(Schema):
    verdict: Verdict
    """The worst verdict among the checks."""
    checks: list[Check]

    @classmethod
    def of(cls, checks: list[Check]) -> Health:
        order: list[Verdict] = ["pass", "review", "fail"]
        worst = max((order.index(check.verdict) for check in checks), default=0)
        return cls(verdict=order[worst], checks=checks)

    @property
    def causal_doubts(self) -> list[Check]:
        """The checks which suggest that the target moves the channels, and not only the reverse."""
        return [own for own in self.checks if own.name in CAUSAL_CHECKS and own.verdict != "pass"]


class Parameter(Schema):
    name: str
    """`intercept`, `control`, `group_sd`, `effect`, `retention`, `delay` and so on."""
    term: str | None
    """The channel, the control, `column=level`, or null."""
    mean: float
    sd: float
    lower: float
    upper: float
    ess_bulk: float | None = None
    ess_tail: float | None = None
    r_hat: float | None = None
    truth: float | None = None
    """Known only for simulated data."""


class Cost(Schema):
    """Spend per unit of contribution: one over ROI, at its mean and at its ends."""

    mean: float
    lower: float
    upper: float | None
    """Null where the contribution may be zero, so that the cost has no limit."""

    @classmethod
    def of(cls, roi: Estimate | None) -> Cost | None:
        """None unless the mean is a gain."""
        if roi is None or min(roi.mean, roi.upper) <= 0:
            return None
        upper = 1 / roi.lower if roi.lower > 0 else None
        return cls(mean=1 / roi.mean, lower=1 / roi.upper, upper=upper)


class Total(Schema):
    """All paid channels together, or those of one category, within the window."""

    target: float
    """The actual target, or its value. Where it is missing, the model's mean stands in."""
    spend: float
    contribution: Estimate
    """What would be lost without all of them at once."""
    roi: Estimate | None
    share: Estimate | None
    """Of `target`. Null unless that is above zero."""
    cost_per_outcome: Cost | None


class PartResult(Estimate):
    """What one cause adds to the target."""

    term: str
    """The channel or the control. For the others, the kind."""
    kind: Literal["level", "trend", "season", "holiday", "control", "channel", "unexplained"]


class ChannelResult(Schema):
    channel: str
    spend: float | None
    """Within the window. Null for an organic channel."""
    contribution: Estimate
    """What would be lost within the window without this channel alone."""
    roi: Estimate | None
    """Contribution per unit of spend. Null where nothing was spent."""
    cost_per_outcome: Cost | None = None
    marginal_roi: Estimate | None
    """The return on 10% more spend."""
    probability_positive: float
    evidence: float | None = None
    """From 0 to 1: how much of the estimate is the data's, and not the prior's. Below a half, it
    is more assumed than measured. Null for the published forest, and for fits of format 1."""
    frequency: float | None = None
    """For a reach channel: impressions over reach, within the window."""
    best_frequency: float | None = None
    """That with the highest ROI at the same cost per impression, among those common in the data."""
    roi_at_best_frequency: Estimate | None = None
    gain_at_best_frequency: Estimate | None = None
    """What the contribution would grow by, for the same spend."""
    truth: TrueChannel | None = None
    """Known only for simulated data."""

    @property
    def is_assumed(self) -> bool:
        return self.evidence is not None and self.evidence < MEASURED


class FitSummary(Summary):
    kind: Literal["fit"] = "fit"
    request: FitRequest
    """Every default resolved."""
    warnings: list[Problem] = []
    health: Health
    metrics: dict[str, float | None]
    parameters: list[Parameter]
    channels: list[ChannelResult]
    total: Total | None = None
    """Null with no paid channel, and for fits of format 1."""
    categories: dict[str, Total] = {}
    parts: list[PartResult] = []
    """They add up to the actual target within the window. Empty for fits of format 1."""
    refresh: Refresh | None = None
    """What changed since the fit in `request.refresh_of`."""

    @property
    def best_frequencies(self) -> dict[str, float]:
        return {own.channel: own.best_frequency for own in self.channels if own.best_frequency}

    def doubts(self, channel: str) -> bool:
        """Whether a check doubts that this channel caused what it is credited with."""
        return any(channel in own.channels or not own.channels for own in self.health.causal_doubts)


class ChannelShare(Schema):
    channel: str
    spend_share: float | None
    effect_share: Estimate | None
    """Its mean is a ratio of means, so the shares add up to 1."""
    shap_share: float | None = None
    """Forest: the channel's share of absolute SHAP values. It is importance, not effect."""


class Shares(Schema):
    channels: list[ChannelShare]
    rssd: float | None
    """The root sum of squared differences between spend shares and effect shares."""
    reason: str | None = None
    """Why the effect shares are null, when they are."""


class Band(Schema):
    channel: str
    mean: list[float]
    lower: list[float]
    upper: list[float]


class CarryoverCurve(Band):
    """The effect of one more unit at each lag, on the link scale."""

    lag: list[int]
    total: Estimate
    """The effect summed over lags."""
    truth: list[float] | None = None


class ResponseCurve(Band):
    """A channel's contribution, were all its spend scaled."""

    spend: list[float]
    """The total within the window. For an organic channel, its exposure."""
    current_spend: float
    extrapolated: list[bool]
    """Whether a group's mean active period would then exceed its largest, or the mean active
    period fall below the smallest."""


class FrequencyCurve(Band):
    """A reach channel's ROI, were all its impressions bought at one frequency."""

    frequency: list[float]


class ShapDependence(Schema):
    """SHAP values against spend, row by row, with a LOWESS line."""

    channel: str
    spend: list[float]
    shap: list[float]
    lowess_spend: list[float]
    lowess: list[float]
    mean_spend: float


class Curves(Schema):
    carryover: list[CarryoverCurve]
    response: list[ResponseCurve]
    frequency: list[FrequencyCurve] = []
    shap_dependence: list[ShapDependence] = []
