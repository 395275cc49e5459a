"""What is known to be true of a simulated dataset."""

from mixwell.schemas.base import Schema


class TrueParameter(Schema):
    name: str
    term: str | None = None
    value: float


class TrueChannel(Schema):
    channel: str
    contribution: float
    roi: float | None
    effect_share: float | None
    carryover: list[float] | None = None
    """The effect of one unit at each lag, where it does not depend on the level of spend."""


class Truth(Schema):
    target: str
    """The column that this is the truth about."""
    parameters: list[TrueParameter]
    channels: list[TrueChannel]
