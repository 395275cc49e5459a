"""What changed since the fit that a refresh repeats."""

from mixwell.schemas.base import Estimate, Schema, Time


class RefreshedChannel(Schema):
    """Its contribution over all rows, whatever the window.

    At the means, `before` + `dropped` + `restated` + `reestimated` + `new_periods` is `after`.
    """

    channel: str
    before: Estimate
    """By the old model, on the old data."""
    dropped: float
    """The change from rows that the new data lacks."""
    restated: float
    """The change, by the old model, from old rows whose values differ in the new data."""
    reestimated: float
    """What the new model makes of the old rows, less what the old model makes of them."""
    new_periods: Estimate
    """By the new model, in the rows that the old fit did not have."""
    after: Estimate
    new_spend: float | None
    new_roi: Estimate | None
    roi_before: Estimate | None
    """In the old rows as they now stand, by the old model."""
    roi_after: Estimate | None
    """In the same rows, by the new model."""
    is_surprise: bool
    """Whether the new model's mean for those rows lies outside the old model's interval."""


class Restatement(Schema):
    """A column whose values differ in rows that the old fit had."""

    column: str
    rows: int
    start: Time
    end: Time
    before: float
    """The sum over those rows. A blank counts as zero."""
    after: float


class Scored(Schema):
    actual: float | None = None
    """The target's total in the rows that the old model forecast. Null if there are none."""
    forecast: Estimate | None = None
    """That total by the old model, given the spend and controls that came to pass."""

    @property
    def is_missed(self) -> bool:
        """Whether what happened lies outside the forecast's interval."""
        if self.forecast is None or self.actual is None:
            return False
        return not self.forecast.lower <= self.actual <= self.forecast.upper


class Refresh(Scored):
    start: Time | None
    """Of the rows that are forecast: those of a known group after its last known target."""
    end: Time | None
    metrics: dict[str, float | None]
    """The forecast's `rmse`, `nrmse`, `mape`, `r2` and `coverage`, row by row."""
    channels: list[RefreshedChannel]
    restated: list[Restatement]
    new_rows: int
    dropped_rows: int
    new_groups: list[str]
