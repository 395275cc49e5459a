"""Defaults that both families share: lags, history, trend, seasons and holidays."""

import numpy as np

from mixwell.ingest.findings import listed
from mixwell.models.holidays import calendars_of, holiday_fault
from mixwell.panel.panel import Floats, Mask, Panel
from mixwell.schemas.base import Schema
from mixwell.schemas.model import ModelSettings
from mixwell.schemas.priors import Belief
from mixwell.schemas.problems import Problem

MAX_LAG = {"day": 28, "week": 13, "period": 13, "month": 6, "quarter": 4, "year": 2}
SEASONS = 6
YEARS_FOR_SEASONS = 1.5
PERIODS_FOR_TREND = 12
LARGEST_TALLY = 20
# From this mean, whole numbers are treated as amounts.
MANY, MANY_AT_A_SITE = 10, 100
HALF_SATURATION = Belief(lower=0.7, upper=8)
LARGEST_COUNT = 2**31 - 1


def filled[Settings: Schema](settings: Settings, **defaults: object) -> Settings:
    """The settings, with these defaults wherever they are null."""
    left_open = {name: value for name, value in defaults.items() if getattr(settings, name) is None}
    return settings.model_copy(update=left_open)


def is_whole(panel: Panel) -> bool:
    """Whether the target is whole numbers from zero."""
    target = panel.target[panel.observed]
    return not ((target < 0).any() or (target % 1).any())


def is_count(panel: Panel) -> bool:
    """Whether the target is events, few enough for that to matter, and not a rounded amount."""
    seen = panel.observed
    target = panel.target[seen]
    if not is_whole(panel):
        return False
    # Events vary at least as much as their mean. Rounded amounts are steadier.
    changes = np.diff(target)[np.diff(panel.group[seen]) == 0]
    if target.mean() > 2 and len(changes) > 20 and np.mean(changes**2) < target.mean():
        return False
    is_by_site = len(panel.group_names) > 1 and are_tallies(panel.exposure).all()
    return bool(target.mean() < (MANY_AT_A_SITE if is_by_site else MANY))


def are_tallies(exposure: Floats) -> Mask:
    """[channel] Whether each column of [row, channel] is small whole numbers, such as visits.

    Those are often just one or two. Spend in whole thousands seldom is.
    """
    whole = np.all((exposure % 1 == 0) & (exposure <= LARGEST_TALLY), axis=0)
    tallies: Mask = whole & (
        3 * np.isin(exposure, (1, 2)).sum(axis=0) >= (exposure > 0).sum(axis=0)
    )
    return tallies


def channel_field(index: int, panel: Panel) -> str:
    """Where a request has this one of the panel's channels."""
    paid = len(panel.paid)
    return f"columns.channels.{index}" if index < paid else f"columns.organic.{index - paid}"


def resolve_baseline[Model: ModelSettings](model: Model, panel: Panel, counts: bool) -> Model:
    """Presets get no trend or seasons from here, and no history. Amounts always get both, as the
    data decide how large they are."""
    longest = panel.longest_group
    periods = int(np.ptp(panel.period[panel.observed])) + 1
    calendar = panel.has_dates and not model.preset
    years = periods * (panel.days_per_period or 0) / 365.25
    if not (counts or model.preset):
        model = filled(model, trend=True, seasons=min(SEASONS, most_seasons(panel)) * calendar)
    return filled(
        model,
        max_lag=min(MAX_LAG[panel.frequency], longest if model.preset else max(longest // 3, 1)),
        history="zero" if counts or model.preset else "steady",
        trend=calendar and periods >= PERIODS_FOR_TREND,
        holidays=calendars_of(panel.regions) if calendar and panel.regions else None,
        seasons=min(SEASONS, most_seasons(panel)) * (calendar and years >= YEARS_FOR_SEASONS),
    )


def baseline_problems(model: ModelSettings, panel: Panel) -> list[Problem]:
    found = {}
    if not panel.has_dates:
        for name in ("seasons", "holidays"):
            if getattr(model, name):
                found[name] = f"`{name}` needs a time column of dates."
    elif (model.seasons or 0) > most_seasons(panel):
        found["seasons"] = f"With these periods, `seasons` can be at most {most_seasons(panel)}."
    if model.preset and panel.regions:
        found["preset"] = "The published models have no regions. Drop `preset` or `columns.region`."
    calendars = {"": model.holidays} if isinstance(model.holidays, str) else model.holidays or {}
    for region, code in calendars.items():
        if region and region not in panel.regions:
            known = listed(sorted(set(panel.regions))) or "none, as `columns.region` is not set"
            found["holidays"] = f"`holidays` names the region `{region}`. The data has {known}."
        elif fault := holiday_fault(code):
            found["holidays"] = fault
    return [
        Problem(code="invalid_baseline", message=message, field=f"model.{name}")
        for name, message in found.items()
    ]


def most_seasons(panel: Panel) -> int:
    """A wave needs two periods to show."""
    return int(365.25 / (panel.days_per_period or 365.25) / 2)
