"""The Bayesian model stated plainly, one row at a time, to hold the fast program to."""

import numpy as np
from scipy import stats

from mixwell_workers.bayes.priors import PriorOn


def exposure_before(panel, row, channel, lag, dark=None):
    group, period = panel.group[row], panel.period[row] - lag
    own = np.flatnonzero(panel.group == group)
    if period < panel.period[own[0]]:
        return panel.history[group, channel]
    for other in own:
        if panel.period[other] == period:
            return 0 if dark is not None and dark[other] else panel.exposure[other, channel]
    return 0


class Plain:
    """`values` holds the model's own parameters, as one draw."""

    def __init__(self, rough, panel, values):
        self.rough, self.panel, self.values = rough, panel, values
        self.structure = rough.design.structure
        self.rows = np.flatnonzero(panel.observed)
        self.multiplier = self.structure.multiplier(panel)
        self.slopes = values["slopes"][np.argsort(rough.design.column_order)]
        taken = {
            name: iter(values.get(name, [])) for name in ("relative_delay", "half", "hill_slope")
        }
        self.shapes = [
            (
                values["retention"][channel],
                next(taken["relative_delay"]) if form.delayed else None,
                next(taken["half"]) if form.hill else None,
                next(taken["hill_slope"]) if form.free_slope else 1,
            )
            for channel, form in enumerate(self.structure.channels)
        ]

    def weights(self, channel):
        retention, delay, _, _ = self.shapes[channel]
        lags = self.structure.max_lag
        return [
            retention ** (lag if delay is None else (lag - delay * (lags - 1)) ** 2)
            for lag in range(lags)
        ]

    def saturated(self, channel, stock):
        _, _, half, slope = self.shapes[channel]
        return stock if half is None else stock**slope / (stock**slope + half**slope)

    def term(self, row, channel, dark=None):
        form, weights = self.structure.channels[channel], self.weights(channel)
        stock = sum(
            weight * exposure_before(self.panel, row, channel, lag, dark)
            for lag, weight in enumerate(weights)
        )
        size = self.structure.group_size[self.panel.group_names[self.panel.group[row]]]
        return self.saturated(
            channel, stock / sum(weights) / form.typical / (size if form.per_size else 1)
        )

    def mean(self, row, dark_channel=None, dark=None):
        values, group = self.values, self.panel.group[row]
        columns = self.rough.design.columns[np.searchsorted(self.rows, row)]
        link = values["group_intercept"][group] + columns @ self.slopes
        for channel in range(len(self.shapes)):
            coefficient = values["coefficient"][channel]
            if "group_coefficient" in values:
                coefficient = values["group_coefficient"][channel, group]
            link += coefficient * self.term(row, channel, dark if channel == dark_channel else None)
        return self.multiplier[row] * (np.exp(link) if self.structure.is_count else link)

    def log_likelihood(self):
        values, panel, total, before = self.values, self.panel, 0, {}
        for row in self.rows:
            mean, target, group = self.mean(row), panel.target[row], panel.group[row]
            if self.structure.likelihood == "poisson":
                total += stats.poisson.logpmf(target, mean)
            elif self.structure.likelihood == "negative_binomial":
                dispersion = values["dispersion"][0]
                total += stats.nbinom.logpmf(target, dispersion, dispersion / (dispersion + mean))
            else:
                rho, sd = values.get("autocorrelation", [0])[0], values["noise"][0]
                residual = (target - mean) / self.multiplier[row] / self.rough.relative_noise[group]
                before[group, panel.period[row]] = residual
                last = before.get((group, panel.period[row] - 1))
                centre, sd = (0, sd / np.sqrt(1 - rho**2)) if last is None else (rho * last, sd)
                law = stats.t(values["degrees"][0]) if "degrees" in values else stats.norm()
                total += law.logpdf((residual - centre) / sd) - np.log(sd)
        total *= self.rough.tempering
        for test in self.rough.model.lift_tests:
            dark, channel = panel.rows_in(test, test.groups), panel.channels.index(test.channel)
            lift = sum(
                self.mean(row) - self.mean(row, channel, dark) for row in np.flatnonzero(dark)
            )
            total += stats.norm.logpdf(test.lift, lift, test.standard_error)
        return total

    def log_prior(self):
        values, priors, design = self.values, self.rough.priors, self.rough.design
        total = stats.norm.logpdf(self.rough.slope_root @ (self.slopes - priors.slope_mean)).sum()
        intercept = level = values["intercept"]
        if priors.on_mean_level:
            links = np.array([self.mean(row) / self.multiplier[row] for row in self.rows])
            links = np.log(links) if self.structure.is_count else links
            explained = links - values["group_intercept"][design.panel.group]
            level += self.rough.working.row_weight @ explained / len(design.first_row)
        total += stats.norm.logpdf(level, *priors.intercept)
        group_sd = priors.intercept[1]
        if design.pools_groups:
            group_sd = values["group_sd"][0]
            total += stats.t.logpdf(group_sd, *priors.group_sd)
        total += stats.norm.logpdf(values["group_intercept"], intercept, group_sd).sum()
        for dispersion in values.get("dispersion", []):
            total += lognormal(dispersion, *priors.dispersion)
        total += stats.halfnorm.logpdf(values.get("noise", []), scale=priors.noise_scale).sum()
        total += stats.beta.logpdf(values.get("autocorrelation", []), 2, 2, -1, 2).sum()
        total += stats.gamma.logpdf(values.get("degrees", []), 2, scale=10).sum()
        if "half" in values:
            forms = zip(priors.channels, self.structure.channels, strict=True)
            mean, sd = np.array([prior.half for prior, form in forms if form.hill]).T
            covariance = (0.8 + 0.2 * np.eye(len(sd))) * np.outer(sd, sd)
            logs = np.log(values["half"])
            total += stats.multivariate_normal.logpdf(logs, mean, covariance) - logs.sum()
        return total + sum(self.log_prior_of(*pair) for pair in enumerate(priors.channels))

    def log_prior_of(self, channel, prior):
        retention, delay, half, slope = self.shapes[channel]
        total = stats.beta.logpdf(retention, *prior.retention)
        total += 0 if delay is None else stats.beta.logpdf(delay, *prior.delay)
        total += 0 if half is None else lognormal(slope, 0.2, 0.4)
        terms = [self.term(row, channel) for row in self.rows]
        leverage = {
            PriorOn.TYPICAL_LEVEL: self.saturated(channel, 1),
            PriorOn.SHARE: self.rough.priors.share_weight @ terms,
            PriorOn.COEFFICIENT: 1,
            PriorOn.PEAK: 1 / sum(self.weights(channel)),
        }[prior.on]
        mean, sd = np.divide(prior.size, leverage)
        coefficient = self.values["coefficient"][channel]
        law = stats.t(4, scale=np.sqrt(0.5)) if prior.heavy_tails else stats.norm()
        total += law.logpdf((coefficient - mean) / sd) - np.log(sd)
        if "group_coefficient" in self.values:
            between = self.values["coefficient_sd"][channel]
            total += law.logpdf(between / (sd / 2)) - np.log(sd / 2)
            own = self.values["group_coefficient"][channel]
            total += stats.norm.logpdf(own, coefficient, between).sum()
        return total


def lognormal(value, mean, sd):
    return stats.lognorm.logpdf(value, sd, scale=np.exp(mean))
