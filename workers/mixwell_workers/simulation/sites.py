"""Screens at trial sites that get two kinds of visit: the count article's simulator, and the ways
in which real trials depart from it. Arrays are [site, weeks since it opened] unless they say."""

from dataclasses import dataclass
from datetime import date, timedelta

import holidays
import numpy as np
import polars as pl

from mixwell.panel.panel import Floats, Ints, Mask
from mixwell.schemas.columns import Columns
from mixwell.schemas.problems import invalid
from mixwell.schemas.simulations import SiteSimulation
from mixwell.schemas.truth import TrueParameter
from mixwell_workers.simulation.simulated import Simulated, autocorrelated, carried_over

CHANNELS = ("cra", "msl")
COUNTRIES = ("US", "DE", "JP", "BR", "PL", "ES", "KR", "AU", "FR", "MX")
FIRST_MONDAY = date(2024, 1, 1)
GREATEST_RATE = 1e9
BURST, BURST_WEEKS = 3.0, 3
POOL_KEPT = 0.7
RECENT_WEEKS = 4


@dataclass(frozen=True)
class _Trial:
    """What real trials add. It has its own random numbers, so the article's stay the same."""

    week: Ints
    """Of the trial, from 0."""
    country: Ints
    """[site]"""
    factor: Floats
    """On the rate."""

    @classmethod
    def of(cls, settings: SiteSimulation, random: np.random.Generator) -> _Trial:
        shape = sites, weeks = settings.sites, settings.max_periods
        opening = random.integers(0, settings.opening_periods, sites)
        week = (opening - opening.min())[:, None] + np.arange(weeks)
        drift = autocorrelated(random.standard_normal(shape), settings.drift_retention)
        bursts = carried_over(
            np.where(random.random(shape) < settings.burst_rate, 1.0, 0), np.ones(BURST_WEEKS)
        )
        stopped = np.logical_or.accumulate(random.random(shape) < settings.stop_rate, axis=1)
        stopped |= random.random((sites, 1)) < settings.dormant_share
        factor = np.exp(settings.drift_sd * drift) * BURST ** (bursts > 0) * ~stopped
        country = random.integers(0, settings.countries or 1, sites)
        if settings.countries:
            factor *= np.exp(_by_country(settings, random))[country[:, None], week % weeks]
        return cls(week, country, factor)


def simulate_sites(settings: SiteSimulation) -> Simulated:
    random, other = np.random.default_rng(settings.seed), np.random.default_rng([settings.seed, 1])
    trial, age = _Trial.of(settings, other), np.arange(settings.max_periods)
    shape = trial.week.shape
    lengths = random.integers(settings.min_periods, settings.max_periods + 1, settings.sites)
    is_open = (age < lengths[:, None]) & (trial.week < settings.max_periods)
    in_us = random.random(settings.sites) < settings.us_share
    if settings.countries:
        in_us = trial.country == 0
    strength = random.standard_normal(settings.sites)
    luck = {name: random.random(shape) for name in CHANNELS}
    noise = autocorrelated(random.standard_normal(shape), settings.noise_autocorrelation)

    level = settings.intercept + settings.us_effect * in_us + settings.group_sd * strength
    usual = np.exp(level[:, None] + settings.age_effect * np.log(age + 2)) * trial.factor
    pool = settings.waiting_pool * (1 - POOL_KEPT) * POOL_KEPT**age
    waiting = np.exp(level - settings.intercept)[:, None] * trial.factor * pool
    curves, parameters = _curves(settings)

    def visited(name: str, log_odds: Floats | float, weeks: slice = slice(None)) -> Mask:
        rate = getattr(settings, f"{name}_rate")
        odds = np.exp(settings.targeting * strength[:, None] + log_odds)
        is_first = (age[weeks] == 0) & (settings.opening_visit and name == "cra")
        return is_first | (luck[name][:, weeks] < rate * odds / (1 - rate + rate * odds))  # type: ignore[no-any-return]

    visits = {name: 1.0 * visited(name, 0) for name in CHANNELS}

    def mean(scales: Floats) -> Floats:
        """[row] Without the noise."""
        added = np.zeros(shape)
        for name, scale in zip(CHANNELS, scales.T, strict=True):
            exposure = np.zeros(shape)
            exposure[is_open] = visits[name][is_open] * scale
            added += carried_over(exposure, curves[name])
        return (usual * np.exp(np.minimum(added, 100)) + waiting)[is_open]  # type: ignore[no-any-return]

    shocks, unscaled = np.exp(settings.noise_sd * noise), np.ones((is_open.sum(), len(CHANNELS)))
    screens = np.zeros(shape, dtype=np.int64)
    if settings.feedback:
        for now in age:
            present = slice(now, now + 1)
            log_odds = settings.feedback * _recent_results(screens[:, :now])
            visits["cra"][:, present] = visited("cra", log_odds[:, None], present)
            lags = age[: min(now + 1, settings.max_lag)]
            added = sum(visits[name][:, now - lags] @ curves[name][lags] for name in CHANNELS)
            rate = (usual[:, now] * np.exp(added) + waiting[:, now]) * shocks[:, now]
            screens[:, now] = _counts(rate, random)
    else:
        screens[is_open] = _counts(mean(unscaled) * shocks[is_open], random)

    site, period = np.nonzero(is_open)
    width = len(str(settings.sites))
    table = pl.DataFrame(
        {
            "site": pl.Series([f"S{n + 1:0{width}}" for n in range(settings.sites)]).gather(site),
            "week": trial.week[is_open] + 1,
            "screens": screens[is_open],
            **{name: visits[name][is_open].astype(np.int64) for name in CHANNELS},
            "log_age": np.log(period + 2),
            "us": in_us[site].astype(np.int64),
        }
    )
    if settings.countries:
        table = table.with_columns(
            week=FIRST_MONDAY + pl.duration(weeks=pl.col("week") - 1),
            country=pl.Series(COUNTRIES).gather(trial.country[site]),
        )
    return Simulated(
        table=table,
        columns=Columns(
            target="screens",
            time="week",
            group="site",
            region="country" if settings.countries else None,
            channels=list(CHANNELS),
            controls=["log_age", "us"],
        ),
        expected=lambda scales: mean(scales) * np.exp(settings.noise_sd**2 / 2),
        parameters=[
            TrueParameter(name="intercept", value=settings.intercept),
            TrueParameter(name="control", term="log_age", value=settings.age_effect),
            TrueParameter(name="control", term="us", value=settings.us_effect),
            TrueParameter(name="group_sd", value=settings.group_sd),
            *parameters,
        ],
        carryover={name: curve.tolist() for name, curve in curves.items()},
    )


def _curves(settings: SiteSimulation) -> tuple[dict[str, Floats], list[TrueParameter]]:
    """What a visit adds to the log rate at each lag."""
    curves, parameters = {}, []
    for name in CHANNELS:
        shape = {
            part: getattr(settings, f"{name}_{part}") for part in ("effect", "retention", "delay")
        }
        lags = np.arange(settings.max_lag)
        curves[name] = shape["effect"] * shape["retention"] ** ((lags - shape["delay"]) ** 2)
        parameters += [TrueParameter(name=part, term=name, value=shape[part]) for part in shape]
    return curves, parameters


def _by_country(settings: SiteSimulation, random: np.random.Generator) -> Floats:
    """[country, week of the trial] On the log rate."""
    shape = (settings.countries, settings.max_periods)
    drift = autocorrelated(random.standard_normal(shape), settings.drift_retention)
    level = settings.country_sd * random.standard_normal((settings.countries, 1))
    days = [FIRST_MONDAY + timedelta(day) for day in range(7 * settings.max_periods)]
    calendars = map(holidays.country_holidays, COUNTRIES[: settings.countries])
    closed = np.reshape([[day in calendar for day in days] for calendar in calendars], (*shape, 7))
    return level + settings.country_drift_sd * drift + settings.holiday_effect * closed.any(axis=2)  # type: ignore[no-any-return]


def _recent_results(screens: Ints) -> Floats:
    """[site] By how many sds its last weeks beat the ones before them."""
    earlier, recent = screens[:, :-RECENT_WEEKS], screens[:, -RECENT_WEEKS:]
    if not earlier.size:
        return np.zeros(len(screens))
    expected = RECENT_WEEKS * earlier.mean(axis=1)
    return np.clip((recent.sum(axis=1) - expected) / np.sqrt(expected + 1), -2, 2)


def _counts(rate: Floats, random: np.random.Generator) -> Ints:
    if rate.max() > GREATEST_RATE:
        raise invalid("rate_too_high", "These effects give over a billion screens in a week.")
    return random.poisson(rate)
