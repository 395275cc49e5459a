"""What a request makes the API do is bounded, ends with its client, and is shared fairly."""

import io
import json
import select
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from pathlib import Path
from signal import SIGKILL, SIGSTOP

import numpy as np
import polars as pl
import psutil
import pytest

from mixwell.api.pacing import MAX_OPEN_REQUESTS
from tests.api.conftest import KEYS
from tests.support.api import Api
from tests.support.deployment import deployed, job_processes, send
from tests.support.waiting import until


@pytest.fixture(scope="module")
def slow():
    """A file that takes seconds to read: each date is matched against every spelling."""
    days = pl.date_range(date(1900, 1, 1), date(2099, 1, 1), eager=True).dt.strftime("%d %B %Y")
    return pl.DataFrame({f"d{index}": days for index in range(10)}).write_csv().encode()


@contextmanager
def started(folder, **settings):
    keys = ",".join(f"{owner}:{key}" for owner, key in KEYS.items())
    with deployed(folder, MIXWELL_API_KEYS=keys, **settings) as service:
        service.process = service.start_api()
        url = service.process.api.base_url
        service.trials, service.brand = (Api(url, key) for key in KEYS.values())
        yield service


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with started(tmp_path_factory.mktemp("bounds"), MIXWELL_API_MEMORY_MB="1000") as service:
        yield service


def computing(service):
    """The API's processes for work on tables, known by how readily Linux would end them."""
    return job_processes(service.folder / "data", oom_score=900)


def busy(service):
    """Those that have an upload open."""
    found = []
    for process in computing(service):
        with suppress(psutil.Error):
            if any(len(Path(file.path).name) == 32 for file in process.open_files()):
                found.append(process)
    return found


def unanswered(service, method, path, body=b""):
    """A connection on which `trials` has sent this request."""
    link = socket.create_connection(("127.0.0.1", service.process.port), 60)
    head = f"Host: x\r\nAuthorization: Bearer {KEYS['trials']}\r\nContent-Length: {len(body)}"
    link.sendall(f"{method} {path} HTTP/1.1\r\n{head}\r\n\r\n".encode() + body)
    return link


def zeros(rows, columns):
    """A small file of a large table."""
    file = io.BytesIO()
    column = pl.zeros(rows, eager=True)
    pl.DataFrame({f"c{index}": column for index in range(columns)}).write_parquet(file)
    return file.getvalue()


def refusal(response):
    return response.status_code, response.json()["problems"][0]["code"]


def test_one_owner_cannot_take_every_process_and_work_ends_with_its_client(service, slow):
    with ExitStack() as links:
        for _ in range(4):
            links.enter_context(unanswered(service, "POST", "/v1/datasets", slow))
        working = until(lambda: busy(service))
        send(SIGSTOP, *working)  # So that only the client's leaving can end them.
        assert service.brand.post("/v1/datasets", content="a\n1\n").status_code == 201
    until(lambda: not any(process.is_running() for process in working), seconds=30)
    until(lambda: not busy(service), seconds=30)
    assert service.trials.read("/v1/datasets")["items"] == []


def test_work_past_the_memory_limit_is_refused_and_the_api_lives_on(service):
    response = service.brand.post("/v1/datasets", content=zeros(9_000_000, 11))
    assert refusal(response) == (413, "out_of_memory")
    assert "MIXWELL_API_MEMORY_MB" in response.text
    assert service.brand.upload("a\n1\n")


def test_uploads_that_do_not_fit_in_memory_together_all_succeed(service):
    content = zeros(2_000_000, 15)
    with ThreadPoolExecutor(6) as threads:
        ids = set(threads.map(lambda api: api.upload(content), [service.brand, service.trials] * 3))
    assert len(ids) == 6


def test_work_past_the_time_limit_is_refused(tmp_path, slow):
    with started(tmp_path, MIXWELL_API_TIMEOUT_SECONDS="0.2") as service:
        assert refusal(service.trials.post("/v1/datasets", content=slow)) == (413, "timed_out")
        until(lambda: not computing(service), seconds=10)


def test_idle_processes_that_were_killed_are_replaced(service):
    service.brand.upload("a\n1\n")
    send(SIGKILL, *computing(service))
    until(lambda: not computing(service))
    assert service.brand.upload("a\n1\n")


def test_a_short_json_text_for_a_vast_table_is_refused_by_its_cells(service):
    content = json.dumps([{f"k{row % 2000}": 1} for row in range(100_000)])
    assert refusal(service.brand.post("/v1/datasets", content=content)) == (413, "too_many_cells")


@pytest.mark.parametrize(("controls", "status"), [(5, 200), (6, 422)])
def test_the_terms_of_text_controls_are_limited(service, controls, status):
    random = np.random.default_rng(1)
    texts = {f"c{n}": [f"v{v}" for v in random.integers(200, size=5000)] for n in range(controls)}
    request = {
        "dataset_id": service.brand.upload(pl.DataFrame({"y": random.normal(size=5000), **texts})),
        "columns": {"target": "y", "controls": list(texts)},
        "model": {"family": "bayes"},
    }
    response = service.brand.post("/v1/fits/check", json=request)
    assert response.status_code == status
    assert ("1,194 terms" in response.text) == (status == 422)


def test_a_body_of_too_many_values_is_refused_unparsed(service):
    response = service.brand.post("/v1/scenarios", json={"fit_id": "x", "groups": [1] * 50_001})
    assert refusal(response) == (413, "too_large")


def test_open_requests_are_capped_for_each_owner_until_their_clients_leave(service):
    path = f"/v1/jobs/{service.trials.submit('simulations', {})['id']}"
    with ExitStack() as links:
        waiting = [
            links.enter_context(unanswered(service, "GET", f"{path}?wait=3600"))
            for _ in range(MAX_OPEN_REQUESTS + 1)
        ]
        (answered,) = select.select(waiting, [], [], 60)[0]
        assert answered.recv(12) == b"HTTP/1.1 429"
        assert service.brand.get("/v1/jobs").status_code == 200
    until(lambda: service.trials.get(path).status_code == 200, seconds=30)


def test_a_page_of_large_items_is_short_and_the_cursor_still_reaches_them_all(service):
    names = [f"{index:x>199}" for index in range(1000)]
    ids = [service.brand.upload(f"{','.join(names)}\n{'1,' * 999}1\n") for _ in range(5)]
    first = service.brand.read("/v1/datasets")
    second = service.brand.read("/v1/datasets", cursor=first["next_cursor"])
    assert len(first["items"]) < 5
    assert [item["id"] for item in first["items"] + second["items"]][:5] == ids[::-1]
