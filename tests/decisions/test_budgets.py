from dataclasses import replace
from itertools import product

import numpy as np
import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.results import Check, Health
from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.decisions.outcome import Outcomes
from mixwell_workers.analysis.decisions.response import Response
from mixwell_workers.analysis.decisions.separable import best_on_curves
from mixwell_workers.simulation.generate import simulate
from tests.decisions.conftest import same

FIXED = {"min_scale": 1, "max_scale": 1}


def by_name(result):
    return {own.channel: own for own in result.summary.channels}


def scales(result):
    return {own.channel: own.scale for own in result.summary.channels if own.current}


def test_an_allocation_s_gain_equals_the_scenario_of_its_plan(revenue, sites, priced):
    for fit in (revenue, sites, priced):
        found = fit.allocation()
        assert found.summary.gain.mean > 0
        assert found.summary.probability_better > 0.5
        assert same(found.summary.gain, fit.scenario(scale=scales(found)).summary.difference)
        assert same(found.summary.gain, fit.scenario(allocation=found).summary.difference)


def test_so_does_that_of_a_future_plan_uploaded_afresh(revenue):
    found = revenue.allocation(revenue.future)
    spends = found.tables["plan"].pivot("channel", index="time", values="optimal").drop("time")
    before = revenue.scenario(revenue.future).summary
    after = revenue.scenario(revenue.future.with_columns(spends)).summary
    assert found.summary.gain.mean == pytest.approx(after.total.mean - before.total.mean)
    carried = after.after_end.effect.mean - before.after_end.effect.mean
    assert found.summary.gain_after_end.mean == pytest.approx(carried)


def test_so_does_that_of_some_past_periods_and_groups(priced):
    window = {"start": "2022-06-06", "end": "2022-08-29"}
    found = priced.allocation(window=window, groups=["G2"])
    changes = [{"channel": name, "scale": own, **window} for name, own in scales(found).items()]
    scenario = priced.scenario(changes=changes, window=window, groups=["G2"]).summary
    assert same(found.summary.gain, scenario.difference)
    assert same(found.summary.gain_after_end, scenario.after_end.difference)


@pytest.mark.parametrize("budget", [2_500_000.01, 3_999_999.99])
def test_the_budget_is_met_to_the_cent_within_every_bound(revenue, budget):
    bounds = {"tv": {"min": 400_000.555}, "radio": {"max_scale": 0.9, "max": 1e9}}
    found = revenue.allocation(budget=budget, bounds=bounds)
    channels = by_name(found)
    assert sum(round(own.optimal * 100) for own in channels.values()) == round(budget * 100)
    assert found.tables["plan"]["optimal_spend"].sum() == pytest.approx(budget, abs=0.001)
    assert all(own.min <= own.optimal <= own.max for own in channels.values())
    assert channels["tv"].min == 400_000.555
    assert channels["radio"].max == pytest.approx(0.9 * channels["radio"].current)


def test_by_default_spend_stays_near_what_was_observed(revenue):
    found = revenue.allocation()
    assert all(0.5 <= round(own, 9) <= 1.5 for own in scales(found).values())
    assert found.summary.optimal_spend == pytest.approx(found.summary.current_spend, abs=0.001)


def brute_force(fit, free, steps):
    """The best mean total on a grid of splits of these channels' spend."""
    panel = prepare(fit.past, fit.summary.request).panel
    places = [panel.channels.index(name) for name in free]
    spend = panel.spend.sum(axis=0)[places]
    parts = np.array(
        [own for own in product(range(steps + 1), repeat=len(free)) if sum(own) == steps]
    )
    grid = np.ones((len(parts), len(panel.channels)))
    grid[:, places] = parts / steps * spend.sum() / spend
    return totals(fit.model, panel, panel.rows_in(None), grid).mean(axis=2).max()


def test_small_allocations_match_brute_force(revenue, sites):
    for fit, free, steps in ((revenue, ["tv", "radio", "search"], 20), (sites, ["cra", "msl"], 60)):
        bounds = {name: {"min": 0, "max": 1e12} for name in free}
        found = fit.allocation(bounds=bounds, default_bounds=FIXED).summary
        best = brute_force(fit, free, steps) - found.current_total.mean
        assert 0.995 * best <= found.gain.mean <= 1.05 * best


def test_the_search_sees_the_same_totals_as_a_scenario_at_a_window_s_edges_too(revenue):
    window = {"start": "2023-01-02", "end": "2023-09-25"}
    prepared = revenue.prepared(window=window)
    spending = prepared.choice.spending
    response = Response(Outcomes(revenue.model, prepared.situation), spending, True)
    gain = response(spending.current * [1, 1, 1, 1.4, 0.2]) - response(spending.current)
    changes = [
        {"channel": name, "scale": own, **window}
        for name, own in (("social", 1.4), ("search", 0.2))
    ]
    assert gain == pytest.approx(revenue.scenario(changes=changes).summary.difference.mean)


@pytest.mark.parametrize("seed", range(8))
def test_the_best_point_on_s_shaped_curves_matches_brute_force(seed):
    random = np.random.default_rng(seed)
    height, middle = random.uniform(0.5, 2, (3, 1)), random.uniform(0.1, 0.9, (3, 1))

    def curves(spend):
        return height / (1 + np.exp(-15 * (spend - middle)))

    knots = np.linspace(0, 1, 21)
    spend, _ = best_on_curves([knots] * 3, list(curves(knots)), budget=1.2)
    first, second = np.meshgrid(*[np.linspace(0, 1, 201)] * 2)
    grid = np.array([first, second, 1.2 - first - second]).reshape(3, -1)
    best = curves(grid[:, (grid[2] >= 0) & (grid[2] <= 1)]).sum(axis=0).max()
    assert spend.sum() == pytest.approx(1.2)
    assert curves(spend[:, None]).sum() == pytest.approx(best, rel=0.002)


def test_the_least_spend_for_a_target_is_the_budget_that_just_reaches_it(revenue):
    wide = {"min_scale": 0.3, "max_scale": 2}
    budget = 0.9 * sum(own.spend for own in revenue.summary.channels)
    target = revenue.allocation(budget=budget, default_bounds=wide).summary.optimal_total.mean
    found = revenue.allocation(target=target, default_bounds=wide).summary
    assert found.optimal_total.mean >= target
    assert found.optimal_spend == pytest.approx(budget, rel=0.005)


def test_a_target_out_of_reach_says_how_much_is_possible(revenue):
    with pytest.raises(InvalidInputError, match="expected total is at most"):
        revenue.allocation(target=1e12)


def test_each_free_channel_is_bought_down_to_the_marginal_roi(revenue):
    found = revenue.allocation(marginal_roi=0.8, default_bounds={"min": 0, "max": 1e12})
    free = [own for own in found.summary.channels if own.at_bound is None]
    assert len(free) >= 2
    assert [own.marginal_roi.mean for own in free] == pytest.approx([0.8] * len(free), rel=0.1)


def test_a_channel_fixed_at_zero_gets_nothing_and_the_others_share_its_money(revenue):
    found = revenue.allocation(bounds={"tv": {"max": 0}, "search": {"max_scale": 0}})
    assert [by_name(found)[name].optimal for name in ("tv", "search")] == [0, 0]
    assert by_name(found)["tv"].at_bound == "fixed"
    assert found.summary.optimal_spend == pytest.approx(found.summary.current_spend, abs=0.001)


def test_a_channel_that_was_never_used_is_held_at_zero_and_cannot_be_forced(priced):
    found = priced.allocation()
    assert by_name(found)["podcast"].optimal == 0
    assert any("`podcast`" in own.message for own in found.summary.warnings)
    with pytest.raises(InvalidInputError, match="its return is unknown"):
        priced.allocation(bounds={"podcast": {"min": 1_000}})


@pytest.fixture(scope="module")
def steady(fit_of, family):
    """Search spend hardly varies, so its effect is anybody's guess."""
    simulated = simulate(RevenueSimulation(simulator="revenue"))
    flat = pl.col("search").mean() + pl.col("search") / 1e4
    return fit_of(simulated, family, edit=lambda table: table.with_columns(search=flat))


@pytest.mark.parametrize("growth", [1, 0.8, 1.2])
def test_a_channel_that_the_fit_cannot_tell_about_keeps_its_part_of_the_budget(steady, growth):
    budget = growth * sum(own.spend for own in steady.summary.channels)
    found = steady.allocation(budget=budget)
    assert scales(found)["search"] == pytest.approx(growth, abs=0.15)
    assert found.summary.optimal_spend == pytest.approx(budget, abs=0.001)
    assert np.ptp(list(scales(found).values())) > 0.3
    assert any("return of `search`" in own.message for own in found.summary.warnings)


def test_bounds_free_such_a_channel(steady):
    found = steady.allocation(bounds={"search": {"min_scale": 0.9}})
    assert by_name(found)["search"].max == pytest.approx(1.5 * by_name(found)["search"].current)
    assert "unlearned_return" not in [own.code for own in found.summary.warnings]


def test_a_known_channel_that_a_plan_leaves_out_can_be_given_money(revenue):
    best = max(revenue.summary.channels, key=lambda own: own.roi.mean).channel
    plan = revenue.future.with_columns(pl.col(best) * 0)
    found = revenue.allocation(plan)
    weekly = found.tables["plan"].filter(channel=best)["optimal"]
    assert 0 < weekly.min() == weekly.max() <= 1.5 * revenue.past[best].mean() + 0.01
    assert same(found.summary.gain, revenue.scenario(plan, found).summary.difference)


def test_with_every_channel_fixed_nothing_changes(revenue):
    found = revenue.allocation(default_bounds=FIXED).summary
    assert (found.gain.mean, found.probability_better) == (0, 0)


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"bounds": {"tv": {"min": 5, "max": 4}}}, "at least 5.00 and at most 4.00"),
        ({"budget": 10, "bounds": {"tv": {"min": 11}}}, "lower bounds of `tv` add up to 11.00"),
        ({"budget": 11, "default_bounds": {"max": 2}}, "upper bounds add up to 10.00"),
        ({"budget": 1e9}, "stays near the observed spend"),
        ({"bounds": {"tele": {"max": 1}}}, "no paid channel `tele`"),
        ({"visits": {"tv": {"total": 3}}}, "not a count of visits"),
    ],
)
def test_bounds_that_cannot_be_met_say_why(revenue_of, fields, words):
    with pytest.raises(InvalidInputError, match=words):
        revenue_of("bayes").prepared(**fields)


def test_a_fit_that_failed_its_health_checks_is_refused_with_the_reason(revenue):
    health = Health.of([Check(name="r_hat", verdict="fail", message="The chains disagree.")])
    summary = revenue.summary.model_copy(update={"health": health})
    failed = replace(revenue, result=replace(revenue.result, summary=summary))
    with pytest.raises(InvalidInputError, match="The chains disagree"):
        failed.prepared(allow_failed_fit=False)
    assert failed.prepared(allow_failed_fit=True).warnings[0].code == "failed_fit"


def test_views_are_not_traded_for_money(fit_of, family):
    simulated = simulate(RevenueSimulation(simulator="revenue"))
    fit = fit_of(simulated, family, edit=lambda table: table.with_columns(pl.col("social") * 500))
    found = scales(fit.allocation())
    assert found["social"] == pytest.approx(1)
    assert np.ptp(list(found.values())) > 0.3
