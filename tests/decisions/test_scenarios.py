from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from mixwell.schemas.problems import InvalidInputError


def same(one, other, sign=1):
    ends = sorted([sign * other.lower, sign * other.upper])
    expected = pytest.approx([sign * other.mean, *ends], rel=1e-9, abs=1e-6)
    return [one.mean, one.lower, one.upper] == expected


@pytest.fixture(params=["revenue", "sites", "priced"])
def any_fit(request, revenue, sites, priced):
    return {"revenue": revenue, "sites": sites, "priced": priced}[request.param]


def test_scaling_a_channel_to_zero_loses_exactly_its_reported_contribution(any_fit):
    for channel in any_fit.summary.channels:
        lost = any_fit.scenario(scale={channel.channel: 0}).summary.difference
        assert same(lost, channel.contribution, sign=-1)


def test_the_unchanged_plan_gives_the_fitted_values(any_fit):
    result, fitted = any_fit.scenario(window={}), any_fit.result.tables["fitted"]
    rows = result.tables["rows"]
    assert_frame_equal(rows.select(fitted.columns), fitted, rel_tol=1e-9)
    assert result.summary.total.mean == pytest.approx((fitted["mean"] * rows["value"]).sum())
    assert result.summary.difference.model_dump() == {"mean": 0, "lower": 0, "upper": 0}


def test_doubling_a_channel_matches_the_known_truth(revenue):
    truths, found = [], []
    for name in revenue.simulated.columns.channels:
        truths.append(revenue.true_total(**{name: 2}) - revenue.true_total())
        found.append(revenue.scenario(scale={name: 2}).summary.difference)
    errors = np.abs([own.mean - truth for own, truth in zip(found, truths, strict=True)])
    # Half of a 90% interval is 1.645 sd, so this allows 3.3 sd.
    assert (errors < [own.upper - own.lower for own in found]).all()
    assert errors.sum() < 0.4 * sum(truths)


def test_doubling_visits_matches_the_known_truth(sites, family):
    truth = sites.true_total(cra=2) - sites.true_total()
    found = sites.scenario(scale={"cra": 2}).summary
    assert [warning.code for warning in found.warnings if warning.code != "failed_fit"] == [
        "extrapolated"
    ]
    if family == "bayes":
        assert abs(found.difference.mean - truth) < found.difference.upper - found.difference.lower
    else:
        # Returns that compound lie outside a forest's data, and outside its form.
        assert 0 < found.difference.lower < truth


def test_periods_and_groups_add_up_to_the_total(priced):
    result = priced.scenario(scale={"radio": 1.3})
    for name in ("periods", "groups"):
        table = result.tables[name]
        assert table["mean"].sum() == pytest.approx(result.summary.total.mean)
        assert table["difference"].sum() == pytest.approx(result.summary.difference.mean)
    total, expected = result.summary.total, result.summary.expected_total
    assert total.upper - total.lower > expected.upper - expected.lower


def test_a_change_reaches_only_its_groups_and_the_periods_that_it_carries_into(sites):
    change = {"channel": "cra", "scale": 0, "start": 10, "end": 14, "groups": ["S01", "S02"]}
    moved = sites.scenario(changes=[change]).tables["rows"].filter(pl.col("difference") != 0)
    assert set(moved["group"]) <= {"S01", "S02"}
    assert moved["time"].min() >= 10
    assert 14 < moved["time"].max() <= 14 + 12


def test_overlapping_changes_multiply(revenue):
    twice = revenue.scenario(scale={"tv": 0.5}, changes=[{"channel": "tv", "scale": 3}])
    assert same(twice.summary.difference, revenue.scenario(scale={"tv": 1.5}).summary.difference)


def test_what_falls_after_the_window_is_the_rest_of_the_whole_difference(sites):
    change = {"channel": "msl", "scale": 0, "start": 10, "end": 14}
    whole = sites.scenario(changes=[change]).summary.difference.mean
    cut = sites.scenario(changes=[change], window={"end": 14}).summary
    assert cut.after_end.difference.mean < 0
    assert cut.difference.mean + cut.after_end.difference.mean == pytest.approx(whole)


def test_past_exposure_carries_into_a_plan(sites):
    quiet = sites.future.with_columns(cra=0, msl=0, log_age=sites.future["log_age"][0])
    means = sites.scenario(quiet).tables["periods"]["mean"]
    assert means[0] > 1.1 * means[-1]


def test_a_plan_s_effect_after_its_end_is_what_a_longer_plan_shows(revenue):
    channels, last = revenue.simulated.columns.channels, revenue.future.tail(1)
    silence = pl.concat(
        last.with_columns(pl.col("week") + timedelta(weeks=ahead), pl.col(channels) * 0)
        for ahead in range(1, 13)
    )
    longer = revenue.scenario(
        pl.concat([revenue.future, silence]),
        scale=dict.fromkeys(channels, 0),
        window={"start": silence["week"][0]},
    )
    after_end = revenue.scenario(revenue.future).summary.after_end
    assert after_end.effect.mean > 0
    assert same(after_end.effect, longer.summary.difference, sign=-1)


def test_scaling_a_plan_leaves_the_past_alone(revenue):
    scaled = revenue.scenario(revenue.future, scale={"search": 0}).summary
    edited = revenue.scenario(revenue.future.with_columns(search=0.0)).summary
    assert same(scaled.total, edited.total)


def test_a_forecast_is_close_to_what_happened(revenue):
    rows = revenue.scenario(revenue.future.drop("revenue")).tables["rows"]
    actual = revenue.future["revenue"]
    assert rows["time"].equals(revenue.future["week"])
    assert (rows["mean"] / actual - 1).abs().mean() < 0.07
    assert actual.is_between(rows["lower"], rows["upper"]).mean() > 0.6


def test_a_control_with_no_future_values_is_named(revenue):
    with pytest.raises(InvalidInputError, match="`price`"):
        revenue.scenario(revenue.future.drop("price"))


def test_a_site_that_is_not_open_yet_is_less_certain_than_a_known_one(sites):
    known = sites.future.filter(site="S01")
    result = sites.scenario(pl.concat([known, known.with_columns(site=pl.lit("new"))]))
    spread = dict(
        result.tables["groups"].select("group", pl.col("mean_upper") / pl.col("mean_lower")).rows()
    )
    assert result.summary.new_groups == ["new"]
    assert spread["new"] > 1.5 * spread["S01"]


def test_a_new_geo_is_forecast_from_its_size(priced):
    known = priced.future.filter(geo="G1")
    twin = priced.scenario(known.with_columns(geo=pl.lit("G3"))).summary.total
    assert twin.mean == pytest.approx(priced.scenario(known).summary.total.mean, rel=0.35)


def test_a_goal_s_probability_and_date_follow_from_the_forecast(sites):
    so_far = sites.past["screens"].sum()
    halfway = sites.scenario(sites.future, window={"end": 47}).summary.total
    result = sites.scenario(sites.future, goal={"events": so_far + halfway.mean, "by": 47})
    goal, table = result.summary.goal, result.tables["goal"]
    assert goal.so_far == so_far
    assert goal.events_by.mean == pytest.approx(so_far + halfway.mean)
    assert 0.3 < goal.probability < 0.7
    assert goal.likely_time.lower <= goal.likely_time.median <= goal.likely_time.upper
    assert goal.likely_time.median in (47, 48)
    assert table["probability"].is_sorted()


def test_a_goal_beyond_the_plan_has_no_date_and_one_already_met_is_certain(sites):
    far = sites.scenario(sites.future, goal={"events": 1e6}).summary.goal
    met = sites.scenario(sites.future, goal={"events": 10}).summary.goal
    assert (far.probability, far.likely_time.median, far.by) == (0, None, 53)
    assert met.probability == 1


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"scale": {"TV": 2}}, "Did you mean `tv`"),
        ({"changes": [{"channel": "tv", "scale": 2, "start": 5}]}, "Time is in dates"),
        ({"changes": [{"channel": "tv", "scale": 2, "start": date(2040, 1, 1)}]}, "no row within"),
        ({"window": {"start": date(2040, 1, 1)}}, "send a plan"),
        ({"groups": ["north"]}, "no group `north`"),
        ({"goal": {"events": 5}}, "needs future rows"),
    ],
)
def test_a_bad_scenario_says_what_is_wrong(revenue_of, fields, words):
    with pytest.raises(InvalidInputError, match=words):
        revenue_of("bayes").scenario(**fields)


def test_a_goal_s_date_must_lie_within_the_plan(sites):
    with pytest.raises(InvalidInputError, match="from 41 to 53"):
        sites.scenario(sites.future, goal={"events": 5, "by": 54})
