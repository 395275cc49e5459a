import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from mixwell.settings import Settings
from mixwell_workers.runtime.resources import Resources
from tests.support.requests import SMALL, brief_fit, endless_fit, lasting_fit
from tests.support.waiting import until


def test_a_submit_answers_with_the_job_and_its_place(api):
    response = api.post("/v1/simulations", json=SMALL)
    assert response.status_code == 202
    job = api.read(response.headers["location"], wait=120)
    assert (job["kind"], job["state"], job["attempt"]) == ("simulation", "succeeded", 1)
    assert job["progress"]["fraction"] == 1
    assert job["request"]["cra_effect"] == 0.4


def test_a_simulation_leaves_a_dataset(api, simulation):
    dataset = api.read(f"/v1/datasets/{simulation['dataset_id']}")
    assert dataset["rows"] == simulation["rows"] == 8 * 40
    assert simulation["provenance"]["data_hash"] == dataset["hash"]


def test_a_fit_shows_its_resolved_request_its_provenance_and_the_truth(api, simulation, fit_id):
    summary = api.result(fit_id)
    checked = api.post("/v1/fits/check", json=brief_fit(simulation)).json()
    assert api.job(fit_id)["request"] == summary["request"] == checked["request"]
    assert summary["provenance"]["data_hash"] == simulation["provenance"]["data_hash"]
    assert {"mixwell", "cmdstanpy"} <= set(summary["provenance"]["versions"])
    assert all(channel["truth"] for channel in summary["channels"])


def test_every_link_of_a_finished_fit_leads_somewhere(api, fit_id):
    links = api.job(fit_id)["links"]
    assert {"summary", "shares", "curves", "draws", "tables", "log"} <= set(links)
    for url in [*links.values(), *(table["url"] for table in api.read(links["tables"])["tables"])]:
        assert api.get(url).status_code == 200, url


def test_what_a_job_lacks_is_a_404_with_the_reason(api, fit_id):
    job_id = api.run("simulations", SMALL)
    for path, reason in (
        (f"{job_id}/draws", "Only a fit"),
        (f"{job_id}/shares", "simulation has no shares"),
        (f"{fit_id}/tables/fited", "`fitted`"),
    ):
        response = api.get(f"/v1/jobs/{path}")
        assert response.status_code == 404
        assert reason in response.json()["detail"]


def test_events_follow_a_fit_to_its_end(api, simulation):
    job = api.submit("fits", lasting_fit(simulation))
    with api.stream("GET", job["links"]["events"]) as stream:
        events = [json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:")]
    fractions = [event["progress"]["fraction"] for event in events]
    assert fractions == sorted(fractions)
    assert any(0 < fraction < 1 for fraction in fractions)
    assert events[-1]["state"] == "succeeded"


def test_a_job_has_its_own_log(api, fit_id):
    messages = [entry["message"] for entry in api.result(fit_id, "log")["entries"]]
    assert messages[0] == "Queued."
    assert messages[1].startswith("Attempt 1 started")
    assert messages[-1] == "Succeeded."


def test_quick_jobs_pass_long_ones_that_fill_the_worker(api, simulation):
    slots = Resources.of(Settings()).slots["long"]
    fits = [api.submit("fits", endless_fit(simulation))["id"] for _ in range(slots + 1)]
    try:
        until(lambda: api.job(fits[-2])["state"] == "running")
        api.run("simulations", SMALL)
        assert api.job(fits[-1])["state"] == "queued"
        assert api.get(f"/v1/jobs/{fits[0]}/summary").status_code == 409
    finally:
        for job_id in fits[::-1]:
            api.delete(f"/v1/jobs/{job_id}")


def test_twenty_concurrent_submits_with_one_key_make_one_job(api):
    def submit(request):
        return api.post("/v1/simulations", json=request, headers={"Idempotency-Key": "twenty"})

    request = SMALL | {"seed": 2020}
    with ThreadPoolExecutor(20) as pool:
        responses = list(pool.map(submit, [request] * 20))
    assert {response.status_code for response in responses} == {202}
    (job_id,) = {response.json()["id"] for response in responses}
    listed = api.read("/v1/jobs", kind="simulation", limit=500)["items"]
    assert [job["id"] for job in listed if job["request"]["seed"] == 2020] == [job_id]

    assert submit(dict(reversed(request.items()))).json()["id"] == job_id
    changed = submit(request | {"seed": 2021})
    assert changed.status_code == 422
    assert changed.json()["problems"][0]["code"] == "idempotency_key_reused"


@pytest.mark.parametrize("state", ["succeeded", "cancelled"])
def test_jobs_can_be_listed_by_state(api, simulation, fit_id, state):
    cancelled = api.submit("fits", endless_fit(simulation))["id"]
    for _ in range(2):
        assert api.post(f"/v1/jobs/{cancelled}/cancel").json()["state"] == "cancelled"
    listed = api.read("/v1/jobs", state=state, kind="fit", limit=500)["items"]
    assert {(job["state"], job["kind"]) for job in listed} == {(state, "fit")}
    assert (fit_id if state == "succeeded" else cancelled) in [job["id"] for job in listed]
