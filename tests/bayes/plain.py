"""The Bayesian models stated plainly, one row at a time, to hold the fast programs to."""

import numpy as np
from scipy import stats
from scipy.optimize import brentq

from mixwell_workers.bayes.priors import share_weights
from mixwell_workers.bayes.shapes import FREQUENCY_SHAPE
from mixwell_workers.regression.priors import (
    FREQUENCY_HALF,
    FREQUENCY_SLOPE,
    MULTIPLIER,
    TOTAL_SLACK,
    PriorOn,
)


def before(panel, values, history, row, lag):
    """What [row] was so many periods earlier. `history` is [group]."""
    group, period = panel.group[row], panel.period[row] - lag
    own = np.flatnonzero(panel.group == group)
    if period < panel.period[own[0]]:
        return history[group]
    return sum(values[other] for other in own if panel.period[other] == period)


def weibull(delay, half_life, lags):
    mode = np.sqrt(delay * (delay + 1))

    def law(shape):
        return stats.weibull_min(shape, scale=mode / (1 - 1 / shape) ** (1 / shape))

    def left(shape):
        """The log of the density a half-life after its mode, over half of that at the mode."""
        ratio = 1 + half_life / mode
        return (shape - 1) * (np.log(ratio) - (ratio**shape - 1) / shape) - np.log(0.5)

    below = law(brentq(left, 1, 1 + 2 / np.log1p(half_life / mode), xtol=1e-15)).cdf
    return np.diff(below(np.arange(lags + 1))) / (below(delay + 1) - below(delay))


class PlainChannels:
    """`values` holds the model's own parameters, as one draw."""

    def __init__(self, design, priors, values):
        self.design, self.priors, self.values = design, priors, values
        self.panel, self.structure = design.whole, design.structure
        self.rows = np.flatnonzero(self.panel.observed)
        self.multiplier = self.structure.multiplier(self.panel)
        self.shapes = [
            (
                values["retention"][channel],
                values["relative_delay"][channel] if form.kernel != "geometric" else None,
                values["half"][channel] if form.saturation == "hill" else None,
                values["slope"][channel] if form.free_slope else 1,
            )
            for channel, form in enumerate(self.structure.channels)
        ]

    def weights(self, channel):
        retention, delay, _, _ = self.shapes[channel]
        lags = self.structure.max_lag
        if self.structure.channels[channel].kernel == "weibull":
            return weibull(delay * (lags - 1), np.log(0.5) / np.log(retention), lags)
        return [
            retention ** (lag if delay is None else (lag - delay * (lags - 1)) ** 2)
            for lag in range(lags)
        ]

    def saturated(self, channel, stock):
        _, _, half, slope = self.shapes[channel]
        return stock if half is None else stock**slope / (stock**slope + half**slope)

    def term(self, row, channel, test=None):
        """In the data, or in the other arm of a lift test."""
        panel, form, weights = self.panel, self.structure.channels[channel], self.weights(channel)
        exposure, lags = panel.exposure[:, channel], range(len(weights))
        if test and panel.channels[channel] in test.channels:
            exposure = exposure * np.where(panel.rows_in(test, test.groups), test.scale, 1)
        size = self.structure.group_size[panel.group_names[panel.group[row]]]
        past = np.array([before(panel, exposure, panel.history[:, channel], row, k) for k in lags])
        past = past / form.typical / (size if form.per_size else 1)
        if form.typical_frequency:
            frequency = panel.ad_frequency[:, channel] / form.typical_frequency
            early = panel.period < len(weights)
            usual = [frequency[early & (panel.group == group)].mean() for group in set(panel.group)]
            half, slope = (np.exp(self.values[name][0]) for name in FREQUENCY_SHAPE)
            often = np.array([before(panel, frequency, usual, row, k) for k in lags])
            past *= (1 + half**slope) * often**slope / (often**slope + half**slope)
        return self.saturated(channel, np.average(past, weights=weights))

    def per_coefficient(self, channel, share):
        return {
            PriorOn.TYPICAL_LEVEL: self.saturated(channel, 1),
            PriorOn.SHARE: share,
            PriorOn.COEFFICIENT: 1,
            PriorOn.PEAK: 1 / sum(self.weights(channel)),
        }[self.priors[channel].on]

    def log_prior_of_shapes(self):
        total = stats.norm.logpdf(self.values.get("log_slope", []), 0.2, 0.35).sum()
        for name, law in zip(FREQUENCY_SHAPE, (FREQUENCY_HALF, FREQUENCY_SLOPE), strict=True):
            total += stats.norm.logpdf(self.values.get(name, []), *law).sum()
        for prior, (retention, delay, _, _) in zip(self.priors, self.shapes, strict=True):
            total += stats.beta.logpdf(retention, *prior.retention)
            total += 0 if delay is None else stats.beta.logpdf(delay, *prior.delay)
        if "log_half" in self.values:
            forms = zip(self.priors, self.structure.channels, strict=True)
            mean, sd = np.array(
                [prior.half for prior, form in forms if form.saturation == "hill"]
            ).T
            covariance = (0.8 + 0.2 * np.eye(len(sd))) * np.outer(sd, sd)
            total += stats.multivariate_normal.logpdf(self.values["log_half"], mean, covariance)
        return total

    def log_likelihood_of_tests(self):
        total, panel = 0, self.panel
        for test in self.design.model.lift_tests:
            rows = np.flatnonzero(panel.rows_in(test, test.groups))
            lift = sum(self.mean(row) - self.mean(row, test) for row in rows)
            lift *= np.sign(1 - test.scale)
            total += stats.norm.logpdf(test.lift, lift, test.standard_error)
        return total


class PlainCounts(PlainChannels):
    def __init__(self, steering, values):
        super().__init__(steering.problem.design, steering.problem.priors, values)
        self.steering = steering
        self.slopes = values["slopes"][np.argsort(self.design.column_order)]

    def mean(self, row, test=None):
        values, group = self.values, self.panel.group[row]
        columns = self.design.columns[np.searchsorted(self.rows, row)]
        link = values["group_intercept"][group] + columns @ self.slopes
        for channel in range(len(self.shapes)):
            coefficient = values["coefficient"][channel]
            if "group_coefficient" in values:
                coefficient = values["group_coefficient"][channel, group]
            link += coefficient * self.term(row, channel, test)
        return self.multiplier[row] * np.exp(link)

    def log_likelihood(self):
        mean, target = np.array([self.mean(row) for row in self.rows]), self.design.panel.target
        law = stats.poisson(mean)
        for dispersion in self.values.get("dispersion", []):
            law = stats.nbinom(dispersion, dispersion / (dispersion + mean))
        return law.logpmf(target).sum() + self.log_likelihood_of_tests()

    def log_prior(self):
        values, priors, design = self.values, self.steering.priors, self.design
        total = stats.norm.logpdf(priors.slope_root @ (self.slopes - priors.slope_mean)).sum()
        intercept = level = values["intercept"]
        if priors.on_mean_level:
            links = np.log([self.mean(row) / self.multiplier[row] for row in self.rows])
            explained = links - values["group_intercept"][design.panel.group]
            level += self.steering.row_weight @ explained / len(design.panel.first_row)
        total += stats.norm.logpdf(level, *priors.intercept)
        group_sd = priors.intercept[1]
        if design.pools_groups:
            group_sd = values["group_sd"][0]
            total += stats.t.logpdf(group_sd, *priors.group_sd)
        total += stats.norm.logpdf(values["group_intercept"], intercept, group_sd).sum()
        for dispersion in values.get("dispersion", []):
            total += lognormal(dispersion, *priors.dispersion)
        total += self.log_prior_of_shapes()
        return total + sum(self.log_prior_of(*pair) for pair in enumerate(self.priors))

    def log_prior_of(self, channel, prior):
        share = share_weights(self.design, self.design.panel) @ [
            self.term(row, channel) for row in self.rows
        ]
        mean, sd = np.divide(prior.size, self.per_coefficient(channel, share))
        coefficient, law = self.values["coefficient"][channel], stated_law(prior)
        total = law.logpdf((coefficient - mean) / sd) - np.log(sd)
        if "group_coefficient" in self.values:
            between = self.values["coefficient_sd"][channel]
            total += law.logpdf(between / (sd / 2)) - np.log(sd / 2)
            own = self.values["group_coefficient"][channel]
            total += stats.norm.logpdf(own, coefficient, between).sum()
        return total


class PlainAmounts(PlainChannels):
    """The baseline and the noise are one normal distribution over all rows."""

    def __init__(self, problem, values):
        super().__init__(problem.design, problem.priors, values)
        self.pilot = problem.pilot
        every, target = range(len(self.panel)), self.panel.target[self.rows]
        total = target.sum() * self.multiplier.sum() / self.multiplier[self.rows].sum()
        self.coefficients = [
            size
            / self.per_coefficient(
                channel, self.multiplier @ [self.term(row, channel) for row in every] / total
            )
            for channel, size in enumerate(values["channel_size"])
        ]

    def mean(self, row, test=None):
        """Of the channels alone."""
        return self.multiplier[row] * sum(
            coefficient * self.term(row, channel, test)
            for channel, coefficient in enumerate(self.coefficients)
        )

    def log_likelihood(self):
        effects = [self.mean(row) / self.multiplier[row] for row in self.rows]
        covariance = dense_covariance(self.pilot) * np.exp(2 * self.values["log_noise"])
        left = self.pilot.baseline.target - effects
        return (
            stats.multivariate_normal.logpdf(left, cov=covariance) + self.log_likelihood_of_tests()
        )

    def log_prior(self):
        values = self.values
        total = stats.norm.logpdf(values["log_total"], np.log(0.15), 1)
        total += stats.norm.logpdf(values["log_noise"], 0, 0.5) + self.log_prior_of_shapes()
        media = self.pilot.media.channels
        for prior, medium, size in zip(self.priors, media, values["channel_size"], strict=True):
            if prior.pooled:
                total += pooled_law(prior, medium.part, np.exp(values["log_total"])).logpdf(size)
            else:
                total += stated_law(prior).logpdf((size - prior.size[0]) / prior.size[1])
        return total


def dense_covariance(pilot):
    baseline, variances = pilot.baseline, pilot.variances
    group, errors = baseline.seen.group, variances.errors(baseline)
    shared = baseline.shared.columns * variances.shared.sd(baseline.shared)
    own = baseline.own.columns * variances.own_sd(baseline)[group]
    noise = np.linalg.inv(errors.whitened(np.eye(len(group))))
    return shared @ shared.T + (own @ own.T) * (group[:, None] == group) + noise @ noise.T


def pooled_law(prior, part, total):
    scale = part * (total + TOTAL_SLACK)
    if prior.positive:
        return stats.lognorm(0.8, scale=scale * np.exp(-0.32))
    shift, width, skew, spread = MULTIPLIER.values()
    location = scale * shift - part * TOTAL_SLACK
    return stats.johnsonsu(-skew / spread, 1 / spread, location, scale * width)


def stated_law(prior):
    return stats.t(4, scale=np.sqrt(0.5)) if prior.heavy_tails else stats.norm()


def lognormal(value, mean, sd):
    return stats.lognorm.logpdf(value, sd, scale=np.exp(mean))
