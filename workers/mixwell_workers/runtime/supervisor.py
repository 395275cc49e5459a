"""One attempt at one job: claim it, watch its child, keep the lease, and record how it ended."""

import logging
import shutil
import socket
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from multiprocessing.connection import Connection
from pathlib import Path

from tenacity import Retrying, retry_if_exception_type, wait_fixed

from mixwell.forking import new_child
from mixwell.guardian import kill_group
from mixwell.memory import exceeds
from mixwell.settings import MB
from mixwell.store import Store, leases, trash
from mixwell.store.errors import UnavailableError
from mixwell.store.records import JobRecord, dataset_folder
from mixwell_workers.runtime.messages import KINDS, Done, Failed, Order, Progressed, Started, failed

_log = logging.getLogger(__name__)
_TICK_SECONDS = 0.2


class Stopped(Enum):
    LOST = "The job was cancelled, deleted or given to another worker."
    SHUTDOWN = "The job goes back to its queue."


Outcome = Done | Failed | Stopped


@dataclass(frozen=True)
class Surroundings:
    store: Store
    spawner: socket.socket
    job_bytes: int
    must_stop: Callable[[], bool]


class Supervisor:
    def __init__(self, around: Surroundings, job: JobRecord, cores: int) -> None:
        self._around, self._store, self._job, self._cores = around, around.store, job, cores
        self._settings = around.store.settings
        self._started = self._renewed = time.monotonic()
        self._child: int | None = None
        self._progress = self._saved = Progressed(job.phase, job.fraction)
        self._notes: list[str] = []

    def run(self) -> None:
        _log.info("Attempt %d at a %s has started.", self._job.attempt, self._job.kind)
        try:
            outcome = self._attempt()
        except OSError as error:
            message = "The worker could not start the job."
            outcome = failed("interrupted", message, retry=True, cause=str(error))
        recorded = self._record(outcome)
        # These do nothing to a folder that has been published.
        if not (recorded and isinstance(outcome, Done)):
            trash.discard(self._store, str(self._job.folder))
            for dataset in outcome.datasets if isinstance(outcome, Done) else ():
                trash.discard(self._store, dataset_folder(dataset.id))
        _report(outcome if recorded else Stopped.LOST, time.monotonic() - self._started)

    def _attempt(self) -> Outcome:
        folder = Path(tempfile.mkdtemp(prefix="job-"))
        try:
            with new_child(self._around.spawner, KINDS.index(self._job.kind)) as line:
                line.send(Order(self._job, folder, self._cores))
                return self._watch(line)
        finally:
            if self._child:
                kill_group(self._child)
            shutil.rmtree(folder, ignore_errors=True)

    def _watch(self, line: Connection) -> Outcome:
        while True:
            if outcome := self._listen(line) or self._check_limits():
                return outcome
            if not self._keep_lease():
                return Stopped.LOST

    def _listen(self, line: Connection) -> Done | Failed | None:
        """For one tick, or until the child has finished."""
        until = time.monotonic() + _TICK_SECONDS
        while (left := until - time.monotonic()) > 0 and line.poll(left):
            try:
                message = line.recv()
            except EOFError, OSError:
                text = (
                    "The job's process was killed, perhaps because its machine ran out of memory."
                )
                return failed("interrupted", text, retry=True)
            if isinstance(message, Done | Failed):
                return message
            if isinstance(message, Started):
                self._child = message.pid
            else:
                # What follows a colon is detail, such as the number of a trial.
                name = message.phase.partition(":")[0]
                if name != self._progress.phase.partition(":")[0]:
                    self._notes.append(f"Phase: {name}.")
                # A parent's own work begins near the end.
                begun = self._job.fraction
                self._progress = Progressed(
                    message.phase, round(begun + (1 - begun) * message.fraction, 3)
                )
        return None

    def _check_limits(self) -> Failed | Stopped | None:
        if self._around.must_stop():
            return Stopped.SHUTDOWN
        seconds, limit = self._settings.job_timeout_seconds, self._around.job_bytes
        if time.monotonic() - self._started > seconds:
            return failed(
                "timed_out",
                f"The job ran out of time: the limit is {seconds:,g} seconds. Ask for fewer draws "
                "or trials, or have MIXWELL_JOB_TIMEOUT_SECONDS raised.",
            )
        if self._child and exceeds(self._child, limit):
            return failed(
                "out_of_memory",
                f"The job ran out of memory: the limit is {limit // MB:,} MB. Use fewer draws or "
                "rows, or have MIXWELL_JOB_MEMORY_MB raised.",
            )
        return None

    def _keep_lease(self) -> bool:
        now, progress = time.monotonic(), self._progress
        is_due = now - self._renewed > self._settings.lease_seconds / 6
        try:
            if not (is_due or self._notes or progress != self._saved):
                return leases.is_held(self._store, self._job)
            held = leases.renew(
                self._store, self._job, progress.phase, progress.fraction, self._notes
            )
        except UnavailableError:
            return not self._has_lapsed()
        self._renewed, self._saved, self._notes = now, progress, []
        return held

    def _has_lapsed(self) -> bool:
        return time.monotonic() - self._renewed > self._settings.lease_seconds

    def _record(self, outcome: Outcome) -> bool:
        """Keeps trying through an outage. Once the lease has lapsed, a sweep takes the job back."""
        retrying = Retrying(
            retry=retry_if_exception_type(UnavailableError),
            wait=wait_fixed(_TICK_SECONDS),
            stop=lambda _: self._has_lapsed(),
            retry_error_callback=lambda _: False,
        )
        return outcome is not Stopped.LOST and retrying(self._write, outcome)

    def _write(self, outcome: Outcome) -> bool:
        if isinstance(outcome, Done):
            return leases.succeed(
                self._store, self._job, outcome.outputs, outcome.datasets, outcome.verdict
            )
        if isinstance(outcome, Failed):
            return leases.fail(self._store, self._job, outcome.error, outcome.retry)
        return leases.release(self._store, self._job)


def _report(outcome: Outcome, seconds: float) -> None:
    fields: dict[str, object] = {"seconds": round(seconds, 3)}
    if isinstance(outcome, Failed):
        # The error's message is left out, because it may quote the data.
        fields |= {"code": outcome.error.code, "cause": outcome.cause}
        _log.warning("The attempt failed.", extra={"fields": fields})
    else:
        message = "The job succeeded." if isinstance(outcome, Done) else outcome.value
        _log.info(message, extra={"fields": fields})
