from dataclasses import replace
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mixwell.planning.scenarios import prepare_scenario
from mixwell.report.opening import opening
from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.results import Check, Health
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell.schemas.simulations import RevenueSimulation, SiteSimulation
from mixwell_workers.analysis.decisions.forecast import assumption_errors
from mixwell_workers.simulation.generate import simulate
from tests.decisions.conftest import same


@pytest.fixture
def shop(revenue_of):
    return revenue_of("bayes")


@pytest.fixture(scope="module")
def monthly(fit_of):
    """Month ends, a category, and names that Polars would take for patterns."""

    def edit(table):
        ends = pl.date_range(date(2020, 1, 1), date(2024, 5, 1), "1mo", eager=True).dt.month_end()
        sale = ends.dt.month().replace_strict({6: "summer", 11: "autumn"}, default="none")
        return table.with_columns(week=ends, sale=sale).rename({"tv": "^tv$"})

    columns = {"channels": ["^tv$", "radio"], "controls": ["sale", "price"]}
    return fit_of(
        simulate(RevenueSimulation(simulator="revenue", weeks=53)), "forest", columns, edit
    )


def width(estimate):
    return estimate.upper - estimate.lower


def bases(result):
    return {own.column: own.basis for own in result.summary.assumptions}


def test_a_horizon_repeats_last_year_s_spend_and_says_so(revenue):
    result, channels = revenue.scenario(horizon=13), revenue.simulated.columns.channels
    future = result.tables["future"]
    assert future["week"].equals(revenue.future["week"])
    assert_frame_equal(future.select(channels), revenue.past[-52:-39].select(channels))
    assert bases(result).items() >= dict.fromkeys(channels, "last_year").items()


def test_the_plan_gives_the_same_means_when_it_is_sent_back(sites, priced, monthly):
    for fit in (sites, priced, monthly):
        built = fit.scenario(horizon=5)
        for horizon in (None, 5):
            again = fit.scenario(built.tables["future"], horizon=horizon)
            assert again.summary.expected_total == built.summary.expected_total
            assert_frame_equal(again.tables["future"], built.tables["future"])


def test_month_ends_and_categories_go_on(monthly):
    future = monthly.scenario(horizon=13).tables["future"]
    assert_frame_equal(future["week", "sale"], monthly.future["week", "sale"])


def test_doubt_about_assumptions_widens_the_interval_until_the_user_settles_them(shop):
    built = shop.scenario(horizon=13)
    future = built.tables["future"]
    only_price, settled = shop.scenario(future, horizon=13), shop.scenario(future)
    widths = [width(own.summary.total) for own in (built, only_price, settled)]
    assert widths[0] > 1.5 * widths[1] > 1.5 * widths[2]
    request = ScenarioRequest(fit_id="fit", dataset_id="plan", horizon=13)
    misses = assumption_errors(shop.model, prepare_scenario(request, shop.sources(plan=future)))
    # The simulator's price: sd 0.5 and autocorrelation 0.7, at 6% of the baseline a unit.
    lags = np.abs(np.subtract.outer(*[np.arange(13)] * 2))
    true = 0.06 * 0.75 * shop.past["revenue"].mean() * 0.5 * np.sqrt((0.7**lags).sum())
    assert np.sqrt(np.mean(misses.sum(axis=0) ** 2)) == pytest.approx(true, rel=0.5)


def test_a_partial_plan_changes_only_the_cells_that_it_has(shop):
    built, weeks = shop.scenario(horizon=4).tables["future"], shop.future["week"]
    partial = pl.DataFrame({"week": weeks[[2, 0]], "tv": [7.0, None], "TV": [1, 1]})
    result = shop.scenario(partial, horizon=4)
    built[2, "tv"] = 7.0
    assert_frame_equal(result.tables["future"], built)
    assert "in 1 row" in result.summary.assumptions[0].message
    assert "`TV`" in result.summary.warnings[0].message


def test_a_total_is_shared_among_groups_and_buys_exposure_at_the_usual_cost(priced):
    partial = pl.DataFrame({"week": priced.future["week"][:1], "tv": [900.0], "price": [11.0]})
    result = priced.scenario(partial, horizon=1)
    future, past = (
        result.tables["future"],
        priced.past.group_by("geo").agg(pl.sum("tv")).sort("geo"),
    )
    assert future["tv"].to_numpy() == pytest.approx(900 * past["tv"].to_numpy() / past["tv"].sum())
    assert future["views"].to_numpy() == pytest.approx(40 * future["tv"].to_numpy())
    assert (future["price"].to_list(), bases(result)["views"]) == ([11, 11], "cost")


def test_a_dearer_channel_buys_less_for_the_same_spend(shop):
    dear = shop.scenario(horizon=13, cost_scale={"search": 1.25})
    less, usual = shop.scenario(horizon=13, scale={"search": 0.8}), shop.scenario(horizon=13)
    assert dear.summary.total.mean == pytest.approx(less.summary.total.mean)
    assert dear.summary.channels == usual.summary.channels
    assert_frame_equal(dear.tables["future"], usual.tables["future"])


def test_a_trial_s_sites_go_on_ageing_with_whole_visits_towards_a_goal(sites):
    result = sites.scenario(horizon=13, goal={"events": 1e6})
    future, columns = result.tables["future"], ["site", "week", "log_age", "us"]
    assert_frame_equal(future[columns], sites.future[columns], check_dtypes=False, rel_tol=1e-3)
    assert set(future["cra"]) == {0, 1}
    goal = result.summary.goal
    assert goal.events_by.mean - goal.so_far == pytest.approx(result.summary.total.mean)
    assert width(goal.events_by) == pytest.approx(width(result.summary.total))


def test_visits_are_planned_over_a_horizon(sites):
    found = sites.allocation(horizon=3, visits={"cra": {"total": 20}})
    summary = found.summary
    assert found.tables["future"]["cra"].sum() == 20
    assert same(summary.gain, sites.scenario(allocation=found).summary.difference)
    assert summary.gain_from_budget.mean > 0
    assert summary.gain_from_budget.mean + summary.gain_from_mix.mean == pytest.approx(
        summary.gain.mean
    )


def test_a_site_may_open_within_the_horizon(sites):
    new = sites.future.filter(site="S01").slice(2, 2).with_columns(site=pl.lit("new"))
    result = sites.scenario(new, horizon=4)
    assert (result.summary.new_groups, result.tables["future"].height) == (["new"], 12 * 4 + 2)


def test_only_a_new_site_must_name_its_region(fit_of):
    settings = SiteSimulation(sites=6, min_periods=30, max_periods=30, intercept=1, countries=2)
    fit = fit_of(simulate(settings), "bayes")
    region, first = fit.simulated.columns.region, fit.future.group_by("site").head(1).sort("site")
    assert fit.scenario(first.drop(region)).summary.total == fit.scenario(first).summary.total
    new = first[:1].with_columns(site=pl.lit("new"))
    future = fit.scenario(new, horizon=1).tables["future"]
    assert_frame_equal(future["site", region], pl.concat([first, new])["site", region])
    for horizon in (None, 1):
        with pytest.raises(InvalidInputError, match=f"`{region}`"):
            fit.scenario(new.drop(region), horizon=horizon)


def test_closed_sites_are_left_out_and_named_unless_they_are_asked_about(fit_of):
    settings = SiteSimulation(sites=4, min_periods=40, max_periods=40, intercept=1)
    closing = (pl.col("site") != "S1") | (pl.col("week") <= 20)
    fit = fit_of(simulate(settings), "forest", edit=lambda table: table.filter(closing))
    result = fit.scenario(horizon=2)
    assert set(result.tables["future"]["site"]) == {"S2", "S3", "S4"}
    assert any("closed: `S1`" in own.message for own in result.summary.warnings)
    assert fit.scenario(horizon=2, groups=["S1"]).tables["rows"]["time"].to_list() == [21, 22]


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda plan: plan, "row 5 .* is not one of the horizon's periods"),
        (lambda plan: plan[[0, 0]], "same period"),
        (lambda plan: plan[:2].drop("week"), "no column `week`"),
        (lambda plan: plan[:2].select("week"), "none of the fit's columns"),
        (lambda plan: plan[:2].with_columns(week=pl.Series([1, 2])), "times like the fit's"),
        (lambda plan: plan[[3, 1]].with_columns(tv=pl.Series([1, -1])), "negative in row 2"),
        (lambda plan: plan[:2].with_columns(tv=pl.lit("lots")), "not a number"),
        (lambda plan: plan[:0], "no rows"),
    ],
)
def test_a_bad_partial_plan_says_what_is_wrong(shop, edit, words):
    with pytest.raises(InvalidInputError, match=words):
        shop.scenario(edit(shop.future), horizon=4)


def test_a_price_rise_costs_what_the_simulator_says(revenue):
    found = revenue.scenario(changes=[{"control": "price", "add": 0.2}]).summary
    baseline = revenue.true_total(**dict.fromkeys(revenue.simulated.columns.channels, 0))
    assert found.difference.mean == pytest.approx(-0.06 * 0.2 * baseline, rel=0.35)


def test_changing_a_control_is_the_same_as_editing_the_plan(shop, monthly):
    for fit, fields, edited in (
        (shop, {"scale": {"price": 1.1}}, pl.col("price") * 1.1),
        (shop, {"changes": [{"control": "price", "value": 9}]}, pl.lit(9).alias("price")),
        (
            monthly,
            {"changes": [{"control": "sale", "value": "summer"}]},
            pl.lit("summer").alias("sale"),
        ),
    ):
        changed = fit.scenario(fit.future, **fields).summary
        assert changed.total == fit.scenario(fit.future.with_columns(edited)).summary.total
        assert changed.difference.mean != 0
        assert changed.after_end.difference.mean == 0


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"control": "Price", "add": 1}, "no control `Price`. Did you mean `price`"),
        ({"control": "price", "value": "low"}, "must be one"),
        ({"control": "sale", "scale": 2}, "among `autumn`, `none`, `summer`"),
    ],
)
def test_a_bad_change_of_a_control_says_what_is_wrong(monthly, change, words):
    with pytest.raises(InvalidInputError, match=words):
        monthly.scenario(changes=[change])


def test_a_doubt_about_causes_reaches_every_answer_and_softens_it(shop):
    doubt = Check(name="future_exposure", verdict="review", message="Spend follows sales.")
    summary = shop.summary.model_copy(update={"health": Health.of([doubt])})
    doubted = replace(shop, result=replace(shop.result, summary=summary))
    for result in (doubted.scenario(scale={"tv": 0}), doubted.allocation(horizon=2)):
        assert result.summary.causal_doubts == [doubt]
        assert result.summary.warnings[0].code == "causal_doubt"
        # The doubt outlives the fit.
        told = " ".join(opening(result.summary, None).findings)
        assert "doubts that the channels cause this" in told
        assert "The chance" not in told and "Raise" not in told
