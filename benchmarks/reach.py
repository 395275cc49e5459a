"""Reach and frequency, beside the default on impressions and beside Meridian.

In each planted world, the two channels that spend the most are bought at a frequency that rises
with spend and also wanders. Where the truth *has the form*, they work through each person's
frequency. Where it has not, only their impressions count, with diminishing returns.
"""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks import worlds
from benchmarks.accuracy import contributions, scores
from benchmarks.harness import fit_here, mean_and_error
from benchmarks.peer_fits import peer_fits

# The chance that a person responds. None is a Hill curve, and the first has no S.
RESPONSES = (
    lambda seen: 1 - np.exp(-seen),
    lambda seen: 1 - np.exp(-(seen**2)),
    lambda seen: np.tanh(1.5 * seen) ** 3,
    lambda seen: 1 - (1 + 2 * seen) * np.exp(-2 * seen),
)
SEEDS, PEER_SEEDS = 30, 5


class Reached:
    """One world, as reach and as impressions."""

    def __init__(self, seed, has_form=True):
        random = np.random.default_rng([5, seed])
        world = worlds._national(f"reach_{seed}", seed, random, 5, 156)
        names, table = world.columns["channels"], world.table
        spend, shape = table.select(names).to_numpy(), (-1, table["week"].n_unique())
        sales, channels = table["sales"].to_numpy(), [{"name": name} for name in names]
        self.truths, self.ranges = {}, {}
        for index in np.argsort(-spend.sum(axis=0))[:2]:
            name, impressions = names[index], 100 * spend[:, index].reshape(shape)
            wander = lfilter([0.8], [1, -0.6], random.standard_normal(impressions.shape))
            weight = impressions / impressions.mean(axis=1, keepdims=True)
            frequency = 1 + random.uniform(1, 5) * weight**0.35 * np.exp(0.35 * wander)
            unit = frequency.mean() * random.uniform(0.5, 1.5)
            response, kept = RESPONSES[random.integers(len(RESPONSES))], random.uniform(0.05, 0.7)

            def effect(at, impressions=impressions, response=response, unit=unit, kept=kept):
                moved = impressions / at * response(at / unit)
                before = kept * moved[:, :13].mean(axis=1, keepdims=True)
                return lfilter([1 - kept], [1, -kept], moved, zi=before)[0].ravel()

            if has_form:
                factor = world.contribution[name] / effect(frequency).sum()
                usual = world.effects(spend * (np.arange(len(names)) == index))
                sales = sales - usual + factor * effect(frequency)
                self.truths[f"{name}_reach"] = effect, effect(frequency).sum()
            reach = (impressions / frequency).ravel()
            self.ranges[f"{name}_reach"] = np.quantile(
                frequency.ravel(), [0.05, 0.95], weights=reach, method="inverted_cdf"
            ).tolist()
            columns = {"reach": reach, "frequency": frequency, "impressions": impressions}
            table = table.with_columns(
                pl.Series(f"{name}_{key}", own.ravel()) for key, own in columns.items()
            )
            channels[index] = {"name": f"{name}_reach", "spend": name}
            channels[index] |= {"frequency": f"{name}_frequency"}
        self.world = replace(world, table=table.with_columns(sales=sales), effects=None)
        self.channels = channels

    def asked(self, channels):
        return replace(self.world, columns=self.world.columns | {"channels": channels})

    def ours(self, as_reach):
        as_impressions = [
            {"name": f"{own['spend']}_impressions", "spend": own["spend"]}
            if "spend" in own
            else own
            for own in self.channels
        ]
        world = self.asked(self.channels if as_reach else as_impressions)
        summary = fit_here(world.table, world.columns, chains=2, draws=500).summary
        return contributions(summary.model_dump()) | {"best": summary.best_frequencies}

    @property
    def for_meridian(self):
        among = {name: {"among": ends} for name, ends in self.ranges.items()}
        return self.asked([own | among.get(own["name"], {}) for own in self.channels])

    def scores(self, fit):
        """Also those of the two channels alone, and what the advice truly adds to their effect."""
        world, chosen = self.world, ["spend" in own for own in self.channels]
        true, spend = (np.array(list(own.values())) for own in (world.contribution, world.spend))
        mean, lower, upper = (np.array(fit[name]) for name in ("mean", "lower", "upper"))
        found = scores(world, fit) | {
            "their ROI error": np.mean((abs(mean - true) / spend)[chosen])
            * spend.sum()
            / true.sum(),
            "theirs held": np.mean(((lower <= true) & (true <= upper))[chosen]),
        }
        sizes = {own["name"]: size for own, size in zip(self.channels, true, strict=True)}
        if fit["best"] and (whole := sum(sizes[name] for name in self.truths)):
            gains = []
            for name, (effect, now) in self.truths.items():
                tried = [fit["best"][name], *np.geomspace(*self.ranges[name], 100)]
                gains.append([sizes[name] * (effect(at).sum() / now - 1) / whole for at in tried])
            found |= {"gain": np.sum(gains, axis=0)[0], "most gain": np.max(gains, axis=1).sum()}
        return found


def show(label, made, fits):
    rows = [world.scores(fit) for world, fit in zip(made, fits, strict=False)]
    names = dict.fromkeys(name for row in rows for name in row)
    cells = (
        f"{own} {mean_and_error([row[own] for row in rows if own in row], 3)}" for own in names
    )
    print(f"  {label:22}{len(rows):3} worlds  {'  '.join(cells)}", flush=True)


def main():
    for has_form in (True, False):
        print("with the form" if has_form else "without it")
        made = [Reached(seed, has_form) for seed in range(SEEDS)]
        show("impressions", made, [world.ours(as_reach=False) for world in made])
        show("reach", made, fits := [world.ours(as_reach=True) for world in made])
        if has_form:
            show("reach", made[:PEER_SEEDS], fits)
            shared = [world.for_meridian for world in made[:PEER_SEEDS]]
            for setting in ("automatic", "quarterly"):
                show(f"Meridian, {setting}", made, peer_fits("meridian_reach.py", setting, shared))
