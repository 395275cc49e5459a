"""Joint bounds, further aims, caution, and choosing when and where to spend."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.optimize import LinearConstraint, minimize

from mixwell.planning.constraints import Constraints
from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.analysis.decisions.aims import Search
from mixwell_workers.analysis.decisions.outcome import Outcomes
from mixwell_workers.simulation.generate import simulate
from tests.decisions.conftest import same

WIDE = {"min_scale": 0.1, "max_scale": 3}


@pytest.fixture(scope="module")
def shop(revenue_of):
    """Social and search are one category."""
    fit = revenue_of("bayes")
    columns = fit.summary.request.columns
    channels = [
        own.model_copy(update={"category": "digital" if own.name in ("social", "search") else None})
        for own in columns.all_channels
    ]
    request = fit.summary.request.model_copy(update={"columns": columns.with_channels(channels)})
    summary = fit.summary.model_copy(update={"request": request})
    return replace(fit, result=replace(fit.result, summary=summary))


@pytest.fixture(scope="module")
def geos(fit_of):
    """Three geos, where radio is bought for all at once."""
    simulated = simulate(RevenueSimulation(simulator="revenue", weeks=73, geos=3))
    national = pl.col("radio").sum().over("week") * pl.col("population") / 1e7
    return fit_of(simulated, "bayes", edit=lambda table: table.with_columns(radio=national))


def whole_gain(result):
    return result.summary.gain.mean + result.summary.gain_after_end.mean


@pytest.mark.parametrize("seed", range(10))
def test_a_projection_meets_its_limits_exactly_and_matches_another_solver(seed):
    random = np.random.default_rng(seed)
    usual, matrix = random.uniform(1, 5, 8), (random.random((4, 8)) < 0.5) * 1.0
    inside = usual * random.uniform(0.2, 2, 8)
    limits = Constraints.of(sparse.csr_array(matrix), 0.9 * matrix @ inside, 1.1 * matrix @ inside)
    limits = limits.adding_up_to(inside.sum())
    found = limits.nearest(usual, usual)
    other = minimize(
        lambda own: ((own - usual) ** 2 / usual).sum(),
        inside,
        bounds=[(0, None)] * 8,
        constraints=[
            LinearConstraint(limits.matrix.toarray()[own], limits.lower[own], limits.upper[own])
            for own in (slice(4), slice(4, 5))
        ],
        tol=1e-12,
    )
    assert found == pytest.approx(other.x, abs=1e-4)
    sums = limits.matrix @ found
    assert sums == pytest.approx(np.clip(sums, limits.lower, limits.upper), rel=1e-12)


def test_a_gain_is_split_into_what_the_budget_and_the_mix_bring(revenue):
    kept = revenue.allocation(horizon=4).summary
    assert (kept.gain_from_budget.upper, kept.gain_from_mix) == (0, kept.gain)
    more = revenue.allocation(horizon=4, budget=1.2 * kept.current_spend).summary
    scale = dict.fromkeys(revenue.simulated.columns.channels, 1.2)
    scaled = revenue.scenario(horizon=4, scale=scale).summary.difference
    assert more.gain_from_budget.model_dump() == pytest.approx(scaled.model_dump())
    assert more.gain_from_budget.mean + more.gain_from_mix.mean == pytest.approx(more.gain.mean)


def test_the_frontier_is_what_allocations_of_those_budgets_find(shop):
    asked = {"horizon": 8, "count_after_end": False}
    frontier = shop.allocation(**asked).tables["frontier"]
    assert frontier.height == 7 and frontier["gain"].is_sorted()
    for spend, gain, scaled in frontier["spend", "gain", "gain_from_budget"][[0, 5]].rows():
        found = shop.allocation(budget=spend, **asked).summary
        assert gain == pytest.approx(found.gain.mean, abs=0.05 * found.gain_from_mix.mean)
        assert scaled == pytest.approx(found.gain_from_budget.mean)


def test_flighting_beats_a_plain_split_in_truth_and_equals_the_scenario_of_its_plan(revenue):
    asked = {"horizon": 13, "count_after_end": False}
    plain, found = (revenue.allocation(flighting=own, **asked) for own in (False, True))
    assert found.summary.gain.mean > plain.summary.gain.mean
    assert found.summary.optimal_spend == pytest.approx(found.summary.current_spend, abs=0.001)
    assert same(found.summary.gain, revenue.scenario(allocation=found).summary.difference)
    sent_back = revenue.scenario(found.tables["future"]).summary.expected_total
    assert sent_back.mean == pytest.approx(found.summary.optimal_total.mean)
    channels = revenue.simulated.columns.channels
    truths = [
        revenue.simulated.effects(
            np.vstack([revenue.past[channels], own.tables["future"][channels]])
        ).sum()
        for own in (plain, found)
    ]
    assert truths[1] > truths[0]
    for name, current, optimal in found.tables["plan"]["channel", "current", "optimal"].rows():
        assert optimal <= max(revenue.past[name].max(), current * (1 + 1e-9))


@pytest.mark.parametrize("fields", [{"flighting": True}, {"caution": 1}])
def test_the_search_finds_what_a_slow_general_solver_does(shop, fields):
    prepared = shop.prepared(horizon=3, **fields)
    budget, caution = prepared.choice, prepared.request.caution
    search = Search(Outcomes(shop.model, prepared.situation), budget, prepared.request)
    limits, unit = budget.constraints, budget.spending.unit

    def merit(spend):
        return search.ascent.merit(np.maximum(spend, 0), caution=caution)

    found, matrix = search.best(), limits.matrix.toarray() * unit / budget.total
    ends = np.array([limits.lower, limits.upper + 1e-6]) / budget.total
    bounded = np.isfinite(ends).any(axis=0)
    other = minimize(
        lambda own: -merit(own * unit) / unit.mean(),
        found / unit,
        bounds=[(0, None)] * len(unit),
        constraints=[
            LinearConstraint(matrix[bounded], *ends[:, bounded]),
            LinearConstraint(unit / budget.total, 1, 1),
        ],
        options={"maxiter": 8},
    )
    assert merit(found) > 0.97 * merit(other.x * unit) > 0


def test_limits_blackouts_and_commitments_are_kept(shop):
    weeks = shop.future["week"]
    current = shop.scenario(horizon=6).tables["future"]
    most = 1.1 * current.drop("week", "price").sum_horizontal().mean()
    flighting = {
        "limits": [{"max": most}, {"channel": "radio", "min": 1_000, "start": weeks[4]}],
        "blackouts": [{"channel": "search", "start": weeks[1], "end": weeks[2]}, {"channel": "tv"}],
        "committed": [
            {"channel": "social", "end": weeks[0]},
            {"channel": "print", "end": weeks[1], "spend": 9_000},
        ],
    }
    found = shop.allocation(horizon=6, flighting=flighting)
    future = found.tables["future"].drop("week", "price")
    assert future.sum_horizontal().max() <= most + 0.001
    assert future["radio"][4:].min() >= 999.999
    assert future["search"][1:3].sum() == future["tv"].sum() == 0
    assert future["social"][0] >= current["social"][0] - 0.001
    assert future["print"][:2].sum() >= 8_999.999
    assert found.summary.optimal_spend == pytest.approx(found.summary.current_spend, abs=0.001)


@pytest.mark.parametrize("flighting", [False, True])
@pytest.mark.parametrize("bounds", [{"max_scale": 0.3}, {"min_scale": 1.6}])
def test_a_category_s_bound_holds_even_past_its_channels_default_ends(shop, bounds, flighting):
    found = shop.allocation(horizon=6, category_bounds={"digital": bounds}, flighting=flighting)
    [digital], [scale] = found.summary.categories, bounds.values()
    beyond = digital.optimal - scale * digital.current
    assert (beyond if "max_scale" in bounds else -beyond) <= 0.001
    assert found.summary.optimal_spend == pytest.approx(found.summary.current_spend, abs=0.001)


def test_money_moves_between_groups_within_their_bounds_but_a_national_channel_stays(geos):
    for fields in ({}, {"flighting": True}):
        found = geos.allocation(horizon=6, group_bounds={"G1": {"max_scale": 0.7}}, **fields)
        groups = found.tables["groups"]
        own, radio = groups.filter(group="G1"), groups.filter(channel="radio")
        assert own["optimal"].sum() <= 0.7 * own["current"].sum() + 0.001
        assert groups["optimal"].sum() == pytest.approx(groups["current"].sum(), abs=0.001)
        assert np.ptp((radio["optimal"] / radio["current"]).to_numpy()) < 1e-6
        assert same(found.summary.gain, geos.scenario(allocation=found).summary.difference)


def test_more_freedom_on_a_panel_gains_more(geos):
    choices = (False, {"across": "groups"}, {"across": "periods"}, True)
    plain, where, when, both = (
        whole_gain(geos.allocation(horizon=4, flighting=own)) for own in choices
    )
    assert both > max(where, when) and where > plain and when > 0


def test_flighting_works_with_counts_values_costs_and_unused_channels(sites, priced):
    for fit in (sites, priced):
        found = fit.allocation(horizon=2, flighting=True)
        assert whole_gain(found) > 0
        assert same(found.summary.gain, fit.scenario(allocation=found).summary.difference)


def test_caution_gives_up_expected_gain_for_a_better_lower_end(shop):
    asked = {"horizon": 8, "default_bounds": WIDE, "count_after_end": False}
    bold, middling, safe = (
        shop.allocation(caution=own, **asked).summary.gain for own in (0, 0.4, 1)
    )
    assert bold.mean > middling.mean > safe.mean
    assert bold.lower < middling.lower < safe.lower


@pytest.mark.parametrize("flighting", [False, True])
def test_a_target_is_met_by_the_budget_that_just_reaches_it(shop, flighting):
    asked = {"horizon": 4, "default_bounds": WIDE, "count_after_end": False, "flighting": flighting}
    known = shop.allocation(**asked).summary
    by_roi = shop.allocation(target_roi=known.optimal_roi.mean, **asked).summary
    by_total = shop.allocation(target=known.optimal_total.mean, **asked).summary
    assert by_roi.optimal_roi.mean >= known.optimal_roi.mean
    assert by_total.optimal_total.mean >= known.optimal_total.mean
    for found in (by_roi, by_total):
        assert found.optimal_spend == pytest.approx(known.optimal_spend, rel=0.03)


@pytest.mark.parametrize("aim", [{"budget": 0}, {"budget": 1e9}, {"target_roi": 1}])
def test_bounds_that_are_as_good_as_none_do_not_upset_the_search(shop, aim):
    asked = {"horizon": 2, "default_bounds": {"min": 0, "max": 1e15}, "flighting": True}
    found = shop.allocation(**asked, **aim).summary
    assert found.optimal_spend == pytest.approx(aim.get("budget", found.optimal_spend), abs=0.005)
    assert "budget" in aim or found.optimal_roi.mean >= 1
    is_flagged = "extrapolated" in [own.code for own in found.warnings]
    assert is_flagged or found.optimal_spend < 1e9


def test_the_current_roi_is_the_fit_s_own_total(shop):
    found = shop.allocation(default_bounds={"min_scale": 1, "max_scale": 1}).summary
    assert found.current_roi.model_dump() == pytest.approx(shop.summary.total.roi.model_dump())


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"target_roi": 1e3}, "best total ROI that was found"),
        ({"category_bounds": {"Digital": {}}}, "Did you mean `digital`"),
        ({"group_bounds": {"north": {}}}, "no group `north`"),
        ({"flighting": {"limits": [{"max": 1}]}}, "No plan with a budget of"),
        ({"flighting": {"blackouts": [{"channel": "tele"}]}}, "no paid channel `tele`"),
        ({"flighting": {"blackouts": [{"end": "2020-01-01"}]}}, "no row within"),
        ({"cost_scale": {"tele": 2}}, "no paid channel `tele`"),
    ],
)
def test_what_cannot_be_met_says_why(shop, fields, words):
    with pytest.raises(InvalidInputError, match=words):
        shop.allocation(horizon=3, **fields)
