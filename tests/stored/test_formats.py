"""Data folders that earlier versions wrote keep opening, and keep giving the same answers."""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from mixwell.stack import local_stack
from tests.support.api import Api

FOLDERS = sorted(Path(__file__).parent.glob("v*"))


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def old(request, tmp_path_factory):
    folder = shutil.copytree(request.param, tmp_path_factory.mktemp("stored") / "data")
    with local_stack(folder) as url, Api(url) as api:
        api.jobs = api.read("/v1/jobs")["items"]
        yield api


@pytest.fixture(params=["bayes", "forest"])
def fit_id(request, old):
    fits = [job["id"] for job in old.jobs if job["kind"] == "fit" and not job["name"]]
    (found,) = (
        one for one in fits if old.result(one)["request"]["model"]["family"] == request.param
    )
    return found


def test_datasets_open_whole(old):
    datasets = old.read("/v1/datasets")["items"]
    rows = [len(old.read(f"/v1/datasets/{own['id']}/data", format="json")) for own in datasets]
    assert rows == [own["rows"] for own in datasets] and rows[-1] == 120


def test_every_stored_job_has_its_summary_and_its_report(old):
    for job in old.jobs:
        assert old.result(job["id"])["kind"] == job["kind"]
        if job["kind"] != "simulation":
            report = old.get(f"/v1/jobs/{job['id']}/report").raise_for_status()
            assert "<svg" in report.text or job["kind"] == "batch"


@pytest.mark.parametrize("old", FOLDERS[1:], indirect=True, ids=lambda folder: folder.name)
def test_a_stored_scenario_comes_out_the_same_again(old):
    stored = [job for job in old.jobs if job["kind"] == "scenario"]
    assert len(stored) == 4
    for job in stored:
        again = old.result(old.run("scenarios", job["request"]))
        assert again["total"] == pytest.approx(old.result(job["id"])["total"], rel=1e-4)


def test_a_scenario_on_a_stored_fit_agrees_with_what_was_stored(old, fit_id):
    scenario = old.result(old.run("scenarios", {"fit_id": fit_id, "scale": {"tv": 0}}))
    contribution = old.result(fit_id)["channels"][0]["contribution"]["mean"]
    assert contribution > 0
    assert scenario["difference"]["mean"] == pytest.approx(-contribution)
    fitted = old.table(fit_id, "fitted")["mean"].sum()
    assert scenario["total"]["mean"] == pytest.approx(fitted - contribution, rel=0.01)


# What version 1 itself gave: the ends of the forecast's total, and the allocation's gain.
RELEASED = {
    "bayes": (5129688.048, 6873602.043, 997910.770),
    "forest": (5706599.998, 6502094.006, 868321.584),
}


@pytest.mark.parametrize("old", FOLDERS[:1], indirect=True, ids=lambda folder: folder.name)
def test_a_stored_fit_gives_the_forecast_and_the_advice_that_it_gave(old, fit_id):
    request = old.result(fit_id)["request"]
    table = pl.DataFrame(old.read(f"/v1/datasets/{request['dataset_id']}/data", format="json"))
    later = table.with_columns(pl.col("week").str.to_date() + pl.duration(weeks=13))
    plan = later.filter(pl.col("week") > pl.col("week").max() - pl.duration(weeks=13))
    asked = {"fit_id": fit_id, "dataset_id": old.upload(plan), "scale": {"tv": 1.3}}
    total = old.result(old.run("scenarios", asked))["total"]
    advice = old.result(old.run("allocations", {"fit_id": fit_id, "allow_failed_fit": True}))
    found = (total["lower"], total["upper"], advice["gain"]["mean"])
    assert found == pytest.approx(RELEASED[request["model"]["family"]], rel=1e-6)


def test_a_result_of_a_later_release_is_refused(tmp_path):
    folder = shutil.copytree(FOLDERS[0], tmp_path / "data")
    for summary in folder.rglob("summary.json"):
        summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format_version": 99}))
    with local_stack(folder) as url, Api(url) as api:
        fit = api.read("/v1/jobs", kind="fit")["items"][0]["id"]
        refused = api.post("/v1/scenarios", json={"fit_id": fit})
    assert refused.is_client_error and "Upgrade Mixwell" in refused.text


def test_a_stored_fit_breaks_down(old, fit_id):
    breakdown = old.run("breakdowns", {"fit_id": fit_id, "by": "quarter"})
    parts, actual = old.table(breakdown, "parts"), old.table(fit_id, "fitted")["actual"]
    assert parts["mean"].sum() == pytest.approx(actual.sum())
    contribution = old.result(fit_id)["channels"][0]["contribution"]["mean"]
    assert old.table(breakdown, "returns").filter(term="tv")["contribution"].sum() == pytest.approx(
        contribution
    )
    assert "<svg" in old.get(f"/v1/jobs/{breakdown}/report").text
