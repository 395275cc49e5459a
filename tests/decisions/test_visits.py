from dataclasses import replace
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from mixwell.schemas.problems import InvalidInputError
from mixwell_workers.analysis.counterfactual import totals
from mixwell_workers.analysis.decisions import schedule


def small_plan(sites, count=3, weeks=3):
    chosen = [f"S{number + 1:02}" for number in range(count)]
    return sites.future.filter(pl.col("site").is_in(chosen), pl.col("week") <= 40 + weeks)


def worth(model, situation, visits):
    """The mean total, carryover included, with these CRA visits in the counted rows."""
    exposure = situation.panel.exposure.copy()
    exposure[situation.counted, 0] = visits
    panel = replace(situation.panel, exposure=exposure)
    return totals(model, panel, situation.counted | situation.after_end).mean()


@pytest.mark.parametrize("capacity", [{"total": 3}, {"total": 3, "per_period": 1, "per_group": 2}])
def test_a_small_schedule_matches_brute_force(sites, capacity):
    plan, model = small_plan(sites), sites.model
    situation = sites.prepared(plan, visits={"cra": capacity}).situation
    best = -np.inf
    for cells in (own for count in range(4) for own in combinations(range(9), count)):
        visits = np.isin(np.arange(9), cells).reshape(3, 3)
        in_week, at_site = visits.sum(axis=0).max(), visits.sum(axis=1).max()
        if in_week <= capacity.get("per_period", 3) and at_site <= capacity.get("per_group", 3):
            best = max(best, worth(model, situation, visits.ravel()))
    found = sites.allocation(plan, visits={"cra": capacity}).tables["plan"]["optimal"]
    assert worth(model, situation, found.to_numpy()) == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("shortlist", [1_000, 5])
def test_the_search_for_large_problems_comes_close_to_the_exact_answer(
    sites, shortlist, monkeypatch
):
    monkeypatch.setattr(schedule, "MOST_SPARE_OPTIONS", shortlist)
    prepared = sites.prepared(
        small_plan(sites, 8, 6), visits={"cra": {"total": 14, "per_period": 3}}
    )
    model, situation = sites.model, prepared.situation
    scheduler = schedule.Scheduler(model, prepared.choice, count_after_end=True)
    none, found, best = (
        worth(model, situation, own.ravel())
        for own in (np.zeros(1), scheduler.improved(), scheduler.best())
    )
    assert 0.97 * (best - none) <= found - none <= (best - none) * 1.000001


def test_visits_are_whole_within_every_capacity_and_never_pile_up(sites):
    visits = {"cra": {"total": 40, "per_period": 4, "per_group": 6}, "msl": {}}
    found = sites.allocation(sites.future, visits=visits)
    plan = found.tables["plan"]
    cra = plan.filter(channel="cra")
    assert set(plan["optimal"]) == {0, 1}
    assert cra["optimal"].sum() == 40
    assert cra.group_by("time").agg(pl.sum("optimal"))["optimal"].max() <= 4
    assert found.tables["groups"].filter(channel="cra")["optimal"].max() <= 6
    assert plan.filter(channel="msl")["optimal"].sum() <= sites.future["msl"].sum()
    scenario = sites.scenario(sites.future, found).summary
    assert found.summary.gain.model_dump() == pytest.approx(scenario.difference.model_dump())


def test_by_default_no_site_gets_more_visits_than_any_has_had(sites):
    found = sites.allocation(sites.future, visits={"cra": {"total": 1_000}})
    busiest = sites.past.select(pl.col("cra").rolling_sum(13).over("site").max()).item()
    assert found.tables["groups"]["optimal"].max() == busiest


def test_the_same_visits_placed_better_truly_bring_more(sites):
    found = sites.allocation(window={"start": 21, "end": 28}, visits={"cra": {}})
    whole_gain = found.summary.gain.mean + found.summary.gain_after_end.mean
    given = found.tables["groups"].sort("group")["optimal"].to_numpy()
    true_means = sites.simulated.expected(np.zeros((sites.simulated.table.height, 2)))
    strength = true_means.reshape(12, -1).mean(axis=1)
    assert whole_gain > 0
    assert found.summary.probability_better > 0.9
    assert given @ strength / given.sum() > 1.1 * strength.mean()


def test_a_plan_with_no_visits_needs_a_capacity(sites):
    plan = sites.future.with_columns(cra=0)
    with pytest.raises(InvalidInputError, match="Give a `total` or `per_period`"):
        sites.prepared(plan, visits={"cra": {}})
    found = sites.allocation(plan, visits={"cra": {"per_period": 2}})
    assert 20 <= found.summary.channels[0].optimal <= 26


def test_visits_whose_effect_the_fit_cannot_tell_are_placed_with_a_warning(sites):
    cra, msl = sites.summary.channels
    rows = [cra.model_copy(update={"evidence": 0.9}), msl.model_copy(update={"evidence": 0.1})]
    summary = sites.summary.model_copy(update={"channels": rows})
    unsure = replace(sites, result=replace(sites.result, summary=summary))
    (warning,) = unsure.prepared(visits={"cra": {}, "msl": {}}).warnings
    assert "the effect of `msl`, so" in warning.message
