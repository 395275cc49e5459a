"""What the benchmarks share: a running service, timed jobs, the peers, and scores."""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import psutil

from mixwell.schemas.fits import FitRequest
from mixwell.stack import local_stack
from mixwell_stan.programs import executables
from mixwell_stan.toolchain import conda_prefix
from mixwell_workers.jobs.fit import run_fit
from mixwell_workers.work import Workspace
from tests.support.api import Api

PEERS = Path(__file__).parent / "peers"


@contextmanager
def service():
    """A client of a fresh local stack, once a small fit has warmed it up."""
    executables()
    with (
        tempfile.TemporaryDirectory() as folder,
        (Path(folder) / "log").open("w") as log,
        local_stack(Path(folder) / "data", log=log) as url,
        Api(url) as api,
    ):
        timed_fit(api, api.simulate(sites=3, max_periods=30), draws=50)
        time.sleep(5)  # The worker finishes its imports once it is idle.
        yield api


def timed_fit(api, dataset, family="bayes", seed=1, **model):
    """Seconds from submit to summary, and the summary with the job's `id`.

    `dataset` has a `dataset_id` and `columns`, as a simulation's summary does.
    """
    request = {key: dataset[key] for key in ("dataset_id", "columns")} | {"seed": seed}
    started = time.perf_counter()
    job = api.submit("fits", request | {"model": {"family": family, **model}}, wait=600)
    while job["state"] in ("queued", "running"):
        job = api.job(job["id"], wait=600)
    assert job["state"] == "succeeded", job["error"]
    summary = api.result(job["id"])
    return time.perf_counter() - started, summary | {"id": job["id"]}


def fit_here(table, columns, family="bayes", **model):
    """A fit's result, worked out in this process on one core."""
    request = FitRequest(dataset_id="here", columns=columns, model={"family": family, **model})
    with tempfile.TemporaryDirectory() as folder:
        return run_fit(table, request, None, Workspace(Path(folder), 1))


@contextmanager
def peak_memory():
    """Yields a list whose one item becomes the largest MB that any child process reaches."""
    peak, done = [0.0], threading.Event()

    def watch():
        while not done.wait(0.25):
            for process in psutil.Process().children(recursive=True):
                with suppress(psutil.Error):
                    peak[0] = max(peak[0], process.memory_info().rss / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def least_ess(summary):
    return min(parameter["ess_bulk"] for parameter in summary["parameters"])


def check(summary, name):
    return next(found for found in summary["health"]["checks"] if found["name"] == name)


def holds(estimate, truth):
    return estimate["lower"] <= truth <= estimate["upper"]


def wrong_channel_points(shares, true_shares):
    return 50 * np.abs(np.subtract(shares, true_shares)).sum()


def mean_and_error(values, digits=2):
    error = np.std(values, ddof=1) / np.sqrt(len(values))
    return f"{np.mean(values):.{digits}f} ± {error:.{digits}f}"


def run_peer(script, *arguments):
    """The JSON that a script in `peers/` prints last. The peers need their own Python 3.12,
    and Meridian's libraries do not go with PyMC's."""
    stack = "google_meridian" if "meridian" in script else "pymc"
    folder = Path(".venv-peers") / stack
    uv = Path(sys.executable).parent / "uv"
    if not folder.exists():
        python = conda_prefix("python-3.12", ["python 3.12.*"], f"Make {folder} with Python 3.12")
        subprocess.run([uv, "venv", "-q", "--python", python / "bin/python", folder], check=True)
    install = [uv, "pip", "install", "-q", "--compile-bytecode", "--python", folder]
    subprocess.run([*install, "-r", PEERS / f"{stack}.txt"], check=True)
    # This is the peers' best: more BLAS threads slow nutpie, and so does naming an older core.
    environment = {name: value for name, value in os.environ.items() if "OPENBLAS" not in name}
    run = subprocess.run(
        [folder / "bin/python", PEERS / script, *map(str, arguments)],
        env=environment | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stderr
    return json.loads(run.stdout.splitlines()[-1])


def saved_csv(api, dataset, folder):
    path = Path(folder) / f"{dataset['dataset_id']}.csv"
    path.write_bytes(api.get(f"/v1/datasets/{path.stem}/data", params={"format": "csv"}).content)
    return path
