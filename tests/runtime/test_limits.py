"""Cancelling, deadlines, memory and scratch space."""

import subprocess
import sys
from contextlib import contextmanager
from signal import SIGSTOP

import pytest

from mixwell.settings import Settings
from mixwell_workers.runtime.resources import Resources
from tests.support.deployment import send
from tests.support.requests import SMALL, brief_fit, endless_fit, fit_request
from tests.support.waiting import until


@contextmanager
def another_worker(service, **settings):
    service.worker.terminate()
    service.worker.wait()
    worker = service.start_worker(**settings)
    try:
        yield worker
        assert worker.poll() is None
    finally:
        worker.kill()


def cancel(service, job_id):
    assert service.api.post(f"/v1/jobs/{job_id}/cancel").json()["state"] == "cancelled"
    until(lambda: not service.job_processes(), seconds=2)
    until(lambda: not service.store.blobs.paths(f"jobs/{job_id}"))
    assert service.api.job(job_id)["state"] == "cancelled"
    assert service.api.get(f"/v1/jobs/{job_id}/summary").status_code == 409


def test_cancel_ends_the_work_within_two_seconds_in_every_phase(service):
    """Each fit is cancelled one phase later than the last, until one gets to its end."""
    request = fit_request(service.api.simulate(sites=40), chains=2, draws=200, warmup=100)
    seen = {"queued"}

    def new_phase(job_id):
        phase = service.api.job(job_id)["progress"]["phase"]
        return phase if phase not in seen else None

    while True:
        job_id = service.api.submit("fits", request)["id"]
        phase = until(lambda job_id=job_id: new_phase(job_id), every=0.01)
        # Held there, so that only the cancel can be what ends it.
        send(SIGSTOP, *service.job_processes())
        if service.api.job(job_id, wait=0.1)["state"] == "succeeded":
            break
        seen.add(phase)
        cancel(service, job_id)
    assert {"starting", "sampling"} <= seen


def test_cancel_ends_chains_that_are_running(service):
    job_id = service.api.submit("fits", endless_fit(service.simulation))["id"]
    until(service.chains)
    cancel(service, job_id)


def test_deleting_a_running_job_ends_it(service):
    job_id = service.api.submit("fits", endless_fit(service.simulation))["id"]
    until(service.chains)
    assert service.api.delete(f"/v1/jobs/{job_id}").status_code == 204
    until(lambda: not service.job_processes(), seconds=2)


def test_a_job_that_is_cancelled_in_the_queue_never_starts(service):
    with another_worker(service, MIXWELL_SLOTS="1"):
        running, queued, last = (
            service.api.submit("fits", request(service.simulation))["id"]
            for request in (endless_fit, endless_fit, brief_fit)
        )
        until(service.chains)
        for job_id in (queued, running):
            service.api.post(f"/v1/jobs/{job_id}/cancel")
        service.check.ends_with_one_result(last)
    assert service.api.job(queued)["attempt"] == 0


@pytest.mark.parametrize(
    ("setting", "code", "words"),
    [
        ({"MIXWELL_JOB_TIMEOUT_SECONDS": "5"}, "timed_out", "out of time: the limit is 5 seconds"),
        ({"MIXWELL_JOB_MEMORY_MB": "300"}, "out_of_memory", "out of memory: the limit is 300 MB"),
    ],
)
def test_a_job_past_a_limit_fails_saying_so_and_the_worker_lives_on(service, setting, code, words):
    request = endless_fit(service.simulation)
    if code == "out_of_memory":
        large = service.api.simulate(sites=4000, min_periods=400, max_periods=400)
        request = fit_request(large, chains=2, draws=500)
    with another_worker(service, **setting):
        job = service.api.submit("fits", request, wait=120)
        assert (job["state"], job["attempt"], job["error"]["code"]) == ("failed", 1, code)
        assert words in job["error"]["message"]
        service.check.ends_with_one_result(service.api.submit("simulations", SMALL)["id"])


def test_a_finished_job_leaves_nothing_in_its_workers_scratch_space(service, tmp_path):
    with another_worker(service, TMPDIR=str(tmp_path)):
        until(lambda: list(tmp_path.glob("mixwell-*/tmp*")))  # CmdStanPy makes it on import.
        model = {"family": "forest", "preset": "published", "trials": 1}
        service.api.run("fits", brief_fit(service.simulation) | {"model": model})
        assert [path for path in tmp_path.rglob("*") if path.is_file()] == []


def test_a_lone_job_gets_every_core_and_later_ones_a_share():
    resources = Resources.of(Settings(cores=16))
    assert resources.slots == {"long": 4, "quick": 1}
    assert [resources.cores_for(running) for running in (1, 2, 4)] == [16, 8, 4]


def test_the_celery_process_loads_no_numeric_library():
    code = (
        "import sys, mixwell_workers.runtime.worker; print({'numpy', 'polars'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
