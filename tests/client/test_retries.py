"""The client against the real service, through a proxy that fails on cue."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

import mixwell
from tests.support.requests import SMALL


@pytest.fixture
def proxy(stack):
    """Each of its `faults` spoils one request: `lose` its answer, `cut` it short, or a status."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            fault = server.faults.pop(0) if server.faults else None
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if isinstance(fault, int):
                return self.answer(fault, b"Try later")
            answer = upstream.request(
                self.command, self.path, content=body, headers=dict(self.headers)
            )
            if fault == "cut":
                return self.answer(200, b'data: {"id', length=1_000)
            return None if fault == "lose" else self.answer(answer.status_code, answer.content)

        def answer(self, status, content, length=None):
            self.send_response(status)
            self.send_header("Content-Length", length or len(content))
            self.send_header("Retry-After", "0")
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = forward

    with (
        httpx.Client(base_url=stack, trust_env=False, timeout=300) as upstream,
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        mixwell.Client(f"http://127.0.0.1:{server.server_port}", retries=2) as client,
    ):
        server.faults, server.client = [], client
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_submission_whose_answer_is_lost_makes_one_job(proxy):
    proxy.faults = ["lose", 503]

    run = proxy.client.simulate(**SMALL, seed=424_242)

    jobs = proxy.client.jobs(kind="simulation")
    assert [job.id for job in jobs if job.request["seed"] == 424_242] == [run.id]


def test_waiting_goes_on_after_the_stream_of_events_breaks(proxy):
    run = proxy.client.simulate(**SMALL)
    proxy.faults = ["cut", 502]

    assert list(run.watch())[-1].state == "succeeded"
    assert not proxy.faults


def test_an_upload_whose_answer_is_lost_makes_one_dataset(proxy):
    proxy.faults = [429, "lose"]
    assert proxy.client.upload(b"a\n1\n", name="lost").rows == 1
    assert [dataset.name for dataset in proxy.client.datasets()].count("lost") == 1


def test_retries_end_with_an_error_that_names_the_service(proxy):
    proxy.faults = [503] * 4

    with pytest.raises(mixwell.UnreachableError, match=f"{proxy.client.url}.*503"):
        proxy.client.job("any")

    assert proxy.faults == [503]
