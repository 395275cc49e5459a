"""A service made of `mixwell api`, `mixwell worker` and Redis, whose parts a test can break."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import httpx
import psutil
import redis

from mixwell.guardian import guarded_group
from mixwell.settings import load_settings
from mixwell.store import open_store
from mixwell_stan.toolchain import redis_server
from tests.support.api import Api
from tests.support.servers import free_ports
from tests.support.waiting import until

HURRIED = {
    "MIXWELL_LEASE_SECONDS": "3",
    "MIXWELL_SWEEP_SECONDS": "0.2",
    "MIXWELL_GRACE_SECONDS": "0",
    "MIXWELL_JOB_NICENESS": "0",
}


class Deployment:
    def __init__(self, folder, group, settings):
        self.folder, self._group = folder, group
        self._redis_socket = group.folder / "redis.sock"
        self.variables = {
            "MIXWELL_DATA_DIR": str(folder / "data"),
            "MIXWELL_REDIS_URL": f"redis+socket://{self._redis_socket}",
            **settings,
        }
        self.started = []
        self.log = folder / "log"
        self.redis_client = redis.Redis(unix_socket_path=str(self._redis_socket))
        self.start_redis()

    def start_redis(self):
        options = ["--port", "0", "--unixsocket", self._redis_socket, "--save", ""]
        self.redis = self._start([redis_server(), *options], subprocess.DEVNULL, LC_ALL="C")

    def start_api(self, port=None):
        """The process, with its `port`, and a client as `api`."""
        port = port or free_ports(1)[0]
        process = self._mixwell("api", "--port", str(port))
        process.port, process.api = port, Api(f"http://127.0.0.1:{port}")

        def answers():
            assert process.poll() is None, self.log.read_text()
            with suppress(httpx.TransportError):
                return process.api.get("/healthz").is_success

        until(answers)
        return process

    def start_worker(self, **settings):
        return self._mixwell("worker", **settings)

    def _mixwell(self, *arguments, **settings):
        with self.log.open("ab") as log:
            return self._start([sys.executable, "-m", "mixwell.cli", *arguments], log, **settings)

    def _start(self, command, output, **settings):
        process = psutil.Popen(
            command,
            env=os.environ | self.variables | settings,
            cwd=self.folder,
            stdout=output,
            stderr=output,
            process_group=self._group.id,
        )
        self.started.append(process)
        return process

    @property
    def store(self):
        return open_store(load_settings(self.variables))

    def log_lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines()]

    def job_processes(self):
        return job_processes(self.folder / "data")

    def chains(self):
        return chains(self.folder / "data")

    def stop(self):
        send(signal.SIGKILL, *self.started)
        for process in self.started:
            process.wait()
        until(lambda: not processes_of(self.folder / "data"))


@contextmanager
def deployed(folder, **settings):
    """Only Redis is started. On the way out, checks that no process outlives its parents."""
    with guarded_group() as group:
        deployment = Deployment(folder, group, settings)
        try:
            yield deployment
        finally:
            deployment.stop()


def processes_of(data_dir):
    """Every live process of the service on this folder, orphans too, known by its environment."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.environ().get("MIXWELL_DATA_DIR") == str(data_dir):
                found.append(process)
    return found


def job_processes(data_dir, oom_score=1000):
    """What is in a job's process group. Linux ends those first when it runs out of memory."""
    found = []
    for process in processes_of(data_dir):
        with suppress(OSError), open(f"/proc/{process.pid}/oom_score_adj") as score:  # noqa: PTH123
            if score.read().strip() == str(oom_score):
                found.append(process)
    return found


def chains(data_dir):
    found = []
    for process in processes_of(data_dir):
        with suppress(psutil.Error):
            if "method=sample" in process.cmdline():
                found.append(process)
    return found


def family(process):
    return [process, *process.children(recursive=True)]


def send(number, *processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
