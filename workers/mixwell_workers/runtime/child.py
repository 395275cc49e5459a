"""The process that runs one attempt at one job. It writes blobs, but publishes nothing."""

import errno
import importlib
import os
import platform
import sys
import threading
import time
from collections.abc import Callable
from functools import cache
from importlib import metadata
from multiprocessing.connection import Connection

from pydantic import TypeAdapter

from mixwell import logs
from mixwell.forking import move_in
from mixwell.kinds import KINDS, load
from mixwell.schemas.jobs import JobError
from mixwell.schemas.problems import InvalidInputError
from mixwell.settings import Settings
from mixwell.store import open_store, outputs
from mixwell.store.errors import RefusedError, UnavailableError
from mixwell_stan.toolchain import ToolchainError
from mixwell_workers.jobs.inputs import Inputs
from mixwell_workers.runtime.messages import (
    Done,
    Failed,
    Order,
    Progressed,
    Started,
    failed,
    module_of,
)
from mixwell_workers.work import Result, WorkError, Workspace

_LIBRARIES = ("mixwell", "numpy", "scipy", "polars", "cmdstanpy", "scikit-learn", "optuna", "shap")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in _LIBRARIES}


def main(settings: Settings, line: Connection, lifeline: int) -> None:
    order: Order = line.recv()
    move_in(lifeline, order.folder, oom_score=1000)
    line.send(Started(os.getpid()))
    try:
        _set_up(order, settings)
        with logs.about(job_id=order.job.id):
            outcome: Done | Failed = _run(order, settings, _reporter(line))
    except BaseException as error:  # A panic in Polars is no Exception.
        outcome = _failure(error)
    with _sending:
        line.send(outcome)


def _set_up(order: Order, settings: Settings) -> None:
    # CmdStanPy chose its scratch folder on import, before the fork, and has no setting for it.
    for name, module in list(sys.modules.items()):
        if name.startswith("cmdstanpy") and "_TMPDIR" in vars(module):
            vars(module)["_TMPDIR"] = str(order.folder)
    # What libraries print may quote the data, and would not be JSON.
    with (order.folder / "output").open("ab") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    # Once glibc has freed this much at once, it stops handing the memory of each temporary array
    # back to the system, which can cost more than the arithmetic.
    bytes(30_000_000)
    if order.job.queue == "long":
        os.nice(settings.job_niceness)


_sending = threading.Lock()


def _reporter(line: Connection) -> Callable[[str, float], None]:
    last = Progressed("", 0)

    def report(phase: str, fraction: float) -> None:
        nonlocal last
        with _sending:
            fraction = round(min(1.0, max(last.fraction, float(fraction))), 3)
            if (now := Progressed(phase, fraction)) != last:
                line.send(now)
                last = now

    return report


def _run(order: Order, settings: Settings, progress: Callable[[str, float], None]) -> Done:
    started = time.perf_counter()
    store, job = open_store(settings), order.job
    run = importlib.import_module(module_of(job.kind)).run
    kind = KINDS[job.kind]
    stored = job.resolved if kind.runs_resolved else job.request
    request = TypeAdapter(load(kind.request)).validate_python(stored).unnamed()
    inputs = Inputs(store, job.owner, job.id)
    workspace = Workspace(order.folder / "work", order.cores, progress)
    workspace.folder.mkdir()

    result: Result = run(request, inputs, workspace)

    progress("saving", 0.99)
    given = result.summary.provenance
    provenance = given.model_copy(
        update={
            "data_hash": inputs.data_hash,
            "versions": versions() | given.versions,
            "timings": {"total": time.perf_counter() - started} | given.timings,
        }
    )
    summary = result.summary.model_copy(update={"provenance": provenance})
    documents = {"summary": summary, **result.documents}
    paths = outputs.write(store, job, documents, result.tables, result.files)
    health = getattr(summary, "health", None)
    return Done(paths, inputs.added, health and health.verdict)


def _failure(error: BaseException) -> Failed:
    match error:
        case InvalidInputError():
            return Failed(JobError.of(error))
        case ChildProcessError():
            return failed("interrupted", str(error), retry=True)
        case WorkError() | RefusedError():
            return failed("work_failed", str(error))
        case ToolchainError():
            return failed("toolchain", str(error))
        case MemoryError():
            return failed("out_of_memory", "The job ran out of memory. Try fewer draws or rows.")
        case UnavailableError() | OSError(errno=errno.ENOSPC | errno.EDQUOT):
            message = "The service's storage is full or cannot be reached."
            return failed("storage", message, retry=True, cause=str(error))
    message = (
        "The job failed through a fault in Mixwell. The worker's log has more, by this job's id."
    )
    return failed("internal", message, cause=logs.trace(error))
