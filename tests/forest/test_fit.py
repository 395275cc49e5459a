from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.simulations import SiteSimulation
from mixwell_workers.simulation.sites import simulate_sites
from tests.support.forests import SHOP, SHOP_ROI, fit, revenue, rois, shap_gap, shop

MONTHS = pl.date_range(date(2020, 1, 1), date(2023, 12, 1), "1mo", eager=True)


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        pytest.param(shop(), SHOP, id="weekly"),
        pytest.param(shop(400, timedelta(days=1)), SHOP, id="daily"),
        pytest.param(shop(48).with_columns(day=MONTHS), SHOP, id="monthly"),
        pytest.param(shop(), SHOP | {"time": None}, id="no time"),
        pytest.param(shop().filter(pl.int_range(pl.len()) % 17 != 3), SHOP, id="gaps"),
        pytest.param(shop().with_columns(pl.col("sales") - 1100), SHOP, id="signed target"),
    ],
)
def test_a_plain_effect_and_a_useless_channel_are_found(table, columns):
    result = fit(table, columns)

    assert rois(result) == pytest.approx(SHOP_ROI, abs=0.3)
    assert shap_gap(result) < 1e-6
    errors = result.summary.metrics
    assert errors["holdout_rmse"] < errors["holdout_no_channel_rmse"] / 2


@pytest.mark.parametrize("preset", [None, "published"])
@pytest.mark.parametrize("estimator", ["random_forest", "extra_trees", "lightgbm"])
def test_every_estimator_gives_shap_values_that_add_up(estimator, preset):
    result = fit(shop(), SHOP, estimator=estimator, preset=preset, n_estimators=10, trials=3)

    ads, mail = result.documents["shares"].channels
    assert shap_gap(result) < 1e-6
    assert ads.shap_share + mail.shap_share == pytest.approx(1)
    assert ads.shap_share > 0.8


def test_results_do_not_depend_on_units():
    rescaled = shop().with_columns(pl.col("sales") * 1024, pl.col("ads") / 4096)

    plain, other = rois(fit(shop(), SHOP)), rois(fit(rescaled, SHOP))

    # A last digit can tip a tree's split. The ROIs' own standard errors are about 0.03.
    back = {"ads": other["ads"] / 1024 / 4096, "mail": other["mail"] / 1024}
    assert back == pytest.approx(plain, abs=0.005)


def test_a_few_wild_weeks_do_not_move_the_effects():
    spikes = ((pl.col("mail").rank() % 12 == 5) & (pl.col("mail") > 0)) * 1500

    result = fit(shop().with_columns(pl.col("sales") + spikes), SHOP)

    assert 0 < shop().filter(spikes > 0).height < 8
    assert rois(result) == pytest.approx(SHOP_ROI, abs=0.5)


def test_the_trees_find_and_name_an_interaction():
    together = pl.col("ads") * pl.col("mail") / 40
    table = shop(156).with_columns(pl.col("sales") + together)

    result = fit(table, SHOP, trials=20)

    errors = result.summary.metrics
    assert errors["holdout_rmse"] < 0.7 * errors["holdout_smooth_rmse"]
    assert result.tables["interactions"].row(0)[:2] == ("ads", "mail")


def test_carryover_is_found_and_adds_up_to_the_marginal_return():
    stock = np.convolve(shop()["ads"], 0.4 * 0.6 ** np.arange(30))[:104]
    table = shop().with_columns(pl.col("sales") + 2 * (pl.Series(stock) - shop()["ads"]))

    result = fit(table, SHOP, history="zero")

    curve = result.documents["curves"].carryover[0]
    assert curve.mean[1] / curve.mean[0] == pytest.approx(0.6, abs=0.06)
    assert sum(curve.mean) == pytest.approx(result.summary.channels[0].marginal_roi.mean)


@pytest.mark.parametrize("size", ["population", None])
def test_geos_of_very_different_sizes_share_one_model(size):
    data = revenue(geos=6, weeks=104, seed=1000)

    result = fit(data.table, data.columns.model_copy(update={"size": size}))

    for found, true in zip(result.summary.channels, data.truth.channels, strict=True):
        # The channels that never pause are known far less well.
        tolerance = 0.35 if found.channel in ("tv", "radio", "print") else 0.7
        assert found.roi.mean == pytest.approx(true.roi, abs=tolerance)
        margin = (found.roi.upper - found.roi.lower) / 2
        assert found.roi.lower - margin < true.roi < found.roi.upper + margin
    assert shap_gap(result) < 1e-5


def test_counts_at_sites_get_their_effects_and_never_a_negative_mean():
    data = simulate_sites(SiteSimulation(sites=40, max_periods=120, intercept=0, seed=1000))

    result = fit(data.table, data.columns)

    assert result.summary.request.model.counts
    for found, true in zip(result.summary.channels, data.truth.channels, strict=True):
        assert found.roi.mean == pytest.approx(true.roi, rel=0.4)
    assert np.argmax(result.documents["curves"].carryover[1].mean) == pytest.approx(3, abs=1)
    assert result.tables["fitted"]["mean_lower"].min() >= 0
    floor = result.tables["shap_values"].filter(kind="floor")["shap"]
    assert floor.min() > -1e-9
    assert floor.median() < 1e-9


def test_the_window_bounds_shap_values_and_their_curves():
    window = {"start": "2022-06-06", "end": "2023-01-02"}
    inside = shop().filter(pl.col("day").is_between(date(2022, 6, 6), date(2023, 1, 2)))

    result = fit(shop(), SHOP, {"window": window})

    ads = result.documents["curves"].shap_dependence[0]
    assert ads.spend == inside["ads"].to_list()
    assert ads.mean_spend == pytest.approx(inside["ads"].mean())
    assert np.polyfit(ads.lowess_spend, ads.lowess, 1)[0] == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize("preset", [None, "published"])
@pytest.mark.parametrize(
    ("table", "columns"),
    [
        pytest.param(shop(), SHOP | {"channels": []}, id="no channels"),
        pytest.param(shop(14), SHOP, id="the least data"),
        pytest.param(shop().with_columns(mail=0), SHOP, id="unused channel"),
        pytest.param(shop().with_columns(mail=30.5), SHOP, id="constant channel"),
        pytest.param(
            shop().with_columns(pl.col("mail") * (pl.int_range(pl.len()) > 96)), SHOP, id="late"
        ),
        pytest.param(
            shop().with_columns(site=pl.int_range(pl.len()) // 98),
            SHOP | {"group": "site"},
            id="new",
        ),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_data_still_gives_a_whole_result(table, columns, preset):
    result = fit(table, columns, preset=preset, trials=2, n_estimators=4)

    assert shap_gap(result) < 1e-6
    assert result.tables["fitted"]["mean"].mean() == pytest.approx(table["sales"].mean(), rel=0.05)


def test_channels_that_the_data_says_little_about_are_named():
    table = shop().with_columns(pl.col("ads") + 20, mail=30.5)

    health = fit(table, SHOP).summary.health

    (support,) = (check for check in health.checks if check.name == "support")
    assert support.verdict == "review"
    assert "told apart from the baseline: `mail`" in support.message
    assert "Never seen at zero: `ads`" in support.message


@pytest.mark.slow
def test_shares_and_intervals_match_known_truth_over_many_datasets():
    points, held = [], []
    for seed in range(1, 41):
        data = revenue(seed=seed)
        found = fit(data.table, data.columns, trials=None, cores=2).summary.channels
        gained = np.array([channel.contribution.mean for channel in found])
        true_shares = [channel.effect_share for channel in data.truth.channels]
        points.append(50 * np.abs(gained / gained.sum() - true_shares).sum())
        held += [
            own.roi.lower <= true.roi <= own.roi.upper
            for own, true in zip(found, data.truth.channels, strict=True)
        ]

    assert np.mean(points) <= 10
    assert np.mean(held) >= 0.8


def test_a_late_peak_keeps_its_place_among_many_lags():
    table = shop(300, timedelta(days=1))
    late = pl.col("sales") + 2 * (pl.col("ads").shift(10, fill_value=0) - pl.col("ads"))
    columns = SHOP | {"channels": [{"name": "ads", "kernel": "delayed"}]}

    curve = fit(table.with_columns(late), columns, max_lag=30).documents["curves"].carryover[0]

    assert curve.lag[np.argmax(curve.mean)] == 10


@pytest.mark.parametrize(("factor", "counts"), [(1e90, False), (1e20, True)])
def test_a_target_that_would_overflow_is_refused(factor, counts):
    with pytest.raises(InvalidInputError, match=r"not a number|too large for a count"):
        fit(shop().with_columns(pl.col("sales") * factor), SHOP, counts=counts)


def test_channels_that_make_forecasts_worse_fail_the_fit():
    table = shop(periods=160)
    stops_working = pl.col("sales") - 2 * pl.col("ads") * (pl.int_range(pl.len()) >= 144)
    checks = fit(table.with_columns(stops_working), SHOP).summary.health.checks
    assert [check.name for check in checks if check.verdict == "fail"] == ["holdout"]
