"""Requests for simulated data, whose truth is known."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from mixwell.schemas.base import Seed
from mixwell.schemas.columns import Columns
from mixwell.schemas.names import Named
from mixwell.schemas.results import Summary
from mixwell.schemas.truth import Truth

MAX_ROWS = 2_000_000
Share = Annotated[float, Field(ge=0, le=1)]
Slope = Annotated[float, Field(ge=-3, le=3)]
Spread = Annotated[float, Field(ge=0, le=2)]


class SiteSimulation(Named):
    """Weekly screens at trial sites that get two kinds of visit. Defaults are the article's."""

    simulator: Literal["sites"] = "sites"
    sites: int = Field(100, ge=1, le=100_000)
    min_periods: int = Field(15, ge=1)
    max_periods: int = Field(400, ge=1)
    us_share: Share = 0.5
    """The probability that a site is in the US."""
    cra_rate: Share = 0.4
    """The probability of a CRA visit in a week."""
    msl_rate: Share = 0.2
    intercept: float = Field(-1.5, ge=-15, le=10)
    cra_effect: Slope = 0.4
    msl_effect: Slope = 0.2
    age_effect: Slope = -0.14
    """The slope of `log_age`, which is log(week + 1)."""
    us_effect: Slope = -0.33
    noise_sd: Spread = 0.4
    """Row-by-row noise on the log rate, which overdisperses the counts."""
    group_sd: Spread = 0.7
    cra_delay: float = Field(1, ge=0, le=400)
    msl_delay: float = Field(3, ge=0, le=400)
    cra_retention: Share = 0.5
    msl_retention: Share = 0.8
    max_lag: int = Field(13, ge=1, le=400)
    targeting: Slope = 0
    """How much staff favour strong sites: log odds of a visit per sd of site strength."""
    noise_autocorrelation: float = Field(0, ge=0, le=0.99)
    drift_sd: Spread = 0
    """How far each site's log rate wanders."""
    drift_retention: float = Field(0.95, ge=0, le=0.999)
    """The part of a site's or a country's drift that is left a week later."""
    burst_rate: Share = 0
    """The probability that a site begins three weeks at three times its rate."""
    dormant_share: Share = 0
    """The probability that a site never screens."""
    stop_rate: Share = 0
    """The probability that a site stops for good in a week, though it stays open."""
    feedback: Slope = 0
    """Log odds of a CRA visit per sd by which a site's last four weeks beat its earlier ones.
    Below zero, visits follow slumps."""
    opening_visit: bool = False
    """Every site gets a CRA visit in its first week."""
    waiting_pool: float = Field(0, ge=0, le=10_000)
    """Patients who are waiting when a typical site opens. Three in ten of those left come each
    week, whatever the visits."""
    opening_periods: int = Field(1, ge=1)
    """Sites open evenly over so many weeks. The data still ends after `max_periods`."""
    countries: int = Field(0, ge=0, le=10)
    """With any, there is a `country` column, and weeks are dates."""
    country_sd: Spread = 0.4
    country_drift_sd: Spread = 0.2
    holiday_effect: Slope = -0.4
    """On the log rate, in a week with one of the country's public holidays."""
    seed: Seed = 9

    @model_validator(mode="after")
    def _has_a_sound_size(self) -> Self:
        if self.min_periods > self.max_periods:
            raise ValueError("`min_periods` must not exceed `max_periods`.")
        if self.opening_periods > self.max_periods:
            raise ValueError("`opening_periods` must not exceed `max_periods`.")
        if self.countries and self.max_periods > 2_000:
            raise ValueError("With `countries`, `max_periods` must be at most 2,000.")
        if self.sites * self.max_periods > MAX_ROWS:
            raise ValueError(f"`sites` x `max_periods` must be at most {MAX_ROWS:,}.")
        return self


class RevenueSimulation(Named):
    """Weekly revenue from five channels, of which one does nothing."""

    simulator: Literal["revenue"]
    weeks: int = Field(156, ge=26, le=2_000)
    geos: int = Field(1, ge=1, le=1_000)
    """Geos differ in size, and a little in how well each channel works."""
    media_share: float = Field(0.25, ge=0, le=0.8)
    """The part of revenue that the channels bring."""
    noise: float = Field(0.03, ge=0, le=1)
    """The sd of the noise, as a part of the baseline."""
    noise_autocorrelation: float = Field(0, ge=0, le=0.99)
    pattern: Literal["smooth", "threshold", "interaction"] = "smooth"
    """`threshold`: TV works only above a level of spend. `interaction`: TV and print work far
    better together."""
    seed: Seed = 1


def _simulator(request: Any) -> Any:
    if isinstance(request, dict):
        return request.get("simulator", "sites")
    return getattr(request, "simulator", None)


SimulationRequest = Annotated[
    Annotated[SiteSimulation, Tag("sites")] | Annotated[RevenueSimulation, Tag("revenue")],
    Discriminator(
        _simulator,
        custom_error_type="unknown_simulator",
        custom_error_message="Send an object whose `simulator` is `sites` or `revenue`.",
    ),
]


class SimulationSummary(Summary):
    kind: Literal["simulation"] = "simulation"
    request: SimulationRequest
    dataset_id: str
    rows: int
    columns: Columns
    """The roles to give the dataset's columns in a fit."""
    truth: Truth
