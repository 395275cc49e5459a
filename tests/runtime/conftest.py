import pytest

from tests.support.deployment import HURRIED, deployed
from tests.support.requests import SMALL
from tests.support.waiting import until


class Checks:
    def __init__(self, service):
        self._service = service

    def ends_with_one_result(self, job_id):
        """The job, once it has succeeded, left one result and no process."""
        service = self._service
        job = service.api.job(job_id, wait=300)
        assert job["state"] == "succeeded", job["error"]
        assert service.api.result(job_id)["kind"] == job["kind"]
        assert self.log(job_id).count("Succeeded.") == 1
        until(lambda: not service.job_processes())
        until(lambda: len(self.summaries(job_id)) == 1)
        return job

    def log(self, job_id):
        return [entry["message"] for entry in self._service.api.result(job_id, "log")["entries"]]

    def summaries(self, job_id):
        paths = self._service.store.blobs.paths(f"jobs/{job_id}")
        return [path for path in paths if path.endswith("summary.json")]


@pytest.fixture(scope="module")
def _deployment(tmp_path_factory):
    with deployed(tmp_path_factory.mktemp("service"), **HURRIED) as service:
        service.front = service.worker = None
        yield service


@pytest.fixture
def service(_deployment):
    """Redis, an API (`front`) and a `worker`. Whatever a test ends is started again."""
    service = _deployment
    if service.redis.poll() is not None:
        service.start_redis()
    if not service.worker or service.worker.poll() is not None:
        service.worker = service.start_worker()
    if not service.front or service.front.poll() is not None:
        service.front = service.start_api()
    service.api, service.check = service.front.api, Checks(service)
    service.simulation = service.api.simulate(**SMALL)
    return service
