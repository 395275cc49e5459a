"""The count article's simulator: screens at trial sites that get two kinds of visit."""

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats
from mixwell.schemas.columns import Columns
from mixwell.schemas.problems import invalid
from mixwell.schemas.simulations import SiteSimulation
from mixwell.schemas.truth import TrueParameter
from mixwell_workers.simulation.simulated import Simulated, autocorrelated, carried_over

CHANNELS = ("cra", "msl")
GREATEST_RATE = 1e9


def simulate_sites(settings: SiteSimulation) -> Simulated:
    random = np.random.default_rng(settings.seed)
    shape = (settings.sites, settings.max_periods)
    lengths = random.integers(settings.min_periods, settings.max_periods + 1, settings.sites)
    is_open = np.arange(settings.max_periods) < lengths[:, None]
    site, period = np.nonzero(is_open)
    in_us = random.random(settings.sites) < settings.us_share
    strength = random.standard_normal(settings.sites)
    odds = np.exp(settings.targeting * strength)[:, None]

    visits, curves, parameters = {}, {}, []
    for name in CHANNELS:
        rate, effect, retention, delay = (
            getattr(settings, f"{name}_{part}") for part in ("rate", "effect", "retention", "delay")
        )
        visits[name] = random.random(shape) < rate * odds / (1 - rate + rate * odds)
        curves[name] = effect * retention ** ((np.arange(settings.max_lag) - delay) ** 2)
        parameters += [
            TrueParameter(name=part, term=name, value=value)
            for part, value in (("effect", effect), ("retention", retention), ("delay", delay))
        ]

    log_age = np.log(period + 2)
    baseline = (
        settings.intercept
        + settings.age_effect * log_age
        + (settings.us_effect * in_us + settings.group_sd * strength)[site]
    )

    def log_rate(scales: Floats) -> Floats:
        total: Floats = baseline.copy()
        for name, scale in zip(CHANNELS, scales.T, strict=True):
            exposure = np.zeros(shape)
            exposure[is_open] = visits[name][is_open] * scale
            total += carried_over(exposure, curves[name])[is_open]
        return total

    noise = autocorrelated(random.standard_normal(shape), settings.noise_autocorrelation)[is_open]
    actual = log_rate(np.ones((len(site), len(CHANNELS)))) + settings.noise_sd * noise
    if actual.max() > np.log(GREATEST_RATE):
        raise invalid("rate_too_high", "These effects give over a billion screens in a week.")
    width = len(str(settings.sites))
    table = pl.DataFrame(
        {
            "site": pl.Series([f"S{n + 1:0{width}}" for n in range(settings.sites)]).gather(site),
            "week": period + 1,
            "screens": random.poisson(np.exp(actual)),
            **{name: visits[name][is_open].astype(np.int64) for name in CHANNELS},
            "log_age": log_age,
            "us": in_us[site].astype(np.int64),
        }
    )
    return Simulated(
        table=table,
        columns=Columns(
            target="screens",
            time="week",
            group="site",
            channels=list(CHANNELS),
            controls=["log_age", "us"],
        ),
        expected=lambda scales: np.exp(log_rate(scales) + settings.noise_sd**2 / 2),
        parameters=[
            TrueParameter(name="intercept", value=settings.intercept),
            TrueParameter(name="control", term="log_age", value=settings.age_effect),
            TrueParameter(name="control", term="us", value=settings.us_effect),
            TrueParameter(name="group_sd", value=settings.group_sd),
            *parameters,
        ],
        carryover={name: curve.tolist() for name, curve in curves.items()},
    )
