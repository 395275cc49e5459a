"""Simulated trials whose visits are not random, and what a fit says of their sites."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.simulations import SiteSimulation
from mixwell_workers.analysis.holdout import without_targets
from mixwell_workers.jobs.families import load_model
from mixwell_workers.simulation.generate import simulate
from tests.support.fits import channels, checks, fit

COLUMNS = {"target": "screens", "time": "week", "group": "site", "channels": ["cra", "msl"]}


def case(name):
    return pl.read_csv(Path(__file__).with_name(f"{name}.csv"), try_parse_dates=True)


def trial(**settings):
    usual = {"sites": 40, "min_periods": 60, "max_periods": 60, "intercept": 0, "age_effect": 0}
    return simulate(SiteSimulation(**usual | {"us_effect": 0, "seed": 0} | settings))


@pytest.mark.parametrize(
    ("name", "truth"),
    [("visits_follow_surges", 0), ("visits_follow_slumps", 0), ("start_up_burst", 0.38)],
)
def test_visits_that_are_not_random_get_their_true_effect(name, truth):
    result = fit(case(name), COLUMNS)
    roi = channels(result)["cra"].roi
    assert roi.lower < truth < roi.upper
    assert roi.mean == pytest.approx(truth, abs=0.25)
    assert not result.summary.health.causal_doubts


@pytest.mark.parametrize("model", [{"family": "forest"}, {"autocorrelation": False}])
@pytest.mark.parametrize("name", ["visits_follow_surges", "visits_follow_slumps"])
def test_a_model_with_fixed_levels_says_that_it_cannot_tell(name, model):
    [doubt] = fit(case(name), COLUMNS, **model).summary.health.causal_doubts
    assert doubt.channels == ["cra"]


def test_two_modes_of_a_delay_get_the_same_weights_whatever_the_seed():
    table = case("start_up_burst")
    found = [channels(fit(table, COLUMNS, top={"seed": seed}))["cra"] for seed in (1, 2, 3)]
    assert all(0.6 < own.probability_positive < 0.98 for own in found)
    assert np.ptp([own.probability_positive for own in found]) < 0.08


def test_sites_that_have_stopped_are_named():
    made = trial(stop_rate=0.006, dormant_share=0.1)
    result = fit(made.table, COLUMNS)
    rates = made.table.with_columns(rate=made.expected(np.ones((made.table.height, 2))))
    stopped = set(rates.filter(week=60, rate=0)["site"])
    long_ago = set(rates.filter(week=45, rate=0)["site"])
    named = set(result.tables["group_status"].filter(status="stopped")["group"])
    assert len(long_ago) > 8
    assert len(long_ago - named) <= 1 and len(named - stopped) <= 1
    assert "Probably stopped" in checks(result)["groups"].message


def test_a_forecast_starts_from_the_present_level_of_a_site_that_is_slipping():
    table = trial(intercept=2, drift_sd=0.3, noise_sd=0).table
    slumps = (pl.col("site") == "S01") & (pl.col("week") > 44)
    table = table.with_columns(screens=pl.col("screens") // (1 + 3 * slumps))
    result = fit(table.filter(pl.col("week") <= 50), COLUMNS)
    row = result.tables["group_status"].row(0, named=True)
    assert row["status"] == "slipping" and row["rate_upper"] < row["usual_rate"]

    request = result.summary.request
    panel = prepare(table, request).panel
    model = load_model(request, result.files["model.npz"])
    predictor = model.on(without_targets(panel, panel.period >= 50))
    [ahead] = predictor.expected(np.arange(50, 60), np.zeros((1, 2)))
    assert ahead[0].mean() == pytest.approx(row["rate"], rel=0.2)
    assert ahead[0].mean() < ahead[-1].mean() < row["usual_rate"]
    assert np.log(ahead[-1]).std() > np.log(ahead[0]).std()


def test_countries_get_their_own_levels_and_holidays():
    made = trial(countries=4, country_sd=0.8, holiday_effect=-0.5, sites=60)
    result = fit(made.table, COLUMNS | {"region": "country"})
    assert result.summary.request.model.holidays == {own: own for own in ("BR", "DE", "JP", "US")}
    found = {(row.name, row.term): row for row in result.summary.parameters}
    assert found["holiday", "Any holiday"].mean == pytest.approx(-0.5, abs=0.12)
    means = made.table.group_by("country").agg(pl.col("screens").mean().log())
    levels = [found["region", name].mean for name in means["country"]]
    assert np.corrcoef(levels, means["screens"])[0, 1] > 0.9
    assert channels(result)["cra"].roi.mean == pytest.approx(made.truth.channels[0].roi, rel=0.15)


@pytest.mark.parametrize(
    ("country", "model", "words"),
    [
        (pl.when(pl.col("week") > 5).then(pl.lit("DE")).otherwise(pl.lit("FR")), {}, "one region"),
        (pl.lit("north"), {"holidays": {"south": "DE"}}, "names the region `south`"),
    ],
)
def test_regions_that_make_no_sense_are_refused(country, model, words):
    table, columns = trial().table.with_columns(country=country), COLUMNS | {"region": "country"}
    request = FitRequest(dataset_id="x", columns=columns, model={"family": "bayes", **model})
    with pytest.raises(InvalidInputError, match=words):
        prepare(table, request)


def test_a_precise_lift_test_of_counts_is_met():
    made = trial(sites=10)
    lift = 1.3 * made.truth.channels[0].contribution
    test = {"channel": "cra", "start": 1, "end": 60, "lift": lift, "standard_error": lift / 200}
    found = channels(fit(made.table, COLUMNS, lift_tests=[test]))["cra"].contribution
    assert found.mean == pytest.approx(lift, rel=0.04)


def test_a_mistyped_count_is_named():
    table = trial(sites=10, intercept=-1).table
    typed = table.with_columns(table["screens"].clone().scatter(100, 500))
    request = FitRequest(dataset_id="x", columns=COLUMNS, model={"family": "bayes"})
    assert not prepare(table, request).warnings
    assert [(found.code, found.row) for found in prepare(typed, request).warnings] == [
        ("outlier", 101)
    ]
