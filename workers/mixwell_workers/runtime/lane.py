"""A Celery worker on one queue. Its task only supervises; the work is done in a child."""

import logging
import math
import os
import signal
import socket
import threading
import time
from typing import Any

from celery.worker import state
from celery.worker.consumer import Consumer

from mixwell import logs
from mixwell.kinds import Queue
from mixwell.settings import Settings
from mixwell.store import leases, open_store
from mixwell.store.broker import TASK, Broker, celery_app
from mixwell.store.errors import UnavailableError
from mixwell.store.sweep import republish
from mixwell_workers.runtime.resources import Resources
from mixwell_workers.runtime.supervisor import Supervisor, Surroundings

_log = logging.getLogger(__name__)


class _Reconnecting(Consumer):  # type: ignore[misc]
    def ensure_connected(self, conn: Any) -> Any:
        """For ever, at a steady pace. Celery's own pauses grow to half a minute."""

        def report(error: Exception, seconds: float) -> None:
            _log.warning("Redis cannot be reached. %s", error)

        return conn.ensure_connection(report, interval_step=0, callback=state.maybe_shutdown)


class Lane:
    def __init__(
        self, queue: Queue, worker: str, spawner: socket.socket, settings: Settings
    ) -> None:
        self._queue, self._worker, self._settings = queue, worker, settings
        self._resources = Resources.of(settings)
        self._broker = Broker(settings)
        self._stop_at = math.inf
        self._running: set[int] = set()
        self._around = Surroundings(
            open_store(settings),
            spawner,
            self._resources.job_bytes,
            must_stop=lambda: time.monotonic() > self._stop_at,
        )

    def serve(self) -> None:
        app = celery_app(self._settings)
        app.conf.update(
            # Messages are acknowledged on receipt. The lease, not Redis, brings a job back.
            task_acks_late=False,
            worker_disable_prefetch=True,
            worker_prefetch_multiplier=1,
            worker_enable_remote_control=False,
            broker_connection_retry_on_startup=True,
            broker_transport_options={"socket_timeout": 10, "socket_connect_timeout": 5},
        )
        app.task(name=TASK, typing=False)(self._take)
        app.finalize()
        app.set_default()
        signal.signal(signal.SIGTERM, self._stop)
        app.WorkController(
            hostname=f"{self._queue}@{self._worker}",
            queues=[self._queue],
            pool_cls="threads",
            consumer_cls=_Reconnecting,
            concurrency=self._resources.slots[self._queue],
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
            ready_callback=_stay_alert,
        ).start()

    def _take(self, _: str) -> None:
        """A message says that some job waits. The rows say whose turn it is."""
        self._running.add(threading.get_ident())
        try:
            self._claim_and_run()
        except UnavailableError as error:
            _log.warning("A job stays queued until a sweep. %s", error)
        finally:
            self._running.discard(threading.get_ident())

    def _claim_and_run(self) -> None:
        store = self._around.store
        if job := leases.claim_next(store, self._queue, self._worker):
            with logs.about(job_id=job.id):
                Supervisor(self._around, job, self._resources.cores_for(len(self._running))).run()
            if job.parent_id:
                republish(store, self._broker)  # It may have been the last that its parent awaited.

    def _stop(self, *_: object) -> None:
        self._stop_at = min(self._stop_at, time.monotonic() + self._settings.grace_seconds)
        state.should_stop = 0
        threading.Thread(target=self._exit_when_idle, daemon=True).start()

    def _exit_when_idle(self) -> None:
        """Celery's own shutdown would wait for a Redis that may be gone."""
        while self._running:
            time.sleep(0.02)
        os._exit(0)


def _stay_alert(consumer: Any) -> None:
    """A thread that ends does not wake Celery's loop, so its slot would idle for a second."""
    consumer.timer.call_repeatedly(0.025, lambda: None)
