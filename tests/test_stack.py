"""`mixwell serve`, and what the service refuses to start with."""

import os
import re
import signal
import socket
import subprocess
import sys

import pytest

from mixwell import Client
from mixwell.settings import SettingsError
from mixwell.stack import local_stack
from tests.support.api import Api
from tests.support.deployment import chains, processes_of, send
from tests.support.requests import SMALL, endless_fit
from tests.support.waiting import until

MIXWELL = [sys.executable, "-m", "mixwell.cli"]


@pytest.fixture
def serve(tmp_path):
    started = []

    def start():
        command = [*MIXWELL, "serve", "--port", "0", "--data-dir", tmp_path / "my data"]
        environment = os.environ | {"MIXWELL_GRACE_SECONDS": "0", "MIXWELL_JOB_NICENESS": "0"}
        process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        started.append(process)
        return process, Api(re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())[0])

    yield start
    for process in started:
        process.kill()


def test_ctrl_c_and_kill_leave_nothing_running_and_lose_nothing(serve, tmp_path):
    folder = tmp_path / "my data"
    process, api = serve()
    job_id = api.submit("fits", endless_fit(api.simulate(**SMALL)))["id"]
    until(lambda: chains(folder))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    until(lambda: not processes_of(folder), seconds=5)

    process, api = serve()
    until(lambda: chains(folder))
    assert api.job(job_id)["attempt"] == 1
    process.kill()
    until(lambda: not processes_of(folder), seconds=10)


def test_parts_that_die_are_started_again(serve, tmp_path):
    _, api = serve()
    send(signal.SIGKILL, *processes_of(tmp_path / "my data"))
    with Api(api.base_url) as fresh:
        assert fresh.simulate(**SMALL)["rows"] == 320


def refusal(*arguments, **variables):
    run = subprocess.run(
        [*MIXWELL, *arguments], env=os.environ | variables, capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    return run.stderr


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", ["serve", "api"])
def test_listening_beyond_loopback_without_keys_is_refused(command):
    assert "MIXWELL_API_KEYS" in refusal(command, "--host", "0.0.0.0", "--port", "0")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert f"port {port}: Address already in use." in refusal("serve", "--port", port)


def test_a_bad_setting_is_named_but_its_value_is_not_shown():
    message = refusal("serve", MIXWELL_API_KEYS="trials:hunter2", MIXWELL_SLOTS="many")
    assert "MIXWELL_API_KEYS" in message
    assert "MIXWELL_SLOTS" in message
    assert "hunter2" not in message


def test_a_worker_without_redis_says_what_to_set():
    assert "MIXWELL_REDIS_URL" in refusal("worker")


def test_the_stack_starts_in_a_locale_that_is_not_installed(tmp_path):
    missing = dict.fromkeys(("LANG", "LC_ALL"), "xx_XX.UTF-8")
    with local_stack(tmp_path, environment=missing) as url, Api(url) as api:
        assert api.simulate(**SMALL)["rows"] == 320


def test_a_redis_that_cannot_start_is_quoted(tmp_path):
    (tmp_path / "redis-server").write_text("#!/bin/sh\necho No room for pages; exit 1\n")
    (tmp_path / "redis-server").chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    assert "No room for pages" in refusal("serve", "--port", "0", PATH=path)


def test_an_api_that_cannot_start_is_quoted_from_its_log(tmp_path, monkeypatch):
    monkeypatch.setenv("MIXWELL_BLOB_URL", "ftp://elsewhere")
    with pytest.raises(SettingsError, match="must be a folder or s3"), Client.local(tmp_path):
        pass
