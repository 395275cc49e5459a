"""Processes are killed, frozen and told to stop in the middle of a fit."""

from signal import SIGCONT, SIGKILL, SIGSTOP

import pytest

from tests.support.deployment import family, send
from tests.support.requests import endless_fit, lasting_fit
from tests.support.waiting import until


def sampling(service, request=lasting_fit):
    """The id of a new fit, and one of its chains."""
    job_id = service.api.submit("fits", request(service.simulation))["id"]
    return job_id, until(service.chains, every=0.005)[0]


def freeze(service, processes):
    """Between transactions: inside one, they would hold SQLite's only lock and stop everyone."""
    with service.store.database.write():
        send(SIGSTOP, *processes)


def test_a_fit_survives_the_death_of_a_chain(service):
    job_id, chain = sampling(service)
    chain.kill()
    assert service.check.ends_with_one_result(job_id)["attempt"] == 2


def test_a_fit_survives_the_death_of_its_child(service):
    job_id, chain = sampling(service)
    chain.parent().kill()
    assert service.check.ends_with_one_result(job_id)["attempt"] == 2


def test_a_fit_that_is_killed_every_time_fails_after_three_attempts(service):
    job_id, chain = sampling(service, endless_fit)
    for attempt in (1, 2, 3):
        until(lambda n=attempt: service.api.job(job_id)["attempt"] == n)
        chain = until(service.chains)[0]
        chain.parent().kill()
    job = service.api.job(job_id, wait=120)
    assert (job["state"], job["attempt"], job["error"]["code"]) == ("failed", 3, "interrupted")
    until(lambda: not service.job_processes())


def test_a_fit_survives_the_death_of_the_worker(service):
    job_id, _ = sampling(service)
    service.worker.kill()
    service.worker = service.start_worker()
    assert service.check.ends_with_one_result(job_id)["attempt"] == 2


@pytest.mark.parametrize("victims", ["the first process", "every Python process"])
def test_no_chain_outlives_its_worker(service, victims):
    job_id, _ = sampling(service, endless_fit)
    members = family(service.worker)
    pythons = [member for member in members if "python" in member.exe()]
    send(SIGKILL, *(pythons if victims == "every Python process" else members[:1]))
    until(lambda: not service.job_processes(), seconds=10)
    service.worker.wait()
    service.api.delete(f"/v1/jobs/{job_id}")


def test_a_fit_does_not_notice_the_death_of_the_api(service):
    job_id, _ = sampling(service)
    service.front.kill()
    service.front = service.start_api()
    service.api = service.front.api
    assert service.check.ends_with_one_result(job_id)["state"] == "succeeded"


def test_running_and_queued_fits_survive_the_death_of_everything(service):
    running, _ = sampling(service)
    freeze(service, family(service.worker))
    queued = service.api.submit("fits", lasting_fit(service.simulation))["id"]
    send(SIGKILL, *family(service.worker), service.front, service.redis)
    service.start_redis()
    service.worker, service.front = service.start_worker(), service.start_api()
    service.api = service.front.api
    service.api.job(queued, wait=300)
    assert service.check.ends_with_one_result(running)["attempt"] == 2
    assert service.check.ends_with_one_result(queued)["attempt"] == 1


def test_a_worker_frozen_past_its_lease_publishes_nothing_when_it_wakes(service):
    job_id, _ = sampling(service)
    job = service.job_processes()
    frozen = [member for member in family(service.worker) if member not in job]
    freeze(service, frozen)
    other = service.start_worker()
    try:
        assert service.api.job(job_id, wait=300)["attempt"] == 2
        published = service.api.result(job_id)
        until(lambda: len(service.check.summaries(job_id)) == 2)  # Its child finished regardless.
    finally:
        send(SIGCONT, *frozen)
        other.kill()
    service.check.ends_with_one_result(job_id)
    assert service.api.result(job_id) == published


def test_sigterm_hands_a_fit_back_without_spending_an_attempt(service):
    job_id, chain = sampling(service)
    chain.suspend()
    service.worker.terminate()
    assert service.worker.wait(30) == 0
    assert service.api.job(job_id)["state"] == "queued"
    until(lambda: not service.job_processes(), seconds=10)
    service.worker = service.start_worker()
    assert service.check.ends_with_one_result(job_id)["attempt"] == 1


def test_sigterm_ends_the_api_while_a_client_is_watching(service):
    job_id, _ = sampling(service, endless_fit)
    with service.api.stream("GET", f"/v1/jobs/{job_id}/events") as stream:
        lines = stream.iter_lines()
        assert '"running"' in next(lines)
        service.front.terminate()
        list(lines)
    service.front.wait(30)
    service.front = service.start_api()
    assert service.front.api.post(f"/v1/jobs/{job_id}/cancel").status_code == 200
    until(lambda: not service.job_processes())
