import re
import socket

import pytest

from tests.support.openapi import examples, operations, real_ids


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example:8000"},
        {"Origin": "https://page.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
    ],
)
def test_without_keys_a_web_page_cannot_reach_the_service(api, headers):
    assert api.get("/v1/jobs", headers=headers).status_code == 403
    assert api.post("/v1/datasets", content="a\n1\n", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:8000", "127.0.0.1", "[::1]:8000"])
def test_without_keys_the_services_own_pages_can(api, host):
    assert (
        api.get("/v1/jobs", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200
    )


@pytest.mark.parametrize("authorization", [None, "Bearer wrong", "Basic trials-key-0123456789"])
def test_with_keys_every_route_of_the_api_needs_one(shared, authorization):
    headers = {"Authorization": authorization} if authorization else {}
    for method, path, _ in operations(shared.stranger):
        response = shared.stranger.request(method, path, headers=headers)
        assert (response.status_code == 401) == path.startswith("/v1/"), path


def test_a_stranger_is_refused_before_the_body_is_read(shared):
    with socket.create_connection(("127.0.0.1", shared.stranger.base_url.port), 60) as link:
        link.sendall(b"POST /v1/datasets HTTP/1.1\r\nHost: x\r\nContent-Length: 1000000\r\n\r\n")
        assert link.recv(12) == b"HTTP/1.1 401"


def test_every_route_treats_another_owners_id_as_unknown(shared):
    shared.start_worker()
    trials, brand = shared.trials, shared.brand
    ids = real_ids(trials)
    dataset_id, fit_id = ids["DATASET_ID"], ids["FIT_ID"]

    tried = 0
    for method, path, operation in operations(brand):
        if "_id}" in path:
            url = path.replace("{job_id}", fit_id).replace("{dataset_id}", dataset_id)
            responses = [brand.request(method, re.sub("{.*?}", "0", url))]
        else:
            bodies = [body for body in examples(operation, ids) if "_id" in str(body)]
            responses = [brand.request(method, path, json=body) for body in bodies]
        for response in responses:
            assert response.status_code == 404, (method, path)
            assert response.json()["detail"].startswith("There is no")
            tried += 1
    assert tried >= 24
    assert brand.read("/v1/jobs")["items"] == brand.read("/v1/datasets")["items"] == []
    assert trials.result(fit_id)["request"]["dataset_id"] == dataset_id
