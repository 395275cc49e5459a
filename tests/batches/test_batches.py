import json

import polars as pl
import pytest
from typer.testing import CliRunner

from mixwell import Client, RefusedError
from mixwell.cli import app
from mixwell.planning.batches import prepare_batch
from mixwell.schemas.batches import BatchRequest
from tests.decisions.memory import sources
from tests.support.products import BRIEF, COLUMNS, batch_request, products

TABLE = products(3)
# A typo in one product leaves the whole column as text.
TYPO = TABLE.with_columns(
    price=pl.when(pl.int_range(pl.len()) == 70).then(pl.lit("ask Jo")).otherwise("price")
)


@pytest.fixture(scope="module")
def batch(api):
    return api.run("batches", batch_request(api.upload(TYPO), name="Shoes", labels={"a": "b"}))


def test_one_bad_split_fails_alone_and_names_its_row_in_the_dataset(api, batch):
    fits = api.table(batch, "fits")
    assert fits["split"].to_list() == ["p000", "p001", "p002"]
    assert fits["state"].to_list() == ["succeeded", "failed", "succeeded"]
    assert "row 71 " in fits["error"][1]
    assert api.job(fits["id"][1])["error"]["problems"][0]["row"] == 71
    assert api.job(batch)["verdict"] in ("review", "fail")
    assert "ask Jo" in api.get(f"/v1/jobs/{batch}/report").text


def test_a_split_gives_the_same_result_as_its_own_fit(api, batch):
    dataset_id = api.upload(TABLE.filter(product="p002"))
    own = api.result(
        api.run("fits", {"dataset_id": dataset_id, "columns": COLUMNS, "model": BRIEF})
    )
    split = api.result(api.table(batch, "fits")["id"][2])
    for part in ("channels", "parameters", "health", "metrics"):
        assert split[part] == own[part]
    rows = api.table(batch, "channels").filter(split="p002")
    assert rows["roi_upper"].to_list() == [row["roi"]["upper"] for row in own["channels"]]


def test_children_are_listed_and_deleted_only_with_their_parent(api, batch):
    children = api.read("/v1/jobs", parent_id=batch)["items"]
    assert [(own["name"], own["labels"]) for own in children][-1] == ("p000", {"a": "b"})
    assert not [own for own in api.read("/v1/jobs", limit=500)["items"] if own["parent_id"]]
    assert api.delete(f"/v1/jobs/{children[0]['id']}").status_code == 409


def test_a_rerun_fits_only_the_failed_split_and_keeps_the_batch_that_has_the_rest(api, batch):
    assert api.post("/v1/batches", json={"rerun_of": batch}).status_code == 422
    again = api.run("batches", {"rerun_of": batch, "dataset_id": api.upload(TABLE)})
    before, after = (api.table(own, "fits") for own in (batch, again))
    assert (before["id"] == after["id"]).to_list() == [True, False, True]
    assert api.table(again, "channels").height == 6
    assert api.job(again)["name"] == "Shoes"
    assert api.delete(f"/v1/jobs/{batch}").status_code == 409
    refused = api.post("/v1/batches", json={"rerun_of": again}).json()
    assert refused["problems"][0]["code"] == "nothing_failed"
    assert api.delete(f"/v1/jobs/{again}").status_code == 204
    assert api.get(f"/v1/jobs/{after['id'][1]}").status_code == 404


def test_a_refreshed_batch_scores_old_splits_fits_new_ones_and_names_those_that_have_gone(
    api, batch
):
    later = TABLE.filter(product="p000").tail(2).with_columns(pl.col("week").dt.offset_by("2w"))
    newer = api.upload(pl.concat([TABLE.filter(pl.col("product") != "p002"), later]))
    refreshed = api.run("batches", {"refresh_of": batch, "dataset_id": newer})
    fits = api.table(refreshed, "fits")
    assert fits["actual"].to_list() == [pytest.approx(later["revenue"].sum()), None]
    assert api.table(refreshed, "refresh")["split"].to_list() == ["p000"] * 2
    assert "`p002`" in api.result(refreshed)["warnings"][0]["message"]
    assert "Since the last batch" in api.get(f"/v1/jobs/{refreshed}/report").text


@pytest.mark.parametrize(
    ("split_by", "fields"),
    [
        ("product", {"fit.columns.target", "fit.columns.controls"}),
        ("prodcut", {"split_by", "fit.columns.target", "fit.columns.controls"}),
    ],
)
def test_bad_input_gets_one_answer_with_every_problem_and_queues_nothing(api, split_by, fields):
    request = batch_request(dataset_id := api.upload(TABLE), split_by=split_by)
    request["fit"]["columns"] = COLUMNS | {"target": "sales", "controls": ["prize"]}
    response = api.post("/v1/batches", json=request)
    assert response.status_code == 422
    assert sorted(own["field"] for own in response.json()["problems"]) == sorted(fields)
    assert api.read("/v1/jobs", dataset_id=dataset_id)["items"] == []


def test_a_fits_own_rows_bound_the_splits():
    table = TABLE.with_columns(region=pl.col("product").replace({"p000": "north", "p002": "north"}))
    request = batch_request("data")
    request["fit"]["where"] = {"region": "north"}
    children = prepare_batch(BatchRequest(**request), sources(data=table)).children
    assert [(own.name, own.problems) for own in children] == [("p000", []), ("p002", [])]


def test_a_cancelled_batch_is_finished_from_the_command_line_and_refreshed_from_python(stack):
    client = Client(stack)
    dataset = client.upload(TABLE.head(60))
    first = client.batch(dataset, "product", COLUMNS, BRIEF, name="Stopped", seed=3)
    first.cancel()
    words = ["rerun", "Stopped", "--no-report", "--json", "--url", stack]
    again = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)
    assert [own["state"] for own in again["summary"]["fits"]] == ["succeeded"]
    (split,) = client.refresh(again["id"], dataset).summary.fits
    fit = client.get_fit(split.id).summary
    assert (fit.request.seed, fit.refresh.actual, fit.refresh.new_rows) == (3, None, 0)
    assert [own.reestimated for own in fit.refresh.channels] == pytest.approx([0, 0], abs=1e-6)
    with pytest.raises(RefusedError, match="nothing to run again"):
        client.rerun(again["id"])
