"""Designs that can be run, whose errors are honest, and whose results can be fed back."""

from datetime import date, timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from scipy.stats import norm

from mixwell.models.preparation import prepare
from mixwell.schemas.fits import FitRequest
from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.scenarios import ScenarioRequest
from mixwell_workers.analysis.experiments.designs import against_controls
from mixwell_workers.analysis.experiments.worth import KNOTS, Budget
from mixwell_workers.jobs import scenario
from mixwell_workers.work import WorkError
from tests.decisions.memory import sources
from tests.experiments.asking import WORKSPACE, experiments, measured_lift
from tests.support.fits import channels, fit

WEEKS, FITTED, NOISE = 91, 78, 40
ROI = {"steady": 4.0, "pulsed": 2.0, "ended": 2.0}
COLUMNS = {"target": "sales", "time": "week", "channels": list(ROI)}
FIRST_DAY = date(2023, 1, 2)
TEST_START = FIRST_DAY + timedelta(weeks=FITTED)


@cache
def shops(geos):
    """`steady` hardly varies, so only a test can measure it. `ended` stops in the first year."""
    random, week = np.random.default_rng(0), np.tile(np.arange(WEEKS), geos)
    spend = {
        "steady": random.normal(300, 1, len(week)),
        "pulsed": random.gamma(2, 100, len(week)) * (random.random(len(week)) < 0.6),
        "ended": random.gamma(2, 100, len(week)) * (week < 20),
    }
    sales = 9000 + sum(ROI[name] * own for name, own in spend.items())
    days = [FIRST_DAY + timedelta(weeks=int(own)) for own in week]
    keys = {"geo": np.repeat(list("abcdef"[:geos]), WEEKS), "week": days}
    return pl.DataFrame(keys | spend | {"sales": sales + random.normal(0, NOISE, len(week))})


def fit_shops(geos, family, table=None, **model):
    table = shops(geos).filter(pl.col("week") < TEST_START) if table is None else table
    model |= {"saturation": "none"} if family == "bayes" else {"trials": 1}
    return fit(table, COLUMNS | {"group": "geo" if geos > 1 else None}, family, max_lag=1, **model)


fitted = cache(fit_shops)


@pytest.mark.parametrize(("geos", "family"), [(1, "bayes"), (6, "bayes"), (6, "forest")])
def test_the_channel_that_the_data_cannot_measure_is_tested_first(geos, family):
    result = experiments(fitted(geos, family))
    first, second = result.summary.tests

    assert (first.channel, second.channel) == ("steady", "pulsed")
    assert first.value > 3 * second.value
    assert first.method == ("forecast" if geos == 1 else "controls")
    assert sorted(first.treated + first.controls) == list("abcdef" * (geos > 1))
    assert first.usual_spend == pytest.approx(300 * first.periods * (len(first.treated) or 1), 0.01)
    assert first.smallest_effect == pytest.approx(2.486 * first.standard_error, 1e-3)
    assert [own.code for own in result.summary.warnings] == ["no_spend"]
    assert result.tables["tests"]["value"].to_list() == [first.value, second.value]


@pytest.mark.parametrize(
    ("family", "is_in_the_data"), [("bayes", False), ("bayes", True), ("forest", False)]
)
def test_a_dark_test_that_is_run_and_analysed_as_stated_can_be_fed_back(family, is_in_the_data):
    before = fitted(6, family)
    test = experiments(before, scales=[0]).summary.tests[0]
    is_treated, end = pl.col("geo").is_in(test.treated), TEST_START + timedelta(weeks=test.periods)
    dark = is_treated & (pl.col("week") >= TEST_START)
    table = shops(6).filter(pl.col("week") < end)
    table = table.with_columns(
        sales=pl.col("sales") - ROI["steady"] * pl.col("steady") * dark,
        steady=pl.col("steady") * ~dark,
    )
    arms = table.group_by("week", maintain_order=True).agg(
        pl.col("sales").filter(is_treated).sum(), other=pl.col("sales").filter(~is_treated).sum()
    )
    lift = -measured_lift(test, *arms.drop("week").to_numpy().T, FITTED)
    entry = test.lift_test.model_dump(mode="json") | {"lift": lift}
    after = fit_shops(6, family, table if is_in_the_data else None, lift_tests=[entry])

    assert lift == pytest.approx(ROI["steady"] * test.usual_spend, abs=4 * test.standard_error)
    assert after.tables["lift_tests"]["mean"][0] == pytest.approx(lift, abs=3 * test.standard_error)
    old, new = (channels(own)["steady"].roi for own in (before, after))
    assert new.upper - new.lower < (old.upper - old.lower) / 2
    if family == "bayes":
        assert new.mean == pytest.approx(ROI["steady"], rel=0.1)


def test_the_error_against_a_forecast_is_that_of_the_scenario_which_the_analysis_runs():
    result, future = fitted(1, "bayes"), shops(1).filter(pl.col("week") >= TEST_START)
    stated = dict(experiments(result).tables["designs"]["periods", "standard_error"].rows())
    request = ScenarioRequest(fit_id="fit", dataset_id="plan")

    assert sorted(stated) == [4, 8, 13]
    for periods, error in stated.items():
        ran = scenario.run(request, sources(fit=result, plan=future[:periods]), WORKSPACE)
        total = ran.summary.total
        assert error == pytest.approx((total.upper - total.lower) / 3.29, rel=0.2)


def test_stated_errors_are_those_of_later_tests_at_sites_that_open_one_by_one():
    sites, ratios = 30, []
    columns = {"target": "screens", "time": "week", "group": "site"}
    request = FitRequest(dataset_id="x", columns=columns, model={"family": "bayes"})
    for seed in range(12):
        random = np.random.default_rng(seed)
        screens = random.poisson(random.gamma(3, 1, (sites, 1)), (sites, 600))
        site, week = np.indices((sites, 80)).reshape(2, -1)
        table = pl.DataFrame({"site": [f"{own:02}" for own in site], "week": week})
        table = table.with_columns(screens=screens[:, :80].ravel()).filter(week >= 2 * site)
        panel = prepare(table, request).panel
        for design in against_controls(panel, np.ones(sites, bool), panel.period > 27, [4], seed):
            arms = screens[design.treated].sum(axis=0), screens[~design.treated].sum(axis=0)
            lifts = [measured_lift(design, *arms, start) for start in range(100, 590)]
            ratios.append(design.standard_error / np.std(lifts))

    assert len(ratios) == 24 and 0.8 < np.median(ratios) < 1.2


@pytest.mark.parametrize("error", [0.1, 1, 5])
def test_the_value_of_a_test_of_a_straight_line_is_the_textbook_one(error):
    """Profit per unit is normal(0.2, 1), and the spend may be stopped or doubled."""
    slopes = 0.2 + norm.ppf((np.arange(4000) + 0.5) / 4000)
    budget = Budget(KNOTS, np.ones(1), np.outer(np.subtract(KNOTS, 1), slopes)[None], 1)
    learned = 1 / np.hypot(1, error)
    expected = 2 * (learned * norm.pdf(0.2 / learned) - 0.2 * norm.sf(0.2 / learned))

    assert budget.value(slopes, error) == pytest.approx(expected, rel=0.02)
    halving = 0.5 * (norm.pdf(0.2) + 0.2 * norm.cdf(0.2))
    assert budget.cost(0, 0.5, usual_spend=0.1) == pytest.approx(0.1 * halving, rel=0.01)


def test_every_design_keeps_to_the_limits():
    result = fitted(6, "bayes")
    limit = experiments(result).tables["designs"]["cost"].median()
    limits = {"min_periods": 3, "max_periods": 6, "max_cost": limit, "max_extra_spend": 0}
    found = experiments(result, groups=list("abcd"), **limits)
    designs = found.tables["designs"]

    assert set(designs["periods"]) <= {3, 4, 6} and set(designs["scale"]) <= {0, 0.5}
    assert designs["cost"].max() <= limit
    assert set(found.tables["arms"]["group"]) == set("abcd")
    with pytest.raises(WorkError, match=r"costs at least .* over `max_cost`"):
        experiments(result, max_cost=1e-9, scales=[0], channels=["steady"])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"channels": ["stedy"]}, "Did you mean `steady`"),
        ({"channels": ["ended"]}, "Nothing was spent on `ended`"),
        ({"groups": ["z"]}, "no group `z`"),
        ({"groups": ["a"], "method": "controls"}, "needs two groups"),
        ({"scales": [1]}, "changes nothing"),
        ({"min_periods": 40}, "three times as many"),
        ({"min_periods": 9, "max_periods": 8}, "must not exceed"),
    ],
)
def test_a_request_that_no_test_can_meet_is_refused_with_its_cause(fields, words):
    with pytest.raises(InvalidInputError, match=words):
        experiments(fitted(6, "bayes"), **fields)
