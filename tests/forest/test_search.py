import re

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mixwell_workers.forest import search
from mixwell_workers.forest.method import Score
from mixwell_workers.forest.trials import Trial, pareto_front, ranking
from tests.support.forests import SHOP, fit, shop

QUICK_PRESET = {"preset": "published", "n_estimators": [3, 8]}


@pytest.mark.parametrize("model", [{}, QUICK_PRESET])
def test_the_same_seed_gives_the_same_result_on_any_number_of_cores(model):
    alone, shared = (
        fit(shop(), SHOP, cores=cores, trials=100, folds=2, **model) for cores in (1, 3)
    )
    other = fit(shop(), SHOP, {"seed": 2}, trials=6, **model)

    if not model:  # The preset's trials improve so steadily here that few are pruned.
        assert "pruned" in alone.tables["trials"]["state"]
    assert alone.tables["trials"].equals(shared.tables["trials"])
    assert alone.summary.channels == shared.summary.channels
    assert other.tables["trials"]["retention_ads"][0] != alone.tables["trials"]["retention_ads"][0]


def test_neither_the_search_nor_its_forecast_sees_the_holdout():
    late = pl.int_range(pl.len()) >= 94
    changed = shop().with_columns(sales=pl.col("sales") + 500 * late)

    before, after = fit(shop(), SHOP), fit(changed, SHOP)

    assert before.tables["holdout"].height == 10
    assert before.tables["trials"].equals(after.tables["trials"])
    assert before.tables["holdout"].drop("actual").equals(after.tables["holdout"].drop("actual"))
    assert after.summary.metrics["holdout_rmse"] == pytest.approx(500, rel=0.05)
    assert after.summary.health.verdict == "review"


def test_only_the_preset_lets_later_targets_into_an_earlier_fold():
    changed = shop().with_columns(sales=pl.col("sales") + 500 * (pl.int_range(pl.len()) >= 94))

    def first_fold(table, **model):
        return fit(table, SHOP, holdout=0, **model).tables["trials"]["rmse_fold_1"].to_list()

    assert first_fold(shop()) == first_fold(changed)
    assert first_fold(shop(), **QUICK_PRESET) != first_fold(changed, **QUICK_PRESET)


def test_progress_names_each_trial_and_the_best_error_so_far():
    reports = []
    result = fit(shop(), SHOP, trials=20, progress=lambda *report: reports.append(report))

    found = re.findall(r"trial (\d+) of 20, best RMSE ([\d.]+)", str(reports))
    assert [int(number) for number, _ in found] == list(range(1, 21))
    best = result.tables["trials"]["rmse"].fill_null(np.inf).cum_min().to_list()
    assert [float(error) for _, error in found] == pytest.approx(best, rel=1e-3)
    assert [fraction for _, fraction in reports] == sorted(fraction for _, fraction in reports)


def test_a_time_budget_ends_the_search_with_a_result_that_says_so():
    result = fit(shop(), SHOP, trials=20_000, time_budget=1e-6, cores=2)

    (check,) = (check for check in result.summary.health.checks if check.name == "search")
    assert result.tables["trials"].height == 1
    assert (check.verdict, "time budget" in check.message) == ("review", True)


def test_a_fixed_setting_is_kept_and_a_range_is_respected():
    channels = [{"name": "ads", "retention": 0.25}, {"name": "mail", "retention": [0.5, 0.6]}]
    result = fit(shop(), SHOP | {"channels": channels}, max_depth=2, min_samples_leaf=[7, 9])

    trials = result.tables["trials"]
    assert set(trials["retention_ads"]) == {0.25}
    assert set(trials["max_depth"]) == {2}
    assert trials["min_samples_leaf"].is_between(7, 9).all()
    ads, mail = (row for row in result.summary.parameters if row.name == "retention")
    assert (ads.lower, ads.upper) == (0.25, 0.25)
    assert 0.5 <= mail.lower < mail.upper <= 0.6


@pytest.mark.parametrize("objectives", [["rmse"], ["rmse", "rssd"]])
def test_a_search_over_several_studies_keeps_every_trial(monkeypatch, objectives):
    monkeypatch.setattr(search, "STINT", 12)
    trials = fit(shop(), SHOP, trials=50, objectives=objectives, folds=2).tables["trials"]

    assert trials["trial"].to_list() == list(range(50))
    assert trials["retention_ads"].n_unique() == 50


@pytest.mark.parametrize("model", [{}, QUICK_PRESET])
def test_two_objectives_give_a_front_with_the_recommended_trial_on_it(model):
    result = fit(shop(), SHOP, trials=20, objectives=["rmse", "rssd"], **model)

    trials = result.tables["trials"]
    front = trials.filter("pareto").sort("rmse")
    assert trials["rssd"].is_between(0, 2).all()
    assert front["rssd"].is_sorted(descending=True)
    assert (front["rmse"][0], front["rssd"][-1]) == (trials["rmse"].min(), trials["rssd"].min())
    chosen = front.filter("recommended").row(0, named=True)
    assert result.summary.metrics["recommended_trial"] == chosen["trial"]
    assert result.summary.parameters[0].mean == pytest.approx(chosen["retention_ads"])


def test_the_recommended_trial_is_the_nearest_to_the_best_of_both_objectives():
    scores = [(100, 0.9), (120, 0.3), (200, 0.1), (130, 0.35), (900, 0.95)]

    assert ranking([Trial({}, [Score(*score)], False) for score in scores]) == [1]


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=20))
def test_the_front_is_the_points_that_no_other_beats(points):
    unbeaten = [
        not any(a <= x and b <= y and (a, b) != (x, y) for a, b in points) for x, y in points
    ]

    assert pareto_front(np.array(points, dtype=float)).tolist() == unbeaten
