"""Weekly revenue with the traits that mislead mix models.

Spend follows the season and began before the data. Two channels never stop. One channel does
nothing. Returns diminish as 1 - exp(-x), a form that no model here uses.
"""

import numpy as np
import polars as pl

from mixwell.panel.panel import Floats
from mixwell.schemas.columns import Columns
from mixwell.schemas.simulations import RevenueSimulation
from mixwell.schemas.truth import TrueParameter
from mixwell_workers.simulation.simulated import Simulated, autocorrelated, carried_over

RETENTION = {
    "tv": (0.4, 0.75),
    "radio": (0.2, 0.6),
    "print": (0.1, 0.5),
    "social": (0.1, 0.5),
    "search": (0.0, 0.3),
}
CHANNELS = tuple(RETENTION)
ALWAYS_ON = ("social", "search")
PATTERNED = {"smooth": (), "threshold": ("tv",), "interaction": ("tv", "print")}
WEEKS_BEFORE = 52
WEEKLY_BASELINE = 100_000
FIRST_WEEK = np.datetime64("2022-01-03")


def simulate_revenue(settings: RevenueSimulation) -> Simulated:
    random = np.random.default_rng(settings.seed)
    geos, weeks = settings.geos, settings.weeks
    year = np.arange(-WEEKS_BEFORE, weeks) * 7 / 365.25
    size = np.exp(random.standard_normal((geos, 1))) if geos > 1 else np.ones((1, 1))
    season = np.zeros_like(year)
    for cycles, height in ((1, 0.1), (2, 0.04), (3, 0.015)):
        own_height = random.uniform(0.5, 1.5) * height
        season += own_height * np.sin(2 * np.pi * (cycles * year + random.random()))
    trend = random.normal(0.04, 0.04) * year + random.normal(0, 0.04) * np.maximum(
        year - random.uniform(0.25, 0.75) * year[-1], 0
    )
    price = 10 + 0.5 * autocorrelated(random.standard_normal((geos, weeks)), 0.7)
    level = WEEKLY_BASELINE * size * np.exp(random.normal(0, 0.1, (geos, 1)))
    baseline = level * ((np.exp(trend) * (1 + season))[WEEKS_BEFORE:] - 0.06 * (price - 10))

    budgets = 0.22 * WEEKLY_BASELINE * random.dirichlet(np.full(len(CHANNELS), 5))
    spend: Floats = np.stack(
        [
            np.round(budget * size * _spend_pattern(random, season, geos, name in ALWAYS_ON), 2)
            for name, budget in zip(CHANNELS, budgets, strict=True)
        ]
    )
    retention = [random.uniform(*RETENTION[name]) for name in CHANNELS]
    bend = random.uniform(0.8, 2.5, len(CHANNELS))
    returns = np.exp(random.normal(0, 0.45, len(CHANNELS)))
    may_be_useless = [name for name in CHANNELS if name not in PATTERNED[settings.pattern]]
    returns[CHANNELS.index(random.choice(may_be_useless))] = 0
    local = np.exp(random.normal(0, 0.2 if geos > 1 else 0, (len(CHANNELS), geos, 1)))
    typical = [(amounts / size)[amounts > 0].mean() for amounts in spend]

    def responses(scaled: Floats) -> Floats:
        """[channel, geo, week] Each channel's effect, up to a factor."""
        stock = np.stack(
            [
                carried_over(amounts / size / usual, (1 - kept) * kept ** np.arange(WEEKS_BEFORE))
                for amounts, usual, kept in zip(scaled, typical, retention, strict=True)
            ]
        )[:, :, WEEKS_BEFORE:]
        response = 1 - np.exp(-stock / bend[:, None, None])
        tv, paper = CHANNELS.index("tv"), CHANNELS.index("print")
        if settings.pattern == "threshold":
            response[tv] = (stock[tv] > 0) / (1 + np.exp(-30 * (stock[tv] - 0.55)))
        if settings.pattern == "interaction":
            response[tv] *= 0.2 + 8 * response[paper]
        return response * size * local

    wanted = returns * spend[:, :, WEEKS_BEFORE:].sum(axis=(1, 2))
    wanted *= settings.media_share / (1 - settings.media_share) * baseline.sum() / wanted.sum()
    factors = wanted / np.maximum(responses(spend).sum(axis=(1, 2)), 1e-9)

    def expected(scales: Floats) -> Floats:
        by_week = scales.T.reshape(len(CHANNELS), geos, weeks)
        scaled = spend * np.pad(by_week, ((0, 0), (0, 0), (WEEKS_BEFORE, 0)), mode="edge")
        return (baseline + np.tensordot(factors, responses(scaled), 1)).ravel()  # type: ignore[no-any-return]

    def effects(plan: Floats) -> Floats:
        planned = np.dstack([spend[:, :, :WEEKS_BEFORE], plan.T.reshape(-1, geos, weeks)])
        return np.tensordot(factors, responses(planned), 1).ravel()

    noise = autocorrelated(random.standard_normal((geos, weeks)), settings.noise_autocorrelation)
    revenue = expected(np.ones((geos * weeks, len(CHANNELS))))
    revenue += (settings.noise * baseline.mean(axis=1, keepdims=True) * noise).ravel()
    table = pl.DataFrame(
        {
            "geo": np.repeat([f"G{n + 1:0{len(str(geos))}}" for n in range(geos)], weeks),
            "week": np.tile(FIRST_WEEK + np.timedelta64(7, "D") * np.arange(weeks), geos),
            "revenue": revenue.round(2),
            **{
                name: amounts[:, WEEKS_BEFORE:].ravel()
                for name, amounts in zip(CHANNELS, spend, strict=True)
            },
            "price": price.ravel(),
            "population": np.repeat(np.round(size * 1e6).astype(np.int64), weeks),
        }
    )
    roles = {"group": "geo", "size": "population"} if geos > 1 else {}
    return Simulated(
        table=table if roles else table.drop("geo", "population"),
        columns=Columns(
            target="revenue", time="week", channels=list(CHANNELS), controls=["price"], **roles
        ),
        expected=expected,
        effects=effects,
        parameters=[
            TrueParameter(name="retention", term=name, value=kept)
            for name, kept, gain in zip(CHANNELS, retention, returns, strict=True)
            if gain
        ],
    )


def _spend_pattern(
    random: np.random.Generator, season: Floats, geos: int, always_on: bool
) -> Floats:
    """[geo, week] With a mean of 1."""
    shape = (geos, len(season))
    pattern: Floats = np.exp(
        random.uniform(1, 3) * season + 0.35 * autocorrelated(random.standard_normal(shape), 0.4)
    )
    if not always_on:
        # Flights last about four weeks, and start more often in the high season.
        chance, running = random.random(shape), np.zeros(geos, dtype=bool)
        for week, height in enumerate(season):
            running = chance[:, week] < np.where(running, 0.75, 0.17 * np.exp(3 * height))
            pattern[:, week] *= running
    return pattern / pattern.mean()
