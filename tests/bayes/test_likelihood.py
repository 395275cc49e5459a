"""The pointwise log likelihood, against plain statements of it and through ArviZ's LOO."""

import numpy as np
import polars as pl
import pytest
import xarray as xr
from arviz_stats import compare, loo
from scipy import stats
from scipy.signal import lfilter

from mixwell.models.preparation import prepare
from mixwell.models.resolved import ResolvedBayes
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.bayes import likelihood
from mixwell_workers.bayes.design import Design
from mixwell_workers.bayes.marginal.pointwise import LeftOut
from mixwell_workers.bayes.problem import Problem
from mixwell_workers.regression.landmarks import Landmarks
from tests.support.fits import fit

COLUMNS = {"target": "y", "time": "week", "group": "geo", "channels": ["tv"]}
PLAIN = {"saturation": "none", "max_lag": 1, "trend": False, "log_likelihood": True}
WEEKS, SIZE = 80, np.repeat([1.0, 10.0, 100.0], 80)
TV = np.random.default_rng(0).poisson(1, len(SIZE))


def table(target):
    keys = {"geo": np.repeat(list("abc"), WEEKS), "week": np.tile(np.arange(WEEKS), 3)}
    return pl.DataFrame(keys | {"tv": TV * SIZE, "visits": TV, "y": target}, nan_to_null=True)


def amounts(noise):
    return table(SIZE * (100 + 3 * TV + noise))


def draws(result):
    return xr.load_datatree(result.files["draws.nc"])


def test_a_row_left_out_has_the_conditional_of_one_large_normal():
    noise = lfilter([1], [1, -0.6], np.random.default_rng(1).normal(size=len(TV)))
    noise[[7, 100]] = np.nan
    model = {"family": "bayes", "likelihood": "normal", "random_slopes": True}
    ready = prepare(amounts(noise), FitRequest(dataset_id="x", columns=COLUMNS, model=model))
    problem = Problem.of(Design.of(ready.panel, ResolvedBayes.of(ready.request)))
    pilot, landmarks = problem.pilot, Landmarks.of(problem.pilot, problem.measurements)
    baseline, variances, effects = pilot.baseline, pilot.variances, landmarks.values(landmarks.mode)
    group, rows = baseline.seen.group, np.arange(pilot.rows)
    shared = baseline.shared.columns * variances.shared.sd(baseline.shared)
    own = baseline.own.columns * variances.own_sd(baseline)[group]
    errors = np.linalg.inv(variances.errors(baseline).whitened(np.eye(pilot.rows)))
    covariance = shared @ shared.T + own @ own.T * (group[:, None] == group) + errors @ errors.T
    residuals = baseline.target - (landmarks.curves @ effects)[:, 0]

    def joint(kept):
        scaled = 1.2**2 * covariance[np.ix_(kept, kept)]
        return stats.multivariate_normal(cov=scaled).logpdf(residuals[kept])

    tried = [0, 6, 7, 40, WEEKS - 2, WEEKS - 1, pilot.rows - 1]
    found = LeftOut(landmarks, effects, np.log([1.2])).log_density(np.array([0]))[tried, 0]
    assert variances.autocorrelation > 0.2
    assert found == pytest.approx([joint(rows) - joint(rows != row) for row in tried], abs=1e-4)


def test_loo_is_near_the_true_density_and_prefers_heavy_tails_only_where_there_are_some():
    random = np.random.default_rng(2)
    for truth, best in ((stats.t(2.5), "student_t"), (stats.norm(), None)):
        noise = truth.rvs(len(TV), random_state=random)
        fits = {
            name: draws(fit(amounts(noise), COLUMNS, likelihood=name, **PLAIN))
            for name in ("normal", "student_t")
        }
        scores = {name: loo(tree).elpd for name, tree in fits.items()}
        true = np.sum(truth.logpdf(noise) - np.log(SIZE))

        assert scores["student_t"] == pytest.approx(true, abs=12)
        if best:
            assert compare(fits).index[0] == best
        else:
            assert scores["student_t"] == pytest.approx(scores["normal"], abs=4)


@pytest.mark.parametrize(
    ("model", "given"),
    [
        ({"likelihood": "poisson", "autocorrelation": False}, "the draw alone"),
        ({"likelihood": "negative_binomial", "autocorrelation": False}, "the draw alone"),
        ({"likelihood": "negative_binomial"}, "earlier rows"),
    ],
)
def test_loo_of_counts_follows_the_true_probability_of_each_row(model, given, monkeypatch):
    monkeypatch.setattr(likelihood, "MOST_CELLS", 500 * len(TV))
    rate = np.exp(1 + np.log10(SIZE) / 2 + 0.3 * TV)
    counts = np.random.default_rng(3).poisson(rate)
    tree = draws(fit(table(counts), COLUMNS | {"channels": ["visits"]}, **PLAIN, **model))
    found, true = loo(tree, pointwise=True), stats.poisson.logpmf(counts, rate)

    assert given in tree["log_likelihood"].attrs["conditional_on"]
    assert tree["log_likelihood"]["target"].shape == (2, 250, len(TV))
    assert -20 < found.elpd - true.sum() < 5
    assert np.corrcoef(found.elpd_i, true)[0, 1] > 0.9


def test_it_is_written_only_on_request_and_changes_no_draw():
    data = amounts(np.random.default_rng(4).normal(size=len(TV)))
    asked = draws(fit(data, COLUMNS, **PLAIN))
    usual = draws(fit(data, COLUMNS, **PLAIN | {"log_likelihood": False}))

    assert "log_likelihood" not in usual
    assert asked["posterior"].dataset.identical(usual["posterior"].dataset)
    assert asked["log_likelihood"]["group"].values.tolist() == data["geo"].to_list()
    with pytest.raises(InvalidInputError, match="no likelihood"):
        fit(data, COLUMNS, prior_only=True, **PLAIN)
