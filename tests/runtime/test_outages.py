"""The disk fills and the database goes away."""

import subprocess
from contextlib import suppress
from signal import SIGCONT, SIGSTOP

import pytest

from tests.support.deployment import HURRIED, deployed, send
from tests.support.requests import SMALL, brief_fit, lasting_fit
from tests.support.waiting import until


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("Filling a real disk needs the right to mount one.")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
        while True:
            filler.write(bytes(4096))


def test_a_full_blob_disk_fails_the_job_and_the_upload(tmp_path, small_disk):
    with deployed(tmp_path, **HURRIED, MIXWELL_BLOB_URL=str(small_disk)) as service:
        service.start_worker()
        api = service.start_api().api
        request = brief_fit(api.simulate(**SMALL))
        kept = service.store.blobs.paths()
        fill(small_disk)

        job = api.submit("fits", request, wait=300)
        assert (job["state"], job["error"]["code"]) == ("failed", "storage")
        assert api.post("/v1/datasets", content="a,b\n1,2\n").status_code == 503
        assert api.get("/readyz").json()["blobs"] is False
        assert len(api.read("/v1/datasets")["items"]) == 1

        (small_disk / "filler").unlink()
        until(lambda: service.store.blobs.paths() == kept)
        assert api.result(api.run("fits", request))["kind"] == "fit"


def test_a_full_database_disk_refuses_new_jobs_and_loses_no_accepted_one(tmp_path, small_disk):
    url = f"sqlite:///{small_disk}/mixwell.db"
    with deployed(tmp_path, **HURRIED, MIXWELL_DATABASE_URL=url) as service:
        api = service.start_api().api
        accepted = [api.submit("simulations", SMALL)["id"]]
        fill(small_disk)
        while (response := api.post("/v1/simulations", json=SMALL)).status_code == 202:
            accepted.append(response.json()["id"])
        assert response.status_code == 503

        (small_disk / "filler").unlink()
        service.start_worker()
        assert {api.job(job_id, wait=120)["state"] for job_id in accepted} == {"succeeded"}
        assert len(api.read("/v1/jobs", limit=500)["items"]) == len(accepted)


def test_a_fit_that_ends_while_the_database_is_down_is_published_once_it_is_back(
    tmp_path, postgres
):
    with deployed(tmp_path, **HURRIED, **postgres.new_database()) as service:
        service.start_worker(MIXWELL_LEASE_SECONDS="120")
        api = service.start_api().api
        job_id = api.submit("fits", lasting_fit(api.simulate(**SMALL)))["id"]
        chain = until(service.chains, every=0.005)[0]
        send(SIGSTOP, chain)
        postgres.crash()
        try:
            send(SIGCONT, chain)
            refusal = api.post("/v1/simulations", json=SMALL)
            assert refusal.status_code == 503
            assert "postgres" not in refusal.text.lower()
            assert api.get("/readyz").json()["database"] is False
            until(lambda: not service.job_processes())
        finally:
            postgres.start()
        job = api.job(job_id, wait=120)
        assert (job["state"], job["attempt"]) == ("succeeded", 1)
        assert api.result(job_id)["kind"] == "fit"
        assert len(api.read("/v1/jobs")["items"]) == 2
