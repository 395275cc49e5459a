"""Redis loses messages, repeats them, dies and hangs."""

from signal import SIGCONT, SIGSTOP

import pytest

from mixwell.store.broker import Broker
from tests.support.deployment import send
from tests.support.requests import SMALL, lasting_fit
from tests.support.waiting import until


def submit_promptly(service, count=3):
    responses = [service.api.post("/v1/simulations", json=SMALL, timeout=3) for _ in range(count)]
    assert {response.status_code for response in responses} == {202}
    return [response.json()["id"] for response in responses]


def all_finish(service, job_ids):
    for job_id in job_ids:
        assert service.check.ends_with_one_result(job_id)["attempt"] == 1


def test_jobs_finish_after_redis_is_flushed(service):
    service.worker.terminate()
    service.worker.wait()
    job_ids = submit_promptly(service)
    until(lambda: service.redis_client.llen("quick") >= 3)
    service.redis_client.flushall()
    service.worker = service.start_worker()
    all_finish(service, job_ids)


@pytest.mark.parametrize("fault", ["killed", "frozen"])
def test_a_submit_answers_and_its_job_finishes_although_redis_is(service, fault):
    service.redis.kill() if fault == "killed" else send(SIGSTOP, service.redis)
    try:
        job_ids = submit_promptly(service)
        assert service.api.get("/readyz").json()["broker"] is False
    finally:
        service.start_redis() if fault == "killed" else send(SIGCONT, service.redis)
    all_finish(service, job_ids)
    until(lambda: service.api.get("/readyz").status_code == 200)


def test_one_message_delivered_five_times_runs_once(service):
    job_id = service.api.submit("fits", lasting_fit(service.simulation))["id"]
    broker = Broker(service.store.settings)
    for _ in range(4):
        broker.publish(job_id, "long")
    service.check.ends_with_one_result(job_id)
    until(lambda: broker.length("long") == 0)
    assert sum(line.startswith("Attempt") for line in service.check.log(job_id)) == 1
