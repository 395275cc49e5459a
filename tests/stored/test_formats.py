"""Data folders that earlier versions wrote keep opening, and keep giving the same answers."""

import shutil
from pathlib import Path

import pytest

from mixwell.stack import local_stack
from tests.support.api import Api

FOLDERS = sorted(Path(__file__).parent.glob("v*"))


@pytest.fixture(scope="module", params=FOLDERS, ids=lambda folder: folder.name)
def old(request, tmp_path_factory):
    folder = shutil.copytree(request.param, tmp_path_factory.mktemp("stored") / "data")
    with local_stack(folder) as url, Api(url) as api:
        yield api


@pytest.fixture(params=["bayes", "forest"])
def fit_id(request, old):
    fits = [job["id"] for job in old.read("/v1/jobs", kind="fit")["items"]]
    (found,) = (
        one for one in fits if old.result(one)["request"]["model"]["family"] == request.param
    )
    return found


def test_the_dataset_opens_whole(old):
    (dataset,) = old.read("/v1/datasets")["items"]
    assert (
        len(old.read(f"/v1/datasets/{dataset['id']}/data", format="json")) == dataset["rows"] == 120
    )


def test_a_scenario_on_a_stored_fit_agrees_with_what_was_stored(old, fit_id):
    scenario = old.result(old.run("scenarios", {"fit_id": fit_id, "scale": {"tv": 0}}))
    contribution = old.result(fit_id)["channels"][0]["contribution"]["mean"]
    assert contribution > 0
    assert scenario["difference"]["mean"] == pytest.approx(-contribution)
    fitted = old.table(fit_id, "fitted")["mean"].sum()
    assert scenario["total"]["mean"] == pytest.approx(fitted - contribution, rel=0.01)


def test_a_stored_fit_gets_its_report(old, fit_id):
    report = old.get(f"/v1/jobs/{fit_id}/report")
    assert report.status_code == 200
    assert "<svg" in report.text
