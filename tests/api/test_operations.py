from prometheus_client.parser import text_string_to_metric_families

from tests.support.requests import SMALL
from tests.support.waiting import until


def metrics(api):
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_readiness_and_metrics_follow_the_workers_and_the_queue(shared):
    api = shared.stranger
    job = shared.trials.submit("simulations", SMALL)
    response = api.get("/readyz")
    assert response.status_code == 503
    assert response.json() == {"database": True, "blobs": True, "broker": True, "workers": False}
    until(lambda: metrics(api)["mixwell_oldest_queued_job_age_seconds", "quick"] > 0.1)
    assert metrics(api)["mixwell_queued_jobs", "quick"] == 1

    worker = shared.start_worker()
    shared.trials.job(job["id"], wait=120)
    until(lambda: api.get("/readyz").status_code == 200)
    now = metrics(api)
    assert now["mixwell_oldest_queued_job_age_seconds", "quick"] == 0
    assert (now["mixwell_jobs", "succeeded"], now["mixwell_workers",]) == (1, 1)
    assert now["mixwell_http_request_seconds_count", "submit_simulation", "202"] == 1

    worker.terminate()
    assert worker.wait() == 0
    assert api.get("/readyz").json()["workers"] is False


def test_logs_are_json_with_ids_and_hold_no_keys_or_data(shared):
    api = shared.trials
    response = api.post("/v1/simulations", json=SMALL, headers={"X-Request-Id": "mine-1"})
    assert response.headers["x-request-id"] == "mine-1"
    request = {
        "dataset_id": api.upload("sales,tv\n1,2\nconfidential,3\n"),
        "columns": {"target": "sales", "channels": ["tv"]},
        "model": {"family": "bayes"},
    }
    assert api.post("/v1/fits", json=request).status_code == 422
    api.get("/v1/jobs", headers={"X-Request-Id": "mine-2"})

    until(lambda: "mine-2" in shared.log.read_text())
    ids = [(line.get("request_id"), line.get("job_id")) for line in shared.log_lines()]
    assert ("mine-1", response.json()["id"]) in ids
    for secret in ("confidential", *shared.keys.values()):
        assert secret not in shared.log.read_text()
