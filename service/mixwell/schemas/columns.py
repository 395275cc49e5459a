"""The role that each column of a dataset plays in a fit."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from mixwell.schemas.base import Name, Schema
from mixwell.schemas.priors import ChannelPriors

Kernel = Literal["delayed", "geometric", "weibull"]
Saturation = Literal["none", "hill"]
Retention = Annotated[float, Field(ge=0, lt=1)]


class Channel(Schema):
    """A column whose effect carries over, with its own settings."""

    name: Name
    """The modelled column: spend, impressions, clicks or visits."""
    spend: Name | None = None
    """The column that holds its cost. By default a channel is its own spend."""
    frequency: Name | None = None
    """Bayes: the column of mean impressions per person reached. `name` is then the reach."""
    label: Name | None = None
    """What reports call it."""
    category: Name | None = None
    """Channels that share one, such as `Digital`, are also reported and bounded together."""
    kernel: Kernel | None = None
    """How the effect spreads over lags."""
    saturation: Saturation | None = None
    """Bayes: whether returns diminish."""
    free_slope: bool | None = None
    """Bayes: estimate the Hill slope, which allows an S shape, instead of fixing it at 1."""
    normalise: bool | None = None
    """Bayes: make the lag weights add up to 1."""
    time_varying: bool | None = None
    """Bayes: let its effect change smoothly over time."""
    priors: ChannelPriors | None = None
    """Bayes: what is known of this channel."""
    retention: Retention | tuple[Retention, Retention] | None = None
    """Forest: the adstock rate, as a fixed number or a range to search."""


class Columns(Schema):
    target: Name
    """What is to be explained."""
    time: Name | None = None
    """A date or a whole number. Without it, rows are taken in order within each group."""
    group: Name | None = None
    """The site, geo or other unit that a row belongs to."""
    region: Name | None = None
    """What each group lies in, such as a country. Regions have their own levels and holidays."""
    channels: list[Name | Channel] = Field([], max_length=100)
    """Paid channels: column names, or objects with `name` and settings."""
    organic: list[Name | Channel] = Field([], max_length=100)
    """Channels that carry over but have no spend and no share."""
    controls: list[Name] = Field([], max_length=500)
    """Other causes of the target. Text columns are categories."""
    size: Name | None = None
    """The offset of a count model (days open), or the size of a geo."""
    value: Name | None = None
    """Money per unit of the target. With it, contributions and ROI are in money."""

    @field_validator("channels")
    @classmethod
    def _reach_has_spend(cls, channels: list[Name | Channel]) -> list[Name | Channel]:
        for own in channels:
            if isinstance(own, Channel) and own.frequency and own.spend in (None, own.name):
                raise ValueError(
                    f"With a `frequency`, `{own.name}` is the number of people reached. Name the "
                    "column of its cost in `spend`."
                )
        return channels

    @field_validator("organic")
    @classmethod
    def _has_no_spend(cls, organic: list[Name | Channel]) -> list[Name | Channel]:
        if any(isinstance(channel, Channel) and channel.spend for channel in organic):
            raise ValueError("An organic channel has no `spend`. List it under `channels`.")
        return organic

    @property
    def all_channels(self) -> list[Channel]:
        """Paid channels, then organic ones: the order of a panel's exposure columns."""
        listed = [*self.channels, *self.organic]
        return [Channel(name=item) if isinstance(item, str) else item for item in listed]

    @property
    def labels(self) -> dict[str, str]:
        """What each channel is called."""
        return {channel.name: channel.label or channel.name for channel in self.all_channels}

    @property
    def categories(self) -> dict[str, list[str]]:
        """The paid channels of each."""
        found: dict[str, list[str]] = {}
        for channel in self.all_channels[: len(self.channels)]:
            if channel.category:
                found.setdefault(channel.category, []).append(channel.name)
        return found

    def with_channels(self, channels: list[Channel]) -> Columns:
        """These columns, with `all_channels` replaced."""
        paid = len(self.channels)
        return self.model_copy(update={"channels": channels[:paid], "organic": channels[paid:]})
