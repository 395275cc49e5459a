import numpy as np
import polars as pl
import pytest

from benchmarks.public_data import roles
from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.simulation.generate import simulate

QUICK = {"chains": 2, "draws": 400}
MADE = simulate(RevenueSimulation(simulator="revenue"))
COLUMNS = MADE.columns.model_dump()


def shares(result):
    return [channel["effect_share"]["mean"] for channel in result.result("shares")["channels"]]


def width(estimate):
    return estimate["upper"] - estimate["lower"]


def with_settings(name, **settings):
    return COLUMNS | {
        "channels": [
            {"name": name, **settings} if own == name else own for own in COLUMNS["channels"]
        ]
    }


@pytest.fixture(scope="module")
def default(fit):
    return fit(MADE.table, COLUMNS, holdout=13)


def test_revenue_gets_saturation_a_calendar_and_about_the_true_shares(default):
    model = default.summary["request"]["model"]
    assert (model["likelihood"], model["history"], model["trend"]) == ("student_t", "steady", True)
    assert ("half_saturation", "tv") in default.parameters
    assert default.converged()
    assert sum(shares(default)) == pytest.approx(1)
    assert shares(default) == pytest.approx([c.effect_share for c in MADE.truth.channels], abs=0.15)


def test_a_holdout_is_judged_by_a_model_that_never_saw_it(default, fit):
    held = default.table("holdout")
    assert held["time"].to_list() == MADE.table["week"][-13:].to_list()
    error = np.sqrt(((held["actual"] - held["mean"]) ** 2).mean())
    assert default.summary["metrics"]["holdout_rmse"] == pytest.approx(error)
    doubled = pl.col("revenue") * pl.when(pl.int_range(pl.len()) >= 143).then(2).otherwise(1)
    changed = fit(MADE.table.with_columns(doubled), COLUMNS, holdout=13, **QUICK)
    assert changed.table("holdout")["mean"].to_numpy() == pytest.approx(held["mean"], rel=0.01)
    assert changed.checks["holdout"]["verdict"] == "review"


@pytest.mark.parametrize(
    ("change", "columns"),
    [
        (lambda table: table.with_columns(pl.col("revenue") * 1000), COLUMNS),
        (lambda table: table.with_columns(pl.col(COLUMNS["channels"]) * 1000), COLUMNS),
        (lambda table: table.sample(fraction=1, shuffle=True, seed=0), COLUMNS),
        (
            lambda table: table.rename({"tv": "zapping", "revenue": "a"}),
            COLUMNS | {"target": "a", "channels": ["zapping", *COLUMNS["channels"][1:]]},
        ),
    ],
    ids=["target x 1000", "all spends x 1000", "shuffled rows", "renamed columns"],
)
def test_shares_do_not_depend_on_units_order_or_names(default, fit, change, columns):
    assert shares(fit(change(MADE.table), columns)) == pytest.approx(shares(default), abs=0.01)


def test_impressions_are_modelled_while_spend_sets_the_roi_and_value_makes_it_money(default, fit):
    table = MADE.table.with_columns(views=pl.col("tv") * 37, margin=0.25)
    columns = COLUMNS | {
        "channels": [{"name": "views", "spend": "tv"}, "radio", "print", "social"],
        "organic": ["search"],
        "value": "margin",
    }
    result = fit(table, columns)
    expected = default.channels["tv"]["roi"]
    assert result.channels["views"]["roi"]["mean"] * 4 == pytest.approx(
        expected["mean"], abs=0.1 * width(expected)
    )
    assert result.channels["search"]["roi"] is None
    assert len(shares(result)) == 4


def test_a_window_bounds_spend_and_contributions(fit):
    year = {"start": "2023-01-01", "end": "2023-12-31"}
    result = fit(MADE.table, COLUMNS, {"window": year}, **QUICK)
    inside = MADE.table.filter(pl.col("week").dt.year() == 2023)
    assert result.channels["social"]["spend"] == pytest.approx(inside["social"].sum())
    rows = result.table("contributions").filter(pl.col("time").dt.year() == 2023, channel="social")
    assert result.channels["social"]["contribution"]["mean"] == pytest.approx(
        rows["contribution"].sum()
    )


def test_a_prior_only_run_gives_back_the_priors_in_the_users_units(fit):
    priors = {"roi": {"lower": 1, "upper": 3}, "half_life": {"mean": 2, "sd": 0.2}}
    result = fit(MADE.table, with_settings("tv", priors=priors), prior_only=True)
    assert result.channels["tv"]["roi"] == pytest.approx(
        {"mean": 2, "lower": 1, "upper": 3}, abs=0.15
    )
    assert result.parameter("retention", "tv")["mean"] == pytest.approx(0.5**0.5, abs=0.01)


def test_a_lift_test_pulls_its_channel_to_the_measured_lift(default, fit):
    tested = (MADE.table["week"].dt.year() == 2023).to_numpy()
    dark = np.ones((MADE.table.height, 5))
    dark[tested, COLUMNS["channels"].index("social")] = 0
    lift = (MADE.expected(np.ones_like(dark)) - MADE.expected(dark))[tested].sum()
    spend = MADE.table["social"].to_numpy()[tested].sum()
    test = {"channel": "social", "start": "2023-01-01", "end": "2023-12-31", "lift": lift}
    result = fit(MADE.table, COLUMNS, lift_tests=[test | {"standard_error": 0.02 * spend}], **QUICK)
    roi = result.channels["social"]["roi"]
    assert roi["mean"] == pytest.approx(MADE.truth.channels[3].roi, abs=0.1)
    assert width(roi) < width(default.channels["social"]["roi"]) / 3


def test_student_t_shrugs_off_outliers(default, fit):
    spoiled = pl.col("revenue") * pl.when(pl.int_range(pl.len()) % 40 == 20).then(2).otherwise(1)
    result = fit(MADE.table.with_columns(spoiled), COLUMNS, likelihood="student_t", **QUICK)
    assert shares(result) == pytest.approx(shares(default), abs=0.07)
    assert result.parameter("degrees_of_freedom")["mean"] < 5


@pytest.mark.parametrize("size", ["population", None])
def test_geos_of_very_different_size_and_length_each_get_their_own_effect(fit, size):
    random = np.random.default_rng(0)
    geos = {"small": (1, 1.0, 60), "middle": (30, 2.0, 100), "large": (1000, 3.0, 80)}
    tables = []
    for name, (people, roi, weeks) in geos.items():
        spend = people * random.gamma(2, 5, weeks)
        sales = people * random.normal(100, 2, weeks) + roi * spend
        own = {"geo": name, "population": people, "week": range(weeks), "spend": spend}
        tables.append(pl.DataFrame(own | {"sales": sales}))
    columns = {
        "target": "sales",
        "time": "week",
        "group": "geo",
        "size": size,
        "channels": ["spend"],
    }
    result = fit(pl.concat(tables), columns, random_slopes=True, saturation="none", max_lag=1)
    found = dict(result.table("group_contributions").select("group", "roi").rows())
    assert found == pytest.approx({name: geo[1] for name, geo in geos.items()}, abs=0.15)
    assert result.table("group_effects").filter(name="effect").height == 3
    assert result.converged()


def test_holidays_join_the_baseline(fit):
    week = pl.col("week")
    christmas = (week.dt.month() == 12) & week.dt.day().is_between(19, 25)
    table = MADE.table.with_columns(pl.col("revenue") + 50_000 * christmas)
    result = fit(table, COLUMNS, holidays="US", **QUICK)
    assert result.parameter("holiday", "Christmas Day")["mean"] == pytest.approx(50_000, rel=0.2)


@pytest.mark.parametrize("name", ["robyn_article", "retail_wide"])
def test_public_revenue_data_converges_with_default_priors(fit, reference_data, name):
    path = reference_data / f"{name}.csv"
    result = fit(path, roles(path))
    assert result.converged()
    assert result.checks["divergences"]["verdict"] == "pass"
