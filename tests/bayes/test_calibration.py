"""Where the truth is drawn from the prior, its rank among the draws must be uniform."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

from mixwell.models.preparation import prepare
from mixwell.models.resolved import ResolvedBayes
from mixwell.schemas.fits import FitRequest
from mixwell_workers.bayes.fit import sample_posterior
from mixwell_workers.bayes.posterior import quantities
from mixwell_workers.work import Workspace

CHANNELS, GROUPS, PERIODS, LAGS = ("a", "b", "c", "d"), 6, 40, 4
PRIORS = {"effect": {"mean": 0, "sd": 0.3}, "retention": {"mean": 0.5, "sd": 0.05**0.5}}
MODELS = {
    "amounts": {"likelihood": "normal", "saturation": "none", "trend": False},
    "moving levels": {"likelihood": "poisson"},
    "fixed levels": {"likelihood": "poisson", "autocorrelation": False},
}


def ranks(model, seed, folder):
    """Of each channel's effect and retention, from 0 to 1."""
    random = np.random.default_rng(seed)
    truth = {"effect": random.normal(0, 0.3, 4), "retention": random.beta(2, 2, 4)}
    visits = random.random((len(CHANNELS), GROUPS, PERIODS)) < 0.3
    link = np.full((GROUPS, PERIODS), 1.0)
    for series, effect, retention in zip(visits, *truth.values(), strict=True):
        weights = effect * retention ** np.arange(LAGS)
        link += [np.convolve(group, weights)[:PERIODS] for group in series]
    target = random.poisson(np.exp(link + random.normal(0, 0.4, (GROUPS, 1))))
    if model["likelihood"] == "normal":
        target = random.normal(link + 9, 0.5)
    group, time = np.indices(link.shape).reshape(2, -1)
    exposures = dict(zip(CHANNELS, visits.reshape(4, -1).astype(int), strict=True))
    table = pl.DataFrame({"y": target.ravel(), "g": group, "t": time, **exposures})
    settings = {"family": "bayes", "kernel": "geometric", "max_lag": LAGS, "history": "zero"}
    settings |= {"chains": 1, "draws": 200, "priors": {"channels": PRIORS}}
    columns = {"target": "y", "time": "t", "group": "g", "channels": CHANNELS}
    ready = prepare(table, FitRequest(dataset_id="x", columns=columns, model=settings | model))
    resolved = ResolvedBayes.of(ready.request)
    posterior = sample_posterior(ready.panel, resolved, seed, Workspace(folder, 1))
    drawn = {(q.name, q.term): q.draws for q in quantities(posterior.design, posterior.draws)}
    return [
        [
            np.mean(drawn[name, channel] < value)
            for channel, value in zip(CHANNELS, values, strict=True)
        ]
        for name, values in truth.items()
    ]


@pytest.mark.parametrize("model", MODELS)
def test_the_truth_has_uniform_ranks(model, tmp_path):
    for found in np.hstack([ranks(MODELS[model], seed, tmp_path) for seed in range(20)]):
        assert stats.kstest(found, "uniform").pvalue > 0.001
        # Intervals that are half as wide, or twice, would fail this.
        assert 0.7 < stats.norm.ppf(found.clip(0.0025, 0.9975)).std() < 1.35
