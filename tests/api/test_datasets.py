import io
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from tests.support.requests import brief_fit

CSV = "week,site,screens\n1,a,3\n2,a,0\n"


def test_a_form_and_a_raw_body_give_the_same_dataset(api):
    form = api.post("/v1/datasets", files={"file": ("screens.csv", CSV)})
    raw = api.post("/v1/datasets?name=Raw", content=CSV)
    assert (form.status_code, raw.status_code) == (201, 201)
    assert (form.json()["name"], raw.json()["name"]) == ("screens.csv", "Raw")
    assert form.json()["hash"] == raw.json()["hash"]
    assert form.json()["rows"] == 2
    assert [column["name"] for column in form.json()["columns"]] == ["week", "site", "screens"]
    assert api.read(form.headers["location"]) == form.json()


def test_the_data_comes_back_in_each_format(api):
    path = f"/v1/datasets/{api.upload(CSV)}/data"
    rows = [{"week": 1, "site": "a", "screens": 3}, {"week": 2, "site": "a", "screens": 0}]
    assert api.read(path) == rows
    assert api.get(path, params={"format": "csv"}).text == CSV
    parquet = api.get(path, params={"format": "parquet"}).content
    assert pl.read_parquet(io.BytesIO(parquet)).to_dicts() == rows


@pytest.mark.parametrize(
    ("upload", "field"),
    [
        ({"files": {"data": ("a.csv", CSV)}}, "file"),
        ({"files": {"file": ("a.csv", CSV)}, "data": {"sheet": "2"}}, "sheet"),
        ({"content": CSV, "params": {"delimeter": ";"}}, "delimeter"),
    ],
)
def test_a_misplaced_field_is_refused_by_name(api, upload, field):
    response = api.post("/v1/datasets", **upload)
    assert response.status_code == 422
    assert response.json()["problems"][0]["field"] == field


def test_datasets_are_paged_newest_first(api):
    ids = [api.upload(CSV) for _ in range(3)]
    first = api.read("/v1/datasets", limit=2)
    second = api.read("/v1/datasets", limit=1, cursor=first["next_cursor"])
    assert [item["id"] for item in first["items"] + second["items"]] == ids[::-1]


def test_a_dataset_can_be_deleted_once_no_job_needs_it(api):
    simulation = api.simulate(sites=8, max_periods=40)
    job_id, path = (
        api.run("fits", brief_fit(simulation)),
        f"/v1/datasets/{simulation['dataset_id']}",
    )
    refusal = api.delete(path)
    assert refusal.status_code == 409
    assert job_id in refusal.json()["detail"]
    assert api.delete(f"/v1/jobs/{job_id}").status_code == 204
    assert api.delete(path).status_code == 204
    assert api.get(path).status_code == 404


def test_an_upload_with_a_key_is_stored_once_however_it_is_repeated(api):
    def upload(**body):
        return api.post("/v1/datasets", headers={"Idempotency-Key": "monday"}, **body)

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: upload(files={"file": ("a.csv", CSV)}), range(4)))
    (dataset_id,) = {answer.json()["id"] for answer in answers}
    for other in ({"content": CSV + "3,a,1\n"}, {"content": CSV, "params": {"text": "week"}}):
        assert upload(**other).json()["problems"][0]["code"] == "idempotency_key_reused"
    api.delete(f"/v1/datasets/{dataset_id}")
    assert upload(content=CSV).json()["id"] != dataset_id


def test_a_form_that_cannot_be_read_is_a_400(api):
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert api.post("/v1/datasets", content=CSV, headers=headers).status_code == 400
