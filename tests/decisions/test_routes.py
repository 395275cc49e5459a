"""The three kinds of job, through the real stack."""

import json

import polars as pl
import pytest

from mixwell.schemas.simulations import RevenueSimulation
from mixwell_workers.simulation.generate import simulate
from tests.support.commands import BIN, run

SIMULATED = RevenueSimulation(simulator="revenue", weeks=68)
MODELS = [
    {"family": "bayes", "chains": 2, "draws": 300, "max_draws": 1200},
    {"family": "forest", "trials": 5},
]


@pytest.fixture(scope="module")
def simulated():
    return simulate(SIMULATED)


@pytest.fixture(scope="module")
def fit_request(api, simulated):
    columns = simulated.columns.model_dump()
    return {"dataset_id": api.upload(simulated.table.head(60)), "columns": columns}


@pytest.fixture(scope="module")
def fit_ids(api, fit_request):
    return [api.run("fits", fit_request | {"model": model}) for model in MODELS]


def refusal(api, route, request, status=422):
    response = api.post(f"/v1/{route}", json=request)
    assert response.status_code == status, response.text
    return response.text


def test_a_scenario_agrees_with_the_fit_and_with_an_allocation(api, fit_ids):
    for fit_id in fit_ids:
        tv = api.result(fit_id)["channels"][0]
        without = api.result(api.run("scenarios", {"fit_id": fit_id, "scale": {"tv": 0}}))
        assert without["difference"]["mean"] == pytest.approx(-tv["contribution"]["mean"])
        found = api.result(api.run("allocations", {"fit_id": fit_id}))
        scale = {own["channel"]: own["optimal"] / own["current"] for own in found["channels"]}
        scenario = api.result(api.run("scenarios", {"fit_id": fit_id, "scale": scale}))
        assert found["gain"] == pytest.approx(scenario["difference"])


def test_an_uploaded_plan_is_allocated_and_then_forecast(api, fit_ids, simulated):
    plan = api.upload(simulated.table.tail(8).drop("revenue"))
    request = {"fit_id": fit_ids[0], "dataset_id": plan, "budget": 150_000.01}
    allocation = api.run("allocations", request)
    goal = {"events": 500_000, "so_far": 0}
    job = api.run("scenarios", {"fit_id": fit_ids[0], "allocation_id": allocation, "goal": goal})
    assert api.result(job)["difference"] == pytest.approx(api.result(allocation)["gain"])
    assert api.table(allocation, "plan")["optimal_spend"].sum() == pytest.approx(
        150_000.01, abs=1e-3
    )
    assert api.table(job, "periods")["time"].equals(simulated.table["week"].tail(8))
    assert api.result(job)["goal"]["probability"] == 1


def test_a_quarter_is_planned_from_the_command_line_and_sent_back(api, fit_ids, stack, tmp_path):
    def command(*words):
        done = run([f"{BIN}/mixwell", *words, "--url", stack], tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    blackout = 'flighting.blackouts=[{"channel": "tv"}]'
    asked = ["--horizon", "4", "--flighting", "--caution", "0.5", "--set", blackout]
    found = json.loads(command("allocate", fit_ids[0], *asked, "--json"))
    command("download", "last", "--only", "future", "--to", "plan")
    assert pl.read_csv(tmp_path / "plan/tables/future.csv")["tv"].sum() == 0
    sent = ["--horizon", "4", "--plan", "plan/tables/future.csv", "--json"]
    again = json.loads(command("scenario", fit_ids[0], *sent))
    assert again["summary"]["expected_total"] == pytest.approx(found["summary"]["optimal_total"])
    for report, title in (("allocation", "When to spend"), ("scenario", "What is assumed")):
        assert title in (tmp_path / f"{report}.html").read_text()


def test_a_comparison_refits_both_families_on_the_same_folds(api, fit_ids, simulated):
    job = api.run("comparisons", {"fit_ids": fit_ids, "folds": 2, "test_size": 5})
    summary, predictions = api.result(job), api.table(job, "predictions")
    assert [fold["rows"] for fold in summary["folds"]] == [5, 5]
    for fit in summary["fits"]:
        rows = predictions.filter(fit_id=fit["fit_id"])
        rmse = ((rows["actual"] - rows["mean"]) ** 2).mean() ** 0.5
        in_sample = api.table(fit["fit_id"], "fitted").tail(10)
        assert rows["actual"].to_list() == simulated.table["revenue"][50:60].to_list()
        assert fit["metrics"]["rmse"] == pytest.approx(rmse)
        assert rmse > ((in_sample["actual"] - in_sample["mean"]) ** 2).mean() ** 0.5
    best, other = sorted(summary["fits"], key=lambda fit: fit["metrics"]["rmse"])
    assert summary["best_fit_id"] == best["fit_id"]
    gap = other["metrics"]["rmse"] - best["metrics"]["rmse"]
    assert other["rmse_above_best"]["mean"] == pytest.approx(gap)
    assert api.table(job, "folds").height == 4


def test_bad_requests_are_refused_before_anything_is_queued(api, fit_ids, simulated):
    fit = {"fit_id": fit_ids[0]}
    no_price = api.upload(simulated.table.tail(8).drop("price"))
    blank_price = api.upload(simulated.table.tail(8).with_columns(price=pl.lit(None, pl.Float64)))
    assert "`price`" in refusal(api, "scenarios", fit | {"dataset_id": no_price})
    assert "`price`" in refusal(api, "allocations", fit | {"dataset_id": blank_price})
    assert "`tv`" in refusal(api, "scenarios", fit | {"scale": {"tvv": 1}})
    assert "upper bounds" in refusal(api, "allocations", fit | {"budget": 1e12})
    assert "only one of" in refusal(api, "allocations", fit | {"budget": 1, "target": 1})
    assert "`allocation`" in refusal(api, "scenarios", fit | {"allocation_id": fit_ids[1]})
    assert "once" in refusal(api, "comparisons", {"fit_ids": [fit_ids[0]] * 2})
    refusal(api, "scenarios", {"fit_id": "nothing"}, 404)


def test_a_failed_fit_is_refused_for_an_allocation_and_flagged_in_a_scenario(api, fit_request):
    fit_id = api.run("fits", fit_request | {"model": MODELS[0] | {"prior_only": True}})
    assert "ignored the target" in refusal(api, "allocations", {"fit_id": fit_id})
    warnings = api.result(api.run("scenarios", {"fit_id": fit_id}))["warnings"]
    assert warnings[0]["code"] == "failed_fit"
