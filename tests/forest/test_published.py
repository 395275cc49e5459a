import os

import numpy as np
import polars as pl
import pytest

from benchmarks import forest_script
from benchmarks.forest import PUBLISHED_CV_RMSE, robyn
from mixwell_workers.forest.model import ForestFitted
from tests.support.forests import SHOP, fit, resolve, shop

WINNING_RETENTION = {
    "tv_S": 0.5343389820427953,
    "ooh_S": 0.21179063584028718,
    "print_S": 0.27877433150946473,
    "facebook_S": 0.3447366707231967,
    "search_S": 0.11609804659096469,
    "newsletter": 0.2559060243894163,
}
WINNING_TREES = {
    "n_estimators": 17,
    "min_samples_leaf": 2,
    "min_samples_split": 4,
    "max_depth": 7,
    "ccp_alpha": 0.19951653203058856,
    "bootstrap": True,
}
PRESET = {"preset": "published", "holidays": "DE"}
WINDOW = {"window": {"start": "2016-11-21", "end": "2018-08-20"}}


def columns(retention):
    channels = [{"name": name, "retention": rate} for name, rate in retention.items()]
    return robyn("", channels)["columns"]


@pytest.fixture(scope="module")
def table(reference_data):
    path = reference_data / "robyn_article.csv"
    return pl.read_csv(path, try_parse_dates=True, infer_schema_length=None)


@pytest.fixture(scope="module")
def winner(table):
    return fit(table, columns(WINNING_RETENTION), WINDOW, **PRESET, **WINNING_TREES)


def test_the_articles_winning_settings_give_its_results(winner):
    metrics, shares = winner.summary.metrics, winner.documents["shares"].channels

    assert metrics["mape"] == pytest.approx(0.0397, abs=0.005)
    assert metrics["nrmse"] == pytest.approx(0.0478, abs=0.005)
    assert metrics["shap_rssd"] == pytest.approx(0.253, abs=0.05)
    reproduced = [0.378, 0.141, 0.254, 0.135, 0.092]
    assert [share.shap_share for share in shares] == pytest.approx(reproduced, abs=0.06)
    assert winner.tables["shap_values"]["time"].n_unique() == 92


def test_the_stored_features_are_prophets_own_components(winner, table, reference_data):
    panel = resolve(table, columns(WINNING_RETENTION), **PRESET).panel
    stored = ForestFitted.from_bytes(winner.files["model.npz"]).on(panel).context
    plain = forest_script.decomposed(reference_data / "robyn_article.csv")

    for own, name in zip(stored.T, forest_script.FEATURES, strict=False):
        assert np.corrcoef(own, plain[name])[0, 1] > 0.99, name


def test_the_preset_says_that_its_errors_are_optimistic():
    health = fit(shop(), SHOP, preset="published", trials=1).summary.health

    assert health.verdict == "review"
    assert "errors are optimistic" in health.checks[0].message


@pytest.mark.slow
def test_a_full_search_reaches_the_articles_error(table):
    result = fit(table, columns(forest_script.RETENTION), WINDOW, cores=2, trials=None, **PRESET)

    assert result.summary.metrics["cv_rmse"] <= 1.05 * PUBLISHED_CV_RMSE


def test_prophet_leaves_the_choice_of_cmdstan_alone():
    before = os.environ.get("CMDSTAN")
    fit(shop(), SHOP, preset="published", trials=1)

    assert os.environ.get("CMDSTAN") == before
