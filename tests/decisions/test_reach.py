"""Plans and advice for a channel that is bought as reach and frequency."""

import numpy as np
import polars as pl
import pytest

from mixwell.models.preparation import prepare
from mixwell.planning.refresh import Succession
from mixwell.report.findings import fit_findings
from mixwell.schemas.problems import InvalidInputError
from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.simulation.generate import simulate
from tests.decisions.conftest import same

VIDEO = {"name": "reach", "spend": "video", "frequency": "frequency"}
PER_UNIT = 100
# (1 - exp(-x²)) / x is highest at x = 1.121.
BEST = 3 * 1.121


def brought(impressions, frequency):
    return impressions / frequency * (1 - np.exp(-((frequency / 3) ** 2))) / 4


def with_video(table):
    """It is dark in every tenth row, and its frequency runs from 1.5 to 12."""
    random, rows = np.random.default_rng(0), table.height
    frequency = 1.5 * 8 ** random.random(rows)
    spend = table["revenue"].mean() / 20 * random.gamma(4, 1 / 4, rows) * (np.arange(rows) % 10 > 0)
    return table.with_columns(
        video=spend,
        reach=PER_UNIT * spend / frequency,
        frequency=frequency * (spend > 0),
        revenue=table["revenue"] + brought(PER_UNIT * spend, frequency),
    )


@pytest.fixture(scope="module")
def video(fit_of):
    simulated = simulate(RevenueSimulation(simulator="revenue", weeks=117))
    return fit_of(
        simulated, "bayes", {"channels": [*simulated.columns.channels, VIDEO]}, with_video
    )


def cost_per_impression(plan):
    return plan.filter(pl.col("video") > 0).select(
        pl.col("video") / pl.col("reach") / pl.col("frequency")
    )["video"]


def test_the_best_frequency_is_near_the_true_one_and_gains_what_its_scenario_does(video):
    found, past = video.channel("reach"), video.past.filter(pl.col("video") > 0)
    impressions = PER_UNIT * past["video"].to_numpy()
    assert found.frequency == pytest.approx(impressions.sum() / past["reach"].sum())
    assert found.best_frequency == pytest.approx(BEST, rel=0.25)
    true_roi = brought(PER_UNIT, found.best_frequency)
    assert found.roi_at_best_frequency.mean == pytest.approx(true_roi, rel=0.15)
    [curve] = video.result.documents["curves"].frequency
    assert max(curve.mean) == pytest.approx(found.roi_at_best_frequency.mean)
    assert 1.5 < curve.frequency[0] < curve.frequency[-1] < 12
    change = {"channel": "reach", "frequency": found.best_frequency}
    scenario = video.scenario(changes=[change]).summary
    assert same(scenario.difference, found.gain_at_best_frequency)
    assert scenario.channels[-1].spend == pytest.approx(scenario.channels[-1].base_spend)
    assert "the same impressions would have added" in " ".join(fit_findings(video.summary))
    assert video.channel("tv").best_frequency is None


@pytest.mark.parametrize(
    "given", [["frequency"], ["video"], ["reach"], ["video", "frequency"], ["reach", "frequency"]]
)
def test_what_a_plan_leaves_out_follows_at_the_usual_cost_per_impression(video, given):
    built = video.scenario(horizon=13).tables["future"]
    plan = video.future.filter(pl.col("video") > 0).select("week", *given)
    future = video.scenario(plan, horizon=13).tables["future"]
    assert cost_per_impression(future).to_numpy() == pytest.approx(1 / PER_UNIT)
    kept = future.join(built, "week", suffix="_built").join(plan, "week", suffix="_given")
    for name in given:
        own = kept.filter(pl.col("video") > 0)
        assert own[name].to_numpy() == pytest.approx(own[f"{name}_given"].to_numpy())
    if given == ["frequency"]:
        assert future["video"].equals(built["video"])


@pytest.mark.parametrize(
    "asked",
    [{}, {"window": {"end": "2022-06-01"}}, {"horizon": 13}, {"horizon": 13, "flighting": True}],
)
def test_an_allocation_gains_from_the_best_frequency_and_equals_its_scenario(video, asked):
    plain, best = (video.allocation(best_frequency=own, **asked) for own in (False, True))
    for result in (plain, best):
        assert same(video.scenario(allocation=result).summary.difference, result.summary.gain)
        rows = result.tables["plan"].filter(channel="reach")
        impressions = rows["optimal"] * rows["optimal_frequency"]
        assert impressions.to_numpy() == pytest.approx(PER_UNIT * rows["optimal_spend"].to_numpy())
    assert best.summary.gain.mean > plain.summary.gain.mean > 0
    assert best.summary.gain_from_budget.mean == 0
    assert best.summary.current_roi.mean == pytest.approx(plain.summary.current_roi.mean, rel=0.01)
    chosen = best.summary.channels[-1].optimal_frequency
    assert chosen == pytest.approx(video.channel("reach").best_frequency)
    if "horizon" in asked:
        again = video.scenario(best.tables["future"]).summary.expected_total
        assert same(again, best.summary.optimal_total)


def test_a_frequency_beyond_the_data_is_warned_of_and_one_that_does_not_exist_is_refused(
    video, revenue_of
):
    far = video.scenario(changes=[{"channel": "reach", "frequency": 30}]).summary
    assert ("extrapolated", "frequency") in [(own.code, own.column) for own in far.warnings]
    with pytest.raises(InvalidInputError, match="`tv` was fitted with no `frequency`"):
        video.scenario(changes=[{"channel": "tv", "frequency": 3}])
    with pytest.raises(InvalidInputError, match="no best frequency"):
        revenue_of("bayes").prepared(best_frequency=True)
    with pytest.raises(InvalidInputError, match="no column `frequency`"):
        video.scenario(video.future.drop("frequency"))


def test_a_plan_that_raises_only_the_frequency_is_warned_of_its_free_impressions(video):
    for factor, is_warned in ((1, False), (1.2, True)):
        plan = video.future.with_columns(pl.col("frequency") * factor)
        codes = [own.code for own in video.scenario(plan).summary.warnings]
        assert ("cheap_impressions" in codes) == is_warned


def test_a_refresh_finds_a_restated_frequency_and_no_other(video):
    stored, table = video.sources().fit("fit"), pl.concat([video.past, video.future])
    table[1, "frequency"] = 1.0
    panel = prepare(table, stored.request).panel
    [found] = Succession.of(stored, stored.request, panel, table).restated(stored.request.columns)
    assert (found.column, found.rows, found.after) == ("frequency", 1, 1.0)


def test_reports_show_the_best_frequency(api, video):
    model = {"family": "bayes", "chains": 1, "draws": 100, "max_draws": 100, "link": "log"}
    columns = {"target": "revenue", "time": "week", "channels": ["tv", VIDEO]}
    fit = api.run(
        "fits", {"dataset_id": api.upload(video.past), "columns": columns, "model": model}
    )
    page = api.get(f"/v1/jobs/{fit}/report").text
    assert "ROI against frequency" in page and "Effects are on the log scale" in page
    plan = api.run("allocations", {"fit_id": fit, "best_frequency": True, "allow_failed_fit": True})
    assert "at a frequency of" in api.get(f"/v1/jobs/{plan}/report").text
