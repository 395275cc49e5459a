"""Each model form beside the default, where the truth has that form and where it has not.

Effects of five channels are planted on real series. Defaults were chosen on seeds from 1000.
"""

from collections import defaultdict

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.stats import weibull_min

from benchmarks import worlds
from benchmarks.harness import fit_here

CHANNELS, LAGS, QUARTER = 5, 13, 13
# Of the log of sales, for businesses that have a high season.
SEASON = 0.4
# Fewer draws and trials than the defaults, as there are 500 fits.
QUICK = {"bayes": {"chains": 2, "draws": 500}, "forest": {"trials": 10}}
FORMS = {
    "late": {"channel": {"kernel": "weibull"}},
    "drifting": {"channel": {"time_varying": True}},
    "multiplicative": {"model": {"link": "log"}},
}


class Planted:
    """The same channels, sizes and curves for each `form` of the truth."""

    def __init__(self, seed, form):
        self.bare, self.form = worlds.placebo(seed, CHANNELS), form
        self.names, random = self.bare.columns["channels"], np.random.default_rng([5, seed])
        self.spend = self.bare.table.select(self.names).to_numpy().T
        self.baseline = self.bare.table["sales"].to_numpy()
        if form in ("multiplicative", "seasonal"):
            day = self.bare.table["week"].dt.ordinal_day().to_numpy()
            self.baseline = self.baseline * np.exp(SEASON * np.cos(day / 58.13 + seed))
        weeks = np.linspace(-1, 1, len(self.baseline))
        self.shapes = []
        for spend in self.spend:
            kept, shape, peak = random.uniform([0.05, 1.5, 1], [0.7, 4, 5])
            weights = kept ** np.arange(LAGS)
            if form == "late":
                scale = peak / (1 - 1 / shape) ** (1 / shape)
                weights = weibull_min.pdf(np.arange(LAGS) + 1, shape, scale=scale)
            trend, wave, turns, phase = *random.normal(0, [0.5, 0.3]), *random.uniform([2, 0], 6)
            course = np.exp(
                (form == "drifting") * (trend * weeks + wave * np.sin(turns * weeks + phase))
            )
            unit = spend[spend > 0].mean() * random.uniform(0.7, 2.5)
            curve = worlds.CURVES[random.integers(len(worlds.CURVES))]
            self.shapes.append((weights / weights.sum(), unit, curve, course))
        wanted = random.lognormal(0, 0.7, CHANNELS) * (random.random(CHANNELS) > 0.15)
        wanted = (wanted + (not wanted.any())) * self.spend.sum(axis=1)
        share = np.exp(random.uniform(np.log(0.06), np.log(0.5)))
        total = -np.log1p(-share) if form == "multiplicative" else share / (1 - share)
        self.sizes = total * wanted / wanted.sum() / self._terms(self.spend).mean(axis=1)

    def _terms(self, spend):
        before = np.repeat(self.spend[:, :LAGS].mean(axis=1, keepdims=True), LAGS, axis=1)
        return np.array(
            [
                curve(lfilter(weights, 1, own / unit)[LAGS:]) * course
                for own, (weights, unit, curve, course) in zip(
                    np.hstack([before, spend]), self.shapes, strict=True
                )
            ]
        )

    def sales(self, scales=1.0):
        effect = self.sizes @ self._terms(self.spend * scales)
        if self.form == "multiplicative":
            return self.baseline * np.exp(effect)
        return self.baseline + self.baseline.mean() * effect

    def tests(self, seed):
        """The largest channel at half its spend, and the next two together at one and a half."""
        random, order = np.random.default_rng([6, seed]), np.argsort(-self.spend.sum(axis=1))
        week = self.bare.table["week"]
        for tested, scale in ((order[:1], 0.5), (order[1:3], 1.5)):
            running = np.convolve(self.spend[tested].min(axis=0) > 0, np.ones(QUARTER), "valid")
            first = int(random.choice(np.flatnonzero(running == running.max())))
            scales, rows = np.ones_like(self.spend), slice(first, first + QUARTER)
            scales[tested, rows] = scale
            lift = np.abs(self.sales(scales) - self.sales())[rows].sum()
            error = 0.1 * self.spend[tested, rows].sum() * abs(scale - 1)
            yield {
                "channel": [self.names[at] for at in tested],
                "start": week[first],
                "end": week[first + QUARTER - 1],
                "scale": scale,
                "lift": random.normal(lift, error),
                "standard_error": error,
            }

    def scores(self, family="bayes", channel=None, model=None):
        # The airline's strike has weeks with no sales, which a log link asks to be left blank.
        table = self.bare.table.with_columns(sales=pl.Series(self.sales()).replace(0, None))
        channels = [{"name": name} | (channel or {}) for name in self.names]
        columns = self.bare.columns | {"channels": channels}
        result = fit_here(table, columns, family, **QUICK[family] | (model or {}))
        true = np.array([self.sales() - self.sales(1 - own[:, None]) for own in np.eye(CHANNELS)])
        by_week = (
            result.tables["contributions"]["contribution"].to_numpy().reshape(-1, len(table))[1:]
        )
        quarters = np.add.reduceat(by_week - true, np.arange(0, true.shape[1], QUARTER), axis=1)
        estimates = [own.contribution for own in result.summary.channels]
        mean, lower, upper = np.array([[own.mean, own.lower, own.upper] for own in estimates]).T
        totals, checks = true.sum(axis=1), result.summary.health.checks
        return {
            "misplaced": np.abs(mean - totals).sum() / totals.sum(),
            "by quarter": np.abs(quarters).sum() / totals.sum(),
            "held": np.mean((lower <= totals) & (totals <= upper)),
            "late_peak": any(own.name == "late_peak" and own.channels for own in checks),
            "seconds": result.summary.provenance.timings["total"],
        }


def runs(seed):
    """The truth, the model, and what fits that model."""
    plain = Planted(seed, "plain")
    tests = {"lift_tests": list(plain.tests(seed))}
    for family in ("bayes", "forest"):
        yield "plain", f"{family}, default", plain, {"family": family}
        yield "plain", f"{family}, tested", plain, {"family": family, "model": tests}
        for form, settings in FORMS.items():
            if family == "bayes" or form == "late":
                world, shaped = Planted(seed, form), {"family": family, **settings}
                # A log link differs from the default only where there is a season.
                without = Planted(seed, "seasonal") if form == "multiplicative" else plain
                yield without.form, f"{family}, {form}", without, shaped
                if without is not plain:
                    yield without.form, f"{family}, default", without, {"family": family}
                yield form, f"{family}, default", world, {"family": family}
                yield form, f"{family}, {form}", world, shaped


def main():
    rows = defaultdict(list)
    for seed in range(30):
        for truth, model, world, settings in runs(seed):
            rows[truth, model].append(world.scores(**settings))
    for (truth, model), scores in sorted(rows.items()):
        means = pl.DataFrame(scores).mean().row(0, named=True)
        print(f"{truth:16}{model:24}", *(f"{name} {value:.3f} " for name, value in means.items()))
