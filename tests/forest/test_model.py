import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from mixwell_workers.analysis.fitted import FittedRows
from mixwell_workers.analysis.holdout import seasonal_naive
from mixwell_workers.forest.model import ForestFitted
from tests.support.forests import SHOP, fit, resolve, revenue, shop


def expected(model, panel, scales=None):
    scales = np.ones((1, len(panel.channels))) if scales is None else np.array(scales)
    return np.array(list(model.on(panel).expected(np.arange(len(panel)), scales)))


@pytest.fixture(scope="module")
def geos():
    data = revenue(geos=4, weeks=80, pattern="interaction", seed=1000)
    result = fit(data.table, data.columns)
    return resolve(data.table, data.columns).panel, result


@pytest.fixture(scope="module")
def model(geos):
    return ForestFitted.from_bytes(geos[1].files["model.npz"])


def test_a_stored_model_gives_the_fitted_values(geos, model):
    panel, result = geos

    assert expected(model, panel)[0].mean(axis=1) == pytest.approx(result.tables["fitted"]["mean"])


def test_a_stored_model_loads_without_any_modelling_library(geos, tmp_path):
    (tmp_path / "model.npz").write_bytes(geos[1].files["model.npz"])
    script = """
import sys
from mixwell_workers.forest.model import ForestFitted
model = ForestFitted.from_bytes(open("model.npz", "rb").read())
print(model.draws, {"sklearn", "shap", "optuna", "prophet", "lightgbm"} & sys.modules.keys())
"""
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)

    assert printed == "200 set()\n"


def test_scaling_channels_equals_predicting_for_a_scaled_panel(geos, model):
    panel = geos[0]
    scales = np.random.default_rng(0).choice([0, 0.5, 1, 1, 2], (8, 5))

    for factors, found in zip(scales, expected(model, panel, scales), strict=True):
        scaled = replace(panel, exposure=panel.exposure * factors, history=panel.history * factors)
        np.testing.assert_allclose(found, expected(model, scaled)[0])


def test_a_groups_predictions_owe_nothing_to_the_other_groups(geos, model):
    panel = geos[0]
    rows = panel.group == 2

    np.testing.assert_allclose(expected(model, panel.take(rows)), expected(model, panel)[:, rows])


def test_a_new_group_is_like_the_others_but_less_certain(geos, model):
    known = geos[0].take(geos[0].group == 2)

    seen, unseen = (expected(model, own)[0] for own in (known, replace(known, group_names=("X",))))

    assert unseen.mean() == pytest.approx(seen.mean(), rel=0.3)
    assert unseen.std(axis=1).mean() > seen.std(axis=1).mean()


@pytest.mark.parametrize("settings", [{}, {"preset": "published", "n_estimators": 20}])
def test_a_model_forecasts_periods_after_its_data(settings):
    model = ForestFitted.from_bytes(fit(shop(156)[:120], SHOP, **settings).files["model.npz"])
    panel = resolve(shop(156), SHOP, **settings).panel

    errors = FittedRows.of(model, panel, panel.period >= 120, 0.9, seed=1).errors()

    assert errors["r2"] > 0.85
    assert errors["coverage"] > 0.75


def test_rows_without_a_target_are_not_learned_from_but_carry_over():
    hidden = pl.int_range(pl.len()) >= 90
    blank = shop().with_columns(sales=pl.when(~hidden).then("sales"))

    cut, kept = fit(shop()[:90], SHOP).tables["fitted"], fit(blank, SHOP).tables["fitted"]

    assert kept["mean"][:90].to_list() == pytest.approx(cut["mean"].to_list())
    assert kept["mean"][90:].to_list() == pytest.approx(shop()["sales"][90:].to_list(), abs=50)


@pytest.mark.parametrize(("time", "sources"), [("day", [48, 49, 50, 51]), (None, [99] * 4)])
def test_the_naive_forecast_is_last_years_value_or_else_the_latest(time, sources):
    panel = resolve(shop(), SHOP | {"time": time}).panel
    held = panel.period >= 100
    training = replace(panel, target=np.where(held, np.nan, panel.target))

    assert seasonal_naive(training, held).tolist() == panel.target[sources].tolist()
