"""A fit, refitted in many ways to see which of its figures hold up."""

from typing import Literal

from mixwell.schemas.base import Estimate, Id, Name, Schema, Window
from mixwell.schemas.names import Named
from mixwell.schemas.problems import Problem
from mixwell.schemas.results import Summary

Grade = Literal["measured", "fragile", "assumed"]
Probe = Literal["baseline", "prior", "kernel", "family", "control", "history", "decoy", "planted"]


class AuditRequest(Named):
    fit_id: Id


class VariantRequest(Named):
    """What an audit asks of each of its children."""

    fit_id: Id
    probe: Probe
    stiffer: bool = False
    """For `baseline`. It is otherwise looser."""
    columns: list[Name] = []
    """The `control` that is left out, or the channels in which an effect is `planted`."""
    test: Window | None = None
    """For `history`: the periods that are forecast, from those before them."""


class Refitted(Schema):
    """What one variant makes of one channel, within the fit's window."""

    channel: str
    contribution: Estimate
    planted: float = 0
    """What was added to the target in this channel's name."""
    decoy: Estimate | None = None
    """What its decoy was credited with."""


class VariantSummary(Summary):
    kind: Literal["variant"] = "variant"
    request: VariantRequest
    channels: list[Refitted]


class Variant(Schema):
    name: str
    probe: Probe
    skipped: str | None = None
    """Why it has no result."""


class AuditedChannel(Schema):
    channel: str
    grade: Grade
    """`assumed` if the data say little of it. `fragile` if they do, but its figure is loose, or
    gives way under a probe. `measured` otherwise."""
    reasons: list[str]
    failed: list[Probe]
    """The probes under which it gave way."""
    spend: float | None
    contribution: Estimate
    """The fit's mean, with its interval widened by how far the variants moved it. So is `roi`."""
    roi: Estimate | None
    lowest: float
    """Its least ROI in the fit and its variants. Where there is no ROI, this and the next three
    are contributions."""
    highest: float
    decoy: float | None
    """What its decoy was credited with."""
    tolerance: float
    """How far a variant may move it, and how much its decoy may get."""
    recovered: float | None
    """The part of a planted effect that came back. Null for a channel with a lift test."""


class Forecasts(Schema):
    """Of the last periods, by the variants that did not see them."""

    rmse: float
    seasonal_naive_rmse: float
    coverage: float


class AuditSummary(Summary):
    kind: Literal["audit"] = "audit"
    request: AuditRequest
    warnings: list[Problem] = []
    target: str
    interval: float
    """The fit's."""
    channels: list[AuditedChannel]
    variants: list[Variant]
    forecasts: Forecasts | None
