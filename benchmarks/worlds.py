"""Datasets whose true contributions are known, most of them from sources that we did not write.

A *planted* world takes the retailer's real spend and another source's real weekly series, lined
up by week of the year, and adds a known effect of each channel.
"""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.simulation.generate import simulate

SOURCES = ("gasoline", "walkers", "births", "airline", "stores")
# None of these is a form that Mixwell or a peer fits. The last starts as an S.
CURVES = (
    lambda stock: 1 - np.exp(-stock),
    lambda stock: np.arctan(stock),
    lambda stock: 1 - 1 / np.sqrt(1 + 2 * stock),
    lambda stock: 1 - np.exp(-(stock**1.3)),
)


@dataclass(frozen=True)
class World:
    name: str
    table: pl.DataFrame
    columns: dict
    contribution: dict[str, float]
    spend: dict[str, float]
    effects: Callable[[np.ndarray], np.ndarray] | None = None
    """What any spend [row, channel] would truly add to each row. Only for weekly worlds."""


@cache
def reference(name):
    return pl.read_csv(Path(os.environ["MIXWELL_REFERENCE_DATA"]) / name, try_parse_dates=True)


def retailer(seed, weeks=156):
    """All ten channels, on one of the five series in turn."""
    return _national(f"retailer_{seed}", seed, np.random.default_rng([1, seed]), 10, weeks)


def placebo(seed, channels=10):
    random = np.random.default_rng([2, seed])
    return _national(f"placebo_{seed}", seed, random, channels, 156, share=0)


def varied(seed):
    """Other spans, subsets and sizes of the channels. Every fourth world is in 4-week periods."""
    random = np.random.default_rng([3, seed])
    step = 4 if seed % 4 == 3 else 1
    weeks = 208 if step > 1 else int(random.integers(90, 209))
    channels = int(random.integers(3, 9))
    return _national(f"varied_{seed}", seed, random, channels, weeks, step=step, resized=0.7)


def geos(seed, stores=20, share=None):
    """Real stores. Half of the six channels vary by store, and half are national."""
    random = np.random.default_rng([4, seed])
    wide = reference("stores.csv").pivot("store", index="week", values="sales").sort("week")
    names = sorted(random.choice(wide.columns[1:], stores, replace=False))
    baseline, weeks = wide.select(names).to_numpy().T, wide["week"]
    channels, national = _real_spend(random, weeks[0], len(weeks), 6)
    size = baseline.mean(axis=1, keepdims=True) / baseline.mean()
    spend = national[:, None] * size * np.ones_like(baseline)
    for channel in random.permutation(6)[:3]:
        wobble = lfilter([0.8], [1, -0.6], random.standard_normal(baseline.shape))
        spend[channel] *= np.exp(random.normal(0, 0.3, (stores, 1)) + 0.4 * wobble)
    spend, effects, respond = _planted(random, spend, baseline, share)
    keys = {"store": np.repeat(names, len(weeks)), "week": np.tile(weeks.to_numpy(), stores)}
    return _world(f"geos_{seed}", keys, baseline, channels, spend, effects, respond, group="store")


def outside(name):
    truth = _outside_truth()[name]
    table = reference(f"truth/{name}.csv.gz")
    return World(name, table, truth["columns"], truth["contribution"], truth["spend"])


def outside_names():
    return list(_outside_truth())


def own(seed, **settings):
    made = simulate(RevenueSimulation(simulator="revenue", seed=seed, **settings))
    return World(
        f"own_{seed}",
        made.table,
        made.columns.model_dump(exclude_defaults=True),
        {channel.channel: channel.contribution for channel in made.truth.channels},
        {name: made.table[name].sum() for name in made.columns.channels},
        made.effects,
    )


def _outside_truth():
    return json.loads((Path(os.environ["MIXWELL_REFERENCE_DATA"]) / "truth/truth.json").read_text())


def _national(name, seed, random, count, weeks, share=None, step=1, resized=0.0):
    series = reference("baselines.csv").filter(source=SOURCES[seed % len(SOURCES)]).sort("week")
    weeks = min(weeks, len(series)) // step * step
    while True:
        part = series.slice(int(random.integers(len(series) - weeks + 1)), weeks)
        if found := _real_spend(random, part["week"][0], weeks, count):
            break
    channels, spend = found
    spend = spend * np.exp(random.normal(0, resized, (count, 1)))
    baseline = part["value"].to_numpy()[None] * 1e6 / part["value"].mean()
    spend, effects, respond = _planted(random, spend[:, None], baseline, share)
    baseline, spend, effects = (
        values.reshape(*values.shape[:-1], -1, step).sum(axis=-1)
        for values in (baseline, spend, effects)
    )
    keys = {"week": part["week"][::step]}
    return _world(name, keys, baseline, channels, spend, effects, respond if step == 1 else None)


def _real_spend(random, first_day, weeks, count):
    """Names, and spend [channel, week] that starts in the same week of the year, if any does."""
    table = reference("retail_wide.csv")
    apart = (table["wk_strt_dt"].dt.ordinal_day().to_numpy() - first_day.timetuple().tm_yday) % 365
    starts = np.flatnonzero(np.minimum(apart, 365 - apart)[: len(table) - weeks + 1] <= 3)
    if not len(starts):
        return None
    names = [name for name in table.columns if name.startswith("mdsp_")]
    names = sorted(random.choice(names, count, replace=False))
    spend = table.slice(int(random.choice(starts)), weeks).select(names).to_numpy().T
    return [name.removeprefix("mdsp_") for name in names], spend


def _planted(random, spend, baseline, share):
    """Spend and effects [channel, group, week], on the baseline's scale, and `World.effects`."""
    count = len(spend)
    spend = spend * random.uniform(0.12, 0.25) * baseline.sum() / spend.sum()
    size = baseline.mean(axis=1, keepdims=True)
    roi = random.lognormal(0, 0.7, count) * (random.random(count) > 0.15)
    roi[0] += not roi.any()
    forms = []
    for own in spend / size:
        unit, kept = own[own > 0].mean() * random.uniform(0.7, 2.5), random.uniform(0.05, 0.7)
        forms.append((unit * size, kept, CURVES[random.integers(len(CURVES))]))

    def responses(spend):
        for own, (unit, kept, curve) in zip(spend, forms, strict=True):
            before = kept * (own / unit)[:, :13].mean(axis=1, keepdims=True)
            yield curve(lfilter([1 - kept], [1, -kept], own / unit, zi=before)[0]) * size

    share = np.exp(random.uniform(np.log(0.06), np.log(0.5))) if share is None else share
    wanted, shapes = roi * spend.sum(axis=(1, 2)), np.array(list(responses(spend)))
    wanted *= share / (1 - share) * baseline.sum() / wanted.sum()
    factors = wanted / shapes.sum(axis=(1, 2))

    def respond(plan):
        return np.tensordot(factors, list(responses(plan.T.reshape(spend.shape))), 1).ravel()

    return spend, factors[:, None, None] * shapes, respond


def _world(name, keys, baseline, channels, spend, effects, respond, **roles):
    sales = {"sales": (baseline + effects.sum(axis=0)).ravel()}
    by_channel = dict(zip(channels, spend.reshape(len(channels), -1), strict=True))
    return World(
        name,
        pl.DataFrame(keys | sales | by_channel),
        {"target": "sales", "time": "week", "channels": channels, **roles},
        dict(zip(channels, effects.sum(axis=(1, 2)).tolist(), strict=True)),
        dict(zip(channels, spend.sum(axis=(1, 2)).tolist(), strict=True)),
        respond,
    )
