"""Settings that both model families have."""

from typing import Annotated, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from mixwell.schemas.base import Name, Schema, Window

TradingDay = Literal[
    "valentines_day",
    "halloween",
    "singles_day",
    "black_friday",
    "cyber_monday",
    "christmas_eve",
    "new_years_eve",
]
CalendarCode = Annotated[str, Field(pattern="^[A-Za-z]{2,3}(-.{1,40})?$")]


class LiftTest(Window):
    """An experiment: over these dates, what the higher of two spends added over the lower. One is
    the spend in the data, and the other is `scale` times that."""

    channel: Name | Annotated[list[Name], Field(min_length=1, max_length=100)]
    """One channel, or several that were changed together."""
    groups: list[str] | None = Field(None, min_length=1)
    """The groups that were tested. All of them by default."""
    scale: float = Field(0, ge=0, le=100)
    """0 is going dark, 0.5 is half of the spend, and 2 is twice as much."""
    lift: float
    """The measured total, in units of the target (money, where `columns.value` is set)."""
    standard_error: float = Field(gt=0)

    @field_validator("scale")
    @classmethod
    def _changes_spend(cls, scale: float) -> float:
        if scale == 1:
            raise ValueError("A `scale` of 1 leaves spend as it is, so there is nothing to test.")
        return scale

    @property
    def channels(self) -> list[str]:
        return [self.channel] if isinstance(self.channel, str) else [*dict.fromkeys(self.channel)]

    @property
    def sign(self) -> int:
        """1 where the data has the higher spend, and else -1."""
        return 1 if self.scale < 1 else -1


class ModelSettings(Schema):
    preset: Literal["published"] | None = None
    """`published` gives the family exactly as its article has it."""
    max_lag: int | None = Field(None, ge=1, le=400)
    """The number of lag weights, counting from lag 0."""
    history: Literal["zero", "steady"] | None = None
    """Exposure before a group's first row: none, or the mean of its first `max_lag` periods."""
    trend: bool | None = None
    """A baseline that drifts and can bend."""
    seasons: int | None = Field(None, ge=0, le=26)
    """Pairs of yearly Fourier terms. Daily data also gets the days of the week."""
    holidays: CalendarCode | dict[Name, CalendarCode] | None = None
    """A country such as `DE`, or a subdivision such as `GB-SCT`, whose public holidays join the
    baseline; or one for each region. Regions that are all countries get their own by default."""
    trading_days: list[TradingDay] = Field([], max_length=len(get_args(TradingDay)))
    """Days that move sales without being holidays. Each joins those of `holidays`."""
    dated_by: Literal["first_day", "last_day"] | None = None
    """Which of its days a week's date is, which decides the week that a holiday falls in.
    By default the last if the time column has a name like `week_ending`, and else the first."""
    link: Literal["identity", "log"] | None = None
    """Bayes: with `log`, channels multiply an amount instead of adding to it, as they do counts."""
    lift_tests: list[LiftTest] = Field([], max_length=100)

    @model_validator(mode="after")
    def _has_a_calendar(self) -> Self:
        if self.trading_days and not self.holidays:
            raise ValueError("`trading_days` join a calendar, so set `holidays` too, such as `US`.")
        return self
