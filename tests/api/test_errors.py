import pytest

from tests.support.openapi import operations
from tests.support.requests import brief_fit

JSON = {"Content-Type": "application/json"}


def problems(response, status):
    assert response.status_code == status
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()["problems"]


def test_every_fault_of_a_request_is_listed_under_the_clients_own_names(api):
    request = {
        "dataset_id": "x",
        "columns": {"channels": ["tv", {"name": "radio", "kernal": "delayed"}]},
        "model": {"family": "bayes", "chains": 0},
    }
    fields = {problem["field"] for problem in problems(api.post("/v1/fits", json=request), 422)}
    assert fields == {"columns.target", "columns.channels[1].kernal", "model.chains"}


def test_bad_data_is_refused_by_column_and_row_and_nothing_is_queued(api):
    rows = "".join(f"{week},{-5 if week == 7 else week % 3},{week % 4}\n" for week in range(1, 60))
    request = {
        "dataset_id": api.upload("week,tv,sales\n" + rows),
        "columns": {"target": "sales", "time": "week", "channels": ["tv"]},
        "model": {"family": "bayes"},
    }
    newest = api.read("/v1/jobs", limit=1)["items"]
    found = problems(api.post("/v1/fits", json=request), 422)
    assert [(problem["column"], problem["row"]) for problem in found] == [("tv", 7)]
    assert problems(api.post("/v1/fits/check", json=request), 422) == found
    assert [job["id"] for job in api.read("/v1/jobs", limit=1)["items"]] == [
        j["id"] for j in newest
    ]


@pytest.mark.parametrize(
    "body",
    [b'{"intercept": NaN}', b'{"sites": ', b"[]", b"", b'{"\\ud800": 1}', b'{"simulator": [1]}'],
)
def test_a_body_that_makes_no_sense_is_a_422(api, body):
    assert problems(api.post("/v1/simulations", content=body, headers=JSON), 422)


def test_json_sent_as_a_form_is_told_which_header_it_lacks(api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    response = api.post("/v1/simulations", content="{}", headers=headers)
    assert "Content-Type: application/json" in problems(response, 422)[0]["message"]


def test_every_route_refuses_a_query_parameter_that_it_does_not_have(api):
    for method, path, _ in operations(api):
        if path.startswith("/v1/"):
            response = api.request(method, path, params={"wiat": 1, "job_id": 1})
            assert [problem["field"] for problem in problems(response, 422)] == ["wiat", "job_id"]


def test_a_misspelt_query_parameter_is_offered_the_right_name(api, simulation):
    response = api.get(f"/v1/datasets/{simulation['dataset_id']}/data?fromat=csv")
    assert "Did you mean `format`?" in problems(response, 422)[0]["message"]


def test_unknown_routes_methods_and_ids_get_problem_documents(api, simulation):
    assert problems(api.get("/v1/fit"), 404)
    assert problems(api.put("/v1/fits"), 405)
    assert problems(api.get("/v1/jobs/%00"), 404)
    assert problems(api.post("/v1/fits", json=brief_fit(simulation) | {"dataset_id": "x"}), 404)


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("path", "megabytes"), [("/v1/datasets", 3.1), ("/v1/fits", 2.1)])
def test_a_body_past_the_limit_is_refused_and_leaves_no_file(shared, path, megabytes, chunked):
    body = b"1\n" * int(megabytes * 500_000)
    response = shared.trials.post(path, content=iter([body]) if chunked else body, headers=JSON)
    assert "3 MB for an upload" in problems(response, 413)[0]["message"]
    assert shared.store.blobs.paths("datasets") == []


def test_queued_jobs_are_capped_for_each_owner(shared):
    ids = [shared.trials.submit("simulations", {})["id"] for _ in range(5)]
    refusal = shared.trials.post("/v1/simulations", json={})
    assert problems(refusal, 429)[0]["code"] == "queue_full"
    assert int(refusal.headers["retry-after"]) > 0
    shared.brand.submit("simulations", {})
    shared.trials.post(f"/v1/jobs/{ids[0]}/cancel")
    shared.trials.submit("simulations", {})
